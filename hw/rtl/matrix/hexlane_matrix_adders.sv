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
  logic [N*32-1:0] block_sums_d;
  logic [TileBits-1:0] tile;
  logic unused_update;

  assign tile = TileBits'(update_i.tile < 7'(Tiles) ? update_i.tile : update_i.tile - 7'(Tiles));
  assign unused_update = update_i.ends_chunk;

  always_comb begin : add_step
    logic [SumBits-1:0] sum, term;
    logic [31:0] running, scaled;
    sum = '0;
    term = '0;
    running = '0;
    scaled = '0;
    sums_o = '0;
    block_sums_d = '0;
    if (valid_i) begin
      for (int column = 0; column < N; column++) begin
        sum = update_i.clears ? '0 : sums_i[column*SumBits+:SumBits];
        if (update_i.floats) begin
          running = !update_i.has_scales ? sum[31:0] : update_i.starts_block ? '0 : block_sums_q[tile][column*32+:32];
          for (int at = 0; at < FloatK; at++) begin
            running = hexlane_float_pkg::f32_add(running, hexlane_matrix_pkg::float_product(
                a_i[at*OperandBits+:OperandBits], b_i[(column*K+at)*OperandBits+:OperandBits]));
          end
          block_sums_d[column*32+:32] = running;
          if (!update_i.has_scales) begin
            sum[31:0] = running;
          end else if (update_i.ends_block) begin
            scaled = hexlane_float_pkg::f32_multiply(running, scales_i[column*32+:32]);
            sum[31:0] = hexlane_float_pkg::f32_add(sum[31:0], scaled);
          end
        end else begin
          term = SumBits'($signed(dots_i[column*DotBits+:DotBits]));
          if (update_i.has_scales) term = $signed(term) * SumBits'($signed(scales_i[column*32+:17]));
          sum = sum + (term << update_i.weight);
        end
        sums_o[column*SumBits+:SumBits] = sum;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_i && update_i.floats && update_i.has_scales) block_sums_q[tile] <= block_sums_d;
  end

endmodule
