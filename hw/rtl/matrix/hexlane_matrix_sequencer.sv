// Issues a chunk to the array, a cycle for each pass of each tile of each step.
module hexlane_matrix_sequencer #(
    parameter int MaxRows     = 2,
    parameter int SliceBits   = 8,
    parameter int FloatK      = 1,
    parameter int M           = hexlane_machine_pkg::MatrixM,
    parameter int N           = hexlane_machine_pkg::MatrixN,
    parameter int K           = hexlane_machine_pkg::MatrixK,
    parameter int Tiles       = hexlane_machine_pkg::MatrixAccumulatorTiles,
    parameter int Slices      = hexlane_machine_pkg::MatrixPasses16bit,
    parameter int FloatPasses = hexlane_machine_pkg::MatrixPassesFp16
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                                     chunk_valid_i,
    output logic                                     chunk_ready_o,
    input  hexlane_matrix_pkg::chunk_t               chunk_i,
    input  logic                       [MaxRows-1:0] chunk_inside_i,

    input  hexlane_matrix_pkg::serial_t stores_drained_i,
    output hexlane_matrix_pkg::serial_t chunks_issued_o,

    output logic                                issues_o,
    output hexlane_matrix_pkg::step_t           step_o,
    output logic                        [M-1:0] inside_o,
    output hexlane_matrix_pkg::update_t         update_o
);

  // A float pass counts in a_pass_q. All are back at zero when a chunk ends.
  logic [5:0] a_pass_q, b_pass_q, tile_q;
  logic [15:0] first_row_q, first_column_q, first_q, block_q;
  logic [23:0] into_block_q;
  hexlane_matrix_pkg::serial_t sums_opened_q;

  logic floats, opens, is_first_pass, ends_a, ends_passes, ends_tile_row, ends_step, ends_block, ends_depth;
  logic [23:0] into_block, block_left;
  logic [15:0] depth_left, products, passed;
  hexlane_matrix_pkg::serial_t sums_number;

  assign floats = hexlane_matrix_pkg::sums_floats(chunk_i.format.a_type, chunk_i.format.b_type);
  assign is_first_pass = a_pass_q == '0 && b_pass_q == '0;

  // New sums need the buffer that the store before the last has drained.
  assign opens = chunk_i.opens_sums && first_q == '0 && tile_q == '0 && is_first_pass;
  assign sums_number = sums_opened_q - 32'(!opens);
  assign issues_o = chunk_valid_i && (!opens || sums_number - stores_drained_i < 32'd2);

  // A step's products share their scale and zero point, so it ends where a block does.
  assign into_block = first_q == '0 ? chunk_i.into_block : into_block_q;
  assign block_left = chunk_i.block_depth - into_block;
  assign depth_left = chunk_i.depth - first_q;
  always_comb begin
    products = depth_left < 16'(K) ? depth_left : 16'(K);
    if (block_left < 24'(products)) products = block_left[15:0];
  end
  assign ends_block = block_left == 24'(products);
  assign ends_depth = depth_left == products;

  function automatic logic [5:0] last_slice(input logic [3:0] data_type);
    last_slice = !floats && hexlane_matrix_pkg::size_of(data_type) == 3'd2 ? 6'(Slices - 1) : 6'd0;
  endfunction

  assign ends_a = a_pass_q == (floats ? 6'(FloatPasses - 1) : last_slice(chunk_i.format.a_type));
  assign ends_passes = ends_a && b_pass_q == last_slice(chunk_i.format.b_type);
  assign ends_tile_row = ends_passes && first_column_q + 16'(N) >= chunk_i.columns;
  assign ends_step = ends_tile_row && first_row_q + 16'(M) >= chunk_i.rows;
  assign chunk_ready_o = issues_o && ends_step && ends_depth;

  // A float pass takes the next FloatK products of its step, which may have none left.
  assign passed = floats ? 16'(a_pass_q) * 16'(FloatK) : 16'd0;
  assign inside_o = chunk_inside_i[32'(first_row_q)+:M];

  always_comb begin
    step_o.format = chunk_i.format;
    step_o.buffer = chunk_i.buffer;
    step_o.first_row = first_row_q;
    step_o.first_column = first_column_q;
    step_o.first = passed < products ? first_q + passed : first_q;
    step_o.products = passed < products ? products - passed : 16'd0;
    step_o.block = block_q;
    step_o.a_slice = a_pass_q;
    step_o.b_slice = b_pass_q;
    step_o.starts_in_byte = chunk_i.starts_in_byte;

    update_o.tile = (sums_number[0] ? 7'(Tiles) : 7'd0) + 7'(tile_q);
    update_o.weight = (8'(a_pass_q) + 8'(b_pass_q)) * 8'(SliceBits);
    update_o.floats = floats;
    update_o.has_scales = chunk_i.format.has_scales;
    update_o.clears = chunk_i.opens_sums && first_q == '0 && is_first_pass;
    update_o.starts_block = into_block == '0 && is_first_pass;
    update_o.ends_block = (ends_block || (ends_depth && chunk_i.ends_tap)) && ends_passes;
    update_o.ends_chunk = ends_step && ends_depth;
  end

  always_ff @(posedge clk_i) begin
    if (issues_o) begin
      a_pass_q <= ends_a ? 6'd0 : a_pass_q + 6'd1;
      if (ends_a) b_pass_q <= ends_passes ? 6'd0 : b_pass_q + 6'd1;
      if (ends_passes) begin
        tile_q <= ends_step ? 6'd0 : tile_q + 6'd1;
        first_column_q <= ends_tile_row ? 16'd0 : first_column_q + 16'(N);
      end
      if (ends_tile_row) first_row_q <= ends_step ? 16'd0 : first_row_q + 16'(M);
      if (ends_step) begin
        first_q <= ends_depth ? 16'd0 : first_q + products;
        block_q <= ends_depth ? 16'd0 : block_q + 16'(ends_block);
        into_block_q <= ends_block ? 24'd0 : into_block + 24'(products);
      end
      sums_opened_q   <= sums_number + 1'b1;
      chunks_issued_o <= chunks_issued_o + 32'(chunk_ready_o);
    end
    if (!rst_ni) begin
      a_pass_q <= '0;
      b_pass_q <= '0;
      tile_q <= '0;
      first_row_q <= '0;
      first_column_q <= '0;
      first_q <= '0;
      block_q <= '0;
      sums_opened_q <= '0;
      chunks_issued_o <= '0;
    end
  end

endmodule
