// Writes a burst to DRAM as one beat, or as two if it lies across a boundary. Each is a transaction of its own,
// so none crosses 4 KiB.
module hexlane_dma_axi_writer #(
    parameter int BurstBytes = 32
) (
    input  logic                    clk_i,
    input  logic                    rst_ni,
    input  logic                    valid_i,
    input  logic [            47:0] address_i,
    input  logic [             7:0] bytes_i,
    input  logic [8*BurstBytes-1:0] data_i,
    output logic                    beat_sent_o,
    output logic                    written_o,
    output logic                    awvalid_o,
    input  logic                    awready_i,
    output logic [            47:0] awaddr_o,
    output logic                    wvalid_o,
    input  logic                    wready_i,
    output logic [8*BurstBytes-1:0] wdata_o,
    output logic [  BurstBytes-1:0] wstrb_o
);

  localparam int LaneBits = $clog2(BurstBytes);

  logic second_q, address_sent_q, data_sent_q;
  logic [16*BurstBytes-1:0] beats;
  logic [ 2*BurstBytes-1:0] strobes;

  hexlane_dma_spread #(
      .BurstBytes(BurstBytes),
      .WordBytes (BurstBytes),
      .Words     (2)
  ) u_spread (
      .offset_i (address_i[LaneBits-1:0]),
      .bytes_i,
      .data_i,
      .data_o   (beats),
      .enables_o(strobes)
  );

  assign awvalid_o = valid_i && !address_sent_q;
  assign awaddr_o = second_q ? {address_i[47:LaneBits] + 1'b1, {LaneBits{1'b0}}} : address_i;
  assign wvalid_o = valid_i && !data_sent_q;
  assign wdata_o = second_q ? beats[8*BurstBytes+:8*BurstBytes] : beats[0+:8*BurstBytes];
  assign wstrb_o = second_q ? strobes[BurstBytes+:BurstBytes] : strobes[0+:BurstBytes];
  assign beat_sent_o = valid_i && (address_sent_q || awready_i) && (data_sent_q || wready_i);
  assign written_o = beat_sent_o && (second_q || !strobes[BurstBytes]);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || beat_sent_o) begin
      second_q <= rst_ni && !written_o;
      address_sent_q <= 1'b0;
      data_sent_q <= 1'b0;
    end else if (valid_i) begin
      address_sent_q <= address_sent_q || awready_i;
      data_sent_q <= data_sent_q || wready_i;
    end
  end

endmodule
