// Moves a burst's bytes to their places in `Words` words of memory, and marks those that it covers.
module hexlane_dma_spread #(
    parameter int BurstBytes = 32,
    parameter int WordBytes = 32,
    parameter int Words = 2
) (
    input  logic [$clog2(WordBytes)-1:0] offset_i,
    input  logic [                  7:0] bytes_i,
    input  logic [     8*BurstBytes-1:0] data_i,
    output logic [8*WordBytes*Words-1:0] data_o,
    output logic [  WordBytes*Words-1:0] enables_o
);

  localparam int Bytes = WordBytes * Words;

  logic [BurstBytes-1:0] covered;

  assign covered = ~({BurstBytes{1'b1}} << bytes_i);
  assign enables_o = {{(Bytes - BurstBytes) {1'b0}}, covered} << offset_i;
  assign data_o = {{(Bytes - BurstBytes) {8'b0}}, data_i} << {offset_i, 3'b0};

endmodule
