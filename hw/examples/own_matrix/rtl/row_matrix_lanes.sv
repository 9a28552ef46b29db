// Two stages: multiply one element of A by a run of B's row, and add the products to a row of sums.
module row_matrix_lanes (
    clk_i, rst_ni, valid_i, is_a_i, is_signed_i, zero_i, line_i, offset_i, count_i, row_i, column_i, busy_o,
    take_i, take_row_i, take_column_i, sum_o
);
  parameter int Lanes = 8;
  `include "row_matrix_sizes.svh"

  input logic clk_i, rst_ni;

  // `count_i` bytes from `offset_i` of a line: an element of A, or the elements of B to multiply it by.
  input logic valid_i, is_a_i, is_signed_i;
  input logic [8:0] zero_i;
  input logic [LineBytes*8-1:0] line_i;
  input logic [OffsetBits-1:0] offset_i;
  input logic [15:0] count_i;
  input logic [RowBits-1:0] row_i;
  input logic [ColumnBits-1:0] column_i;
  output logic busy_o;

  // Taking a sum clears it.
  input logic take_i;
  input logic [RowBits-1:0] take_row_i;
  input logic [ColumnBits-1:0] take_column_i;
  output logic [31:0] sum_o;

  logic [MaxColumns*32-1:0] sums_q[MaxRows];
  logic [MaxRows*MaxColumns-1:0] held_q;  // A sum that is not held is zero, so a reset need not clear them.
  logic [Lanes*32-1:0] products_q;
  logic [15:0] count_q;
  logic [RowBits-1:0] row_q;
  logic [ColumnBits-1:0] column_q;
  logic signed [31:0] a_q;

  function automatic logic signed [31:0] element(input int lane);
    logic [7:0] bits = line_i[(int'(offset_i)+lane)*8+:8];
    return 32'($signed({is_signed_i && bits[7], bits} - zero_i));
  endfunction

  function automatic logic [MaxColumns*32-1:0] with_products(input logic [MaxColumns*32-1:0] sums);
    for (int lane = 0; lane < Lanes; lane++) begin
      int column = int'(column_q) + lane;
      if (lane < int'(count_q)) begin
        sums[column*32+:32] = products_q[lane*32+:32] + (held_q[row_q*MaxColumns+column] ? sums[column*32+:32] : 0);
      end
    end
    return sums;
  endfunction

  assign sum_o = sums_q[take_row_i][take_column_i*32+:32];

  always_ff @(posedge clk_i) begin
    busy_o <= rst_ni && valid_i && !is_a_i;
    if (valid_i && is_a_i) a_q <= element(0);
    if (valid_i && !is_a_i) begin
      for (int lane = 0; lane < Lanes; lane++) products_q[lane*32+:32] <= a_q * element(lane);
      {count_q, row_q, column_q} <= {count_i, row_i, column_i};
    end
    if (busy_o) begin
      sums_q[row_q] <= with_products(sums_q[row_q]);
      for (int lane = 0; lane < Lanes; lane++) begin
        if (lane < int'(count_q)) held_q[row_q*MaxColumns+int'(column_q)+lane] <= 1'b1;
      end
    end
    if (take_i) held_q[take_row_i*MaxColumns+int'(take_column_i)] <= 1'b0;
    if (!rst_ni) held_q <= '0;
  end

endmodule
