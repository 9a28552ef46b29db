// Holds each mx.signal until the array has taken the chunks before it and the stores before it have landed.
// One that has nothing to wait for goes straight through.
module hexlane_matrix_signals #(
    parameter int Depth = 16
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic       valid_i,
    output logic       ready_o,
    input  logic [5:0] token_i,

    input hexlane_matrix_pkg::serial_t chunks_fed_i,
    input hexlane_matrix_pkg::serial_t chunks_issued_i,
    input hexlane_matrix_pkg::serial_t stores_sent_i,
    input hexlane_matrix_pkg::serial_t stores_landed_i,

    output logic       signal_valid_o,
    input  logic       signal_ready_i,
    output logic [5:0] signal_token_o,
    output logic       empty_o
);

  logic [69:0] newest, oldest;
  logic has_oldest, sends;
  hexlane_matrix_pkg::serial_t chunks_before, stores_before;

  assign newest = {token_i, chunks_fed_i, stores_sent_i};
  assign {signal_token_o, chunks_before, stores_before} = has_oldest ? oldest : newest;
  assign signal_valid_o = (has_oldest || valid_i) &&
      hexlane_matrix_pkg::has_reached(chunks_issued_i, chunks_before) &&
      hexlane_matrix_pkg::has_reached(stores_landed_i, stores_before);
  assign sends = signal_valid_o && signal_ready_i;

  hexlane_fifo #(
      .Width(70),
      .Depth(Depth)
  ) u_waiting (
      .clk_i,
      .rst_ni,
      .write_valid_i(valid_i && (has_oldest || !sends)),
      .write_ready_o(ready_o),
      .write_data_i (newest),
      .read_valid_o (has_oldest),
      .read_ready_i (sends),
      .read_data_o  (oldest),
      .empty_o
  );

endmodule
