// A queue that an entry passes straight through when it is empty.
module hexlane_dma_buffer #(
    parameter int Width = 1,
    parameter int Depth = 2
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             write_valid_i,
    output logic             write_ready_o,
    input  logic [Width-1:0] write_data_i,
    output logic             read_valid_o,
    input  logic             read_ready_i,
    output logic [Width-1:0] read_data_o
);

  logic holds, unused_empty;
  logic [Width-1:0] oldest;

  hexlane_fifo #(
      .Width(Width),
      .Depth(Depth)
  ) u_entries (
      .clk_i,
      .rst_ni,
      .write_valid_i(write_valid_i && (holds || !read_ready_i)),
      .write_ready_o,
      .write_data_i,
      .read_valid_o (holds),
      .read_ready_i,
      .read_data_o  (oldest),
      .empty_o      (unused_empty)
  );

  assign read_valid_o = holds || write_valid_i;
  assign read_data_o  = holds ? oldest : write_data_i;

endmodule
