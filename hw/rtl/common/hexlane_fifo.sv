// A queue of any depth. An entry can be read `Latency` cycles after it is written, and its place can be
// written again in the cycle after it is read.
module hexlane_fifo #(
    parameter int Width   = 1,
    parameter int Depth   = 2,
    parameter int Latency = 1
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             write_valid_i,
    output logic             write_ready_o,
    input  logic [Width-1:0] write_data_i,
    output logic             read_valid_o,
    input  logic             read_ready_i,
    output logic [Width-1:0] read_data_o,
    output logic             empty_o
);

  localparam int IndexBits = Depth > 1 ? $clog2(Depth) : 1;
  localparam int CountBits = $clog2(Depth + 1);

  logic [Width-1:0] entries_q[Depth];
  logic [IndexBits-1:0] write_index_q, read_index_q;
  logic [CountBits-1:0] held_q, readable_q;
  logic writes, reads, arrives, unused_data;

  assign write_ready_o = held_q != CountBits'(Depth);
  assign read_valid_o = readable_q != '0;
  assign read_data_o = entries_q[read_index_q];
  assign empty_o = held_q == '0;
  assign writes = write_valid_i && write_ready_o;
  assign reads = read_valid_o && read_ready_i;

  hexlane_delay #(
      .Stages(Latency - 1)
  ) u_notice (
      .clk_i,
      .rst_ni,
      .valid_i(writes),
      .data_i (1'b0),
      .valid_o(arrives),
      .data_o (unused_data)
  );

  function automatic logic [IndexBits-1:0] after(input logic [IndexBits-1:0] index);
    after = index == IndexBits'(Depth - 1) ? '0 : index + 1'b1;
  endfunction

  always_ff @(posedge clk_i) begin
    if (writes) entries_q[write_index_q] <= write_data_i;
    if (!rst_ni) begin
      write_index_q <= '0;
      read_index_q <= '0;
      held_q <= '0;
      readable_q <= '0;
    end else begin
      if (writes) write_index_q <= after(write_index_q);
      if (reads) read_index_q <= after(read_index_q);
      held_q <= held_q + CountBits'(writes) - CountBits'(reads);
      readable_q <= readable_q + CountBits'(arrives) - CountBits'(reads);
    end
  end

endmodule
