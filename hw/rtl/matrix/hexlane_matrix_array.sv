// The m x n x k multipliers and both buffers of accumulators. Nothing in it ever stalls.
//
// Counted from a step's issue, its operands are here in cycle 3, spread over the array, are multiplied, come
// down the adder trees, and are added to their tile in the last cycle of the fill.
module hexlane_matrix_array #(
    parameter int SliceBits   = 8,
    parameter int FloatK      = 1,
    parameter int M           = hexlane_machine_pkg::MatrixM,
    parameter int N           = hexlane_machine_pkg::MatrixN,
    parameter int K           = hexlane_machine_pkg::MatrixK,
    parameter int Tiles       = hexlane_machine_pkg::MatrixAccumulatorTiles,
    parameter int Lanes       = hexlane_machine_pkg::MatrixOutputLanes + 1,
    parameter int OperandBits = hexlane_matrix_pkg::OperandBits,
    parameter int LaneBits    = hexlane_matrix_pkg::LaneBits
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                                              issues_i,
    input  hexlane_matrix_pkg::update_t                       update_i,
    input  logic                        [M*K*OperandBits-1:0] a_i,
    input  logic                        [N*K*OperandBits-1:0] b_i,
    input  logic                        [           N*32-1:0] scales_i,
    output hexlane_matrix_pkg::serial_t                       chunks_summed_o,

    // Reads sums in the order of the result, from this row and column on. They follow a cycle later.
    input  logic                      drain_i,
    input  logic                      drain_buffer_i,
    input  logic [              15:0] drain_row_i,
    input  logic [              15:0] drain_column_i,
    input  logic [              15:0] drain_columns_i,
    output logic [Lanes*LaneBits-1:0] lanes_o
);

  localparam int SumBits = hexlane_matrix_pkg::SumBits;
  localparam int FactorBits = SliceBits > 8 ? SliceBits + 1 : 9;
  localparam int DotBits = 2 * FactorBits + $clog2(K);
  localparam int WordBits = DotBits > 32 ? 64 : 32;
  localparam int Fill = $clog2(M > N ? M : N) + 1 + $clog2(K);
  localparam int TreeStages = K > 2 ? $clog2(K) : 1;
  localparam int SpreadStages = Fill > TreeStages + 3 ? Fill - TreeStages - 3 : 0;
  localparam int IndexBits = $clog2(2 * Tiles * M);

  hexlane_matrix_pkg::update_t arriving, multiplying, adding;
  logic arrives, multiplies, adds, has_dots_q;
  logic [M*K*OperandBits-1:0] a, float_a;
  logic [N*K*OperandBits-1:0] b, float_b;
  logic [N*32-1:0] scales;
  logic [M*N*DotBits-1:0] dots_q, dots;
  logic [5:0] unused_valid;

  // A word is one row of a tile.
  logic [N*SumBits-1:0] sums_q[2*Tiles*M];

  hexlane_delay #(.Width($bits(update_i)), .Stages(3)) u_arriving (
      .clk_i, .rst_ni, .valid_i(issues_i), .data_i(update_i), .valid_o(arrives), .data_o(arriving));
  hexlane_delay #(.Width($bits(update_i)), .Stages(SpreadStages)) u_multiplying (
      .clk_i, .rst_ni, .valid_i(arrives), .data_i(arriving), .valid_o(multiplies), .data_o(multiplying));
  hexlane_delay #(.Width($bits(update_i)), .Stages(TreeStages)) u_adding (
      .clk_i, .rst_ni, .valid_i(multiplies), .data_i(multiplying), .valid_o(adds), .data_o(adding));

  hexlane_delay #(.Width(M * K * OperandBits), .Stages(SpreadStages)) u_spread_a (
      .clk_i, .rst_ni, .valid_i(arrives), .data_i(a_i), .valid_o(unused_valid[0]), .data_o(a));
  hexlane_delay #(.Width(N * K * OperandBits), .Stages(SpreadStages)) u_spread_b (
      .clk_i, .rst_ni, .valid_i(arrives), .data_i(b_i), .valid_o(unused_valid[1]), .data_o(b));
  hexlane_delay #(.Width(N * 32), .Stages(SpreadStages + TreeStages)) u_scales (
      .clk_i, .rst_ni, .valid_i(arrives && arriving.has_scales), .data_i(scales_i), .valid_o(unused_valid[2]),
      .data_o(scales));

  // The factors are first sign-extended to whole words, which costs no gates and simulates faster.
  function automatic logic [M*N*DotBits-1:0] dot_products(input logic [M*K*OperandBits-1:0] rows);
    logic [N*K*WordBits-1:0] b_words;
    logic [K*WordBits-1:0] a_words;
    logic signed [WordBits-1:0] dot;
    for (int at = 0; at < N * K; at++) b_words[at*WordBits+:WordBits] = WordBits'($signed(b[at*OperandBits+:FactorBits]));
    for (int row = 0; row < M; row++) begin
      for (int at = 0; at < K; at++) begin
        a_words[at*WordBits+:WordBits] = WordBits'($signed(rows[(row*K+at)*OperandBits+:FactorBits]));
      end
      for (int column = 0; column < N; column++) begin
        dot = '0;
        for (int at = 0; at < K; at++) begin
          dot = dot + $signed(a_words[at*WordBits+:WordBits]) * $signed(b_words[(column*K+at)*WordBits+:WordBits]);
        end
        dot_products[(row*N+column)*DotBits+:DotBits] = DotBits'(dot);
      end
    end
  endfunction

  always_ff @(posedge clk_i) has_dots_q <= rst_ni && multiplies && !multiplying.floats;
  always_ff @(posedge clk_i) if (multiplies && !multiplying.floats) dots_q <= dot_products(a);

  // Retiming moves these registers into the trees.
  hexlane_delay #(.Width(M * N * DotBits), .Stages(TreeStages - 1)) u_trees (
      .clk_i, .rst_ni, .valid_i(has_dots_q), .data_i(dots_q), .valid_o(unused_valid[3]), .data_o(dots));

  // Floats are added one by one, in order, so they go round the trees.
  hexlane_delay #(.Width(M * K * OperandBits), .Stages(TreeStages)) u_float_a (
      .clk_i, .rst_ni, .valid_i(multiplies && multiplying.floats), .data_i(a), .valid_o(unused_valid[4]),
      .data_o(float_a));
  hexlane_delay #(.Width(N * K * OperandBits), .Stages(TreeStages)) u_float_b (
      .clk_i, .rst_ni, .valid_i(multiplies && multiplying.floats), .data_i(b), .valid_o(unused_valid[5]),
      .data_o(float_b));

  for (genvar row = 0; row < M; row++) begin : gen_row
    logic [IndexBits-1:0] index;
    logic [N*SumBits-1:0] sums_d;

    assign index = IndexBits'(32'(adding.tile) * M + row);

    hexlane_matrix_adders #(
        .DotBits(DotBits),
        .FloatK (FloatK)
    ) u_adders (
        .clk_i,
        .valid_i (adds),
        .update_i(adding),
        .dots_i  (dots[row*N*DotBits+:N*DotBits]),
        .a_i     (float_a[row*K*OperandBits+:K*OperandBits]),
        .b_i     (float_b),
        .scales_i(scales),
        .sums_i  (sums_q[index]),
        .sums_o  (sums_d)
    );

    always_ff @(posedge clk_i) if (adds) sums_q[index] <= sums_d;
  end

  always_ff @(posedge clk_i) chunks_summed_o <= rst_ni ? chunks_summed_o + 32'(adds && adding.ends_chunk) : '0;

  function automatic logic [Lanes*LaneBits-1:0] sums_from(input logic [15:0] first_row, input logic [15:0] first_column);
    logic [31:0] row, column, tile, tiles_across;
    logic [IndexBits-1:0] index;
    row = 32'(first_row);
    column = 32'(first_column);
    tiles_across = (32'(drain_columns_i) + N - 1) / N;
    for (int lane = 0; lane < Lanes; lane++) begin
      tile = (drain_buffer_i ? Tiles : 0) + row / M * tiles_across + column / N;
      index = IndexBits'(tile * M + row % M);
      sums_from[lane*LaneBits+:LaneBits] = {column[15:0], sums_q[index][column%N*SumBits+:SumBits]};
      column = column + 1 == 32'(drain_columns_i) ? 0 : column + 1;
      row = row + 32'(column == 0);
    end
  endfunction

  always_ff @(posedge clk_i) if (drain_i) lanes_o <= sums_from(drain_row_i, drain_column_i);

endmodule
