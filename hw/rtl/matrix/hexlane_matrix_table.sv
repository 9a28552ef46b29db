// Fetches a store's column table, and keeps it for the lanes.
module hexlane_matrix_table #(
    parameter int MaxColumns = 2,
    parameter int Ports      = hexlane_machine_pkg::MatrixFeedPorts,
    parameter int LineBytes  = hexlane_machine_pkg::TcmBankBytes
) (
    input logic clk_i,
    input logic rst_ni,

    // These hold until done_o, when the last line has been granted.
    input  logic        fetch_i,
    input  logic [31:0] address_i,
    input  logic [15:0] columns_i,
    output logic        done_o,

    input  logic                      read_i,
    output logic [MaxColumns*128-1:0] records_o,

    output logic [            Ports-1:0] req_o,
    output logic [         Ports*32-1:0] line_o,
    input  logic [            Ports-1:0] gnt_i,
    input  logic [            Ports-1:0] rvalid_i,
    input  logic [Ports*LineBytes*8-1:0] rdata_i
);

  localparam int PlaceBits = hexlane_matrix_pkg::PlaceBits;
  localparam int RecordBytes = 16;

  logic [15:0] next_line_q, offset, lines, taken;
  logic [Ports-1:0] offered, arrived;
  logic [Ports*PlaceBits-1:0] places, arrived_places;
  logic [Ports*LineBytes*8-1:0] data;
  logic beat_done;

  assign offset = 16'(address_i % LineBytes);
  assign lines  = 16'((32'(offset) + 32'(columns_i) * RecordBytes + LineBytes - 1) / LineBytes);
  assign done_o = beat_done && next_line_q + taken == lines;

  always_comb begin
    for (int slot = 0; slot < Ports; slot++) begin
      offered[slot] = fetch_i && next_line_q + 16'(slot) < lines;
      line_o[slot*32+:32] = address_i / LineBytes + 32'(next_line_q) + slot;
      places[slot*PlaceBits+:PlaceBits] = PlaceBits'({next_line_q + 16'(slot), offset});
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || done_o) next_line_q <= '0;
    else if (beat_done) next_line_q <= next_line_q + taken;
  end

  hexlane_matrix_reader u_reader (
      .clk_i,
      .rst_ni,
      .offered_i(offered),
      .lines_i(line_o),
      .places_i(places),
      .taken_o(taken),
      .done_o(beat_done),
      .arrived_o(arrived),
      .places_o(arrived_places),
      .data_o(data),
      .req_o,
      .gnt_i,
      .rvalid_i,
      .rdata_i
  );

  hexlane_matrix_staging #(
      .Buffers(1),
      .WindowBytes(MaxColumns * RecordBytes)
  ) u_records (
      .clk_i,
      .arrived_i(arrived),
      .places_i(arrived_places),
      .data_i(data),
      .read_i,
      .buffer_i(4'd0),
      .first_row_i(16'd0),
      .start_i(16'd0),
      .windows_o(records_o)
  );

endmodule
