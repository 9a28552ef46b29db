// Adds a step to one row of a tile. A float sum is in the low 32 bits of its accumulator.
module hexlane_matrix_adders #(
    parameter int DotBits     = 18,
    parameter int FloatK      = 1,
    parameter int N           = hexlane_machine_pkg::MatrixN,
    parameter int K           = hexlane_machine_pkg::MatrixK,
    parameter int Tiles       = hexlane_machine_pkg::MatrixAccumulatorTiles,
    parameter int OperandBits = hexlane_matrix_pkg::OperandBits,
    parameter int SumBits     = hexlane_matrix_pkg::SumBits
) (
    input  logic                                              clk_i,
    input  logic                                              valid_i,
    input  hexlane_matrix_pkg::update_t                       update_i,
    input  logic                        [      N*DotBits-1:0] dots_i,
    input  logic                        [  K*OperandBits-1:0] a_i,
    input  logic                        [N*K*OperandBits-1:0] b_i,
    input  logic                        [           N*32-1:0] scales_i,
    input  logic                        [      N*SumBits-1:0] sums_i,
    output logic                        [      N*SumBits-1:0] sums_o
);

  localparam int TileBits = Tiles > 1 ? $clog2(Tiles) : 1;

  // Rounding keeps a block's float sum from being scaled piecemeal, as an integer one is.
  logic [N*32-1:0] block_sums_q[Tiles];
  logic [N*FloatK*32-1:0] products;
  logic [N*32-1:0] running, scaled, totals;
  logic [TileBits-1:0] tile;
  logic adds_floats, scales_floats, unused_update;

  assign tile = TileBits'(update_i.tile < 7'(Tiles) ? update_i.tile : update_i.tile - 7'(Tiles));
  assign adds_floats = valid_i && update_i.floats;
  assign scales_floats = adds_floats && update_i.has_scales && update_i.ends_block;
  assign unused_update = update_i.ends_chunk;

  function automatic logic [SumBits-1:0] old_sum(input int column);
    old_sum = update_i.clears ? '0 : sums_i[column*SumBits+:SumBits];
  endfunction

  // Each float operation has a process of its own, since Yosys's time grows with the square of a process.
  always_comb begin
    products = (N * FloatK * 32)'(0);
    if (adds_floats) begin
      for (int column = 0; column < N; column++) begin
        for (int at = 0; at < FloatK; at++) begin
          products[(column*FloatK+at)*32+:32] = hexlane_matrix_pkg::float_product(
              a_i[at*OperandBits+:OperandBits], b_i[(column*K+at)*OperandBits+:OperandBits]);
        end
      end
    end
  end

  always_comb begin
    running = '0;
    if (adds_floats) begin
      for (int column = 0; column < N; column++) begin
        running[column*32+:32] = !update_i.has_scales ? 32'(old_sum(column)) :
            update_i.starts_block ? '0 : block_sums_q[tile][column*32+:32];
        for (int at = 0; at < FloatK; at++) begin
          running[column*32+:32] = hexlane_float_pkg::f32_add(running[column*32+:32], products[(column*FloatK+at)*32+:32]);
        end
      end
    end
  end

  always_ff @(posedge clk_i) if (adds_floats && update_i.has_scales) block_sums_q[tile] <= running;

  always_comb begin
    scaled = '0;
    if (scales_floats) begin
      for (int column = 0; column < N; column++) begin
        scaled[column*32+:32] = hexlane_float_pkg::f32_multiply(running[column*32+:32], scales_i[column*32+:32]);
      end
    end
  end

  always_comb begin
    totals = '0;
    if (scales_floats) begin
      for (int column = 0; column < N; column++) begin
        totals[column*32+:32] = hexlane_float_pkg::f32_add(32'(old_sum(column)), scaled[column*32+:32]);
      end
    end
  end

  always_comb begin : choose_sums
    logic [SumBits-1:0] term;
    term   = '0;
    sums_o = '0;
    if (valid_i) begin
      for (int column = 0; column < N; column++) begin
        term = SumBits'($signed(dots_i[column*DotBits+:DotBits]));
        if (update_i.has_scales) term = $signed(term) * SumBits'($signed(scales_i[column*32+:17]));
        sums_o[column*SumBits+:SumBits] = !update_i.floats ? old_sum(column) + (term << update_i.weight) :
            !update_i.has_scales ? SumBits'(running[column*32+:32]) :
            update_i.ends_block ? SumBits'(totals[column*32+:32]) : old_sum(column);
      end
    end
  end

endmodule
