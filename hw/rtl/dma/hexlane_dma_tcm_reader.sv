// Reads up to `Bytes` of TCM at any address. They come out from byte 0, with their tag, when the last line does.
module hexlane_dma_tcm_reader #(
    parameter int Bytes = 64,
    parameter int TagBits = 1,
    parameter int Ports = 3,
    parameter int LineBytes = 32,
    parameter int Latency = 1
) (
    input  logic                         clk_i,
    input  logic                         rst_ni,
    input  logic                         valid_i,
    input  logic [                 31:0] address_i,
    input  logic [                  7:0] bytes_i,
    input  logic [          TagBits-1:0] tag_i,
    output logic                         granted_o,
    output logic                         valid_o,
    output logic [          TagBits-1:0] tag_o,
    output logic [          8*Bytes-1:0] data_o,
    output logic [            Ports-1:0] req_o,
    output logic [         32*Ports-1:0] line_o,
    input  logic [            Ports-1:0] gnt_i,
    input  logic [            Ports-1:0] rvalid_i,
    input  logic [8*LineBytes*Ports-1:0] rdata_i
);

  localparam int OffsetBits = $clog2(LineBytes);
  localparam int LineBits = 8 * LineBytes;
  localparam int DataBits = 8 * Bytes;

  logic [OffsetBits-1:0] offset;
  logic [LineBits*Ports-1:0] lines_d, lines_q;

  hexlane_dma_lines #(
      .Ports(Ports),
      .LineBytes(LineBytes)
  ) u_lines (
      .clk_i,
      .rst_ni,
      .valid_i,
      .address_i,
      .bytes_i,
      .granted_o,
      .req_o,
      .line_o,
      .gnt_i
  );

  hexlane_delay #(
      .Width (TagBits + OffsetBits),
      .Stages(Latency)
  ) u_in_flight (
      .clk_i,
      .rst_ni,
      .valid_i(granted_o),
      .data_i ({tag_i, address_i[OffsetBits-1:0]}),
      .valid_o,
      .data_o ({tag_o, offset})
  );

  // A line that was won early waits here for the others.
  for (genvar port = 0; port < Ports; port++) begin : gen_port
    assign lines_d[LineBits*port+:LineBits] =
        rvalid_i[port] ? rdata_i[LineBits*port+:LineBits] : lines_q[LineBits*port+:LineBits];
  end

  always_ff @(posedge clk_i) lines_q <= lines_d;

  assign data_o = DataBits'(lines_d >> {offset, 3'b0});

endmodule
