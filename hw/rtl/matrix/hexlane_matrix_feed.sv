// Cuts an mx.mac into chunks, tap by tap, and reads each into a staging buffer. It starts in the very cycle
// in which the command is taken.
module hexlane_matrix_feed #(
    parameter int MaxRows    = 2,
    parameter int ByteDepth  = 2,  // The depth of a chunk if A has 8 bits,
    parameter int WordDepth  = 2,  // and if it has 16.
    parameter int Buffers    = hexlane_machine_pkg::MatrixStagingBuffers,
    parameter int Ports      = hexlane_machine_pkg::MatrixFeedPorts,
    parameter int LineBits   = hexlane_machine_pkg::TcmBankBytes * 8,
    parameter int TcmLatency = hexlane_machine_pkg::TcmLatency,
    parameter int PlaceBits  = hexlane_matrix_pkg::PlaceBits
) (
    input logic clk_i,
    input logic rst_ni,

    input  hexlane_matrix_pkg::registers_t        registers_i,
    input  logic                                  product_valid_i,
    input  logic                           [31:0] product_a_i,
    input  logic                           [31:0] product_b_i,
    input  logic                                  product_opens_i,
    output logic                                  feeding_o,

    // Lines for the staging buffers.
    output logic [          Ports-1:0] arrived_o,
    output logic [Ports*PlaceBits-1:0] places_o,
    output logic [ Ports*LineBits-1:0] data_o,

    // A chunk is valid from the cycle in which its last line arrives. Taking it frees its buffer.
    output logic                                      chunk_valid_o,
    input  logic                                      chunk_ready_i,
    output hexlane_matrix_pkg::chunk_t                chunk_o,
    output logic                        [MaxRows-1:0] chunk_inside_o,
    output hexlane_matrix_pkg::serial_t               chunks_fed_o,

    output logic [         Ports-1:0] req_o,
    output logic [      Ports*32-1:0] line_o,
    input  logic [         Ports-1:0] gnt_i,
    input  logic [         Ports-1:0] rvalid_i,
    input  logic [Ports*LineBits-1:0] rdata_i
);

  // All but the first three are back at zero when a product ends.
  logic [31:0] a_q, b_q;
  logic opens_q;
  logic [8:0] tap_x_q, tap_y_q;
  logic [31:0] b_tap_offset_q;
  logic [23:0] first_q, block_q, into_block_q;
  logic [3:0] buffer_q;

  hexlane_matrix_pkg::chunk_t chunk;
  logic has_buffer, reads, beat_done, is_last_beat, ends_chunk, ends_tap_row, ends_product;
  logic [31:0] a, b, b_address;
  logic [24:0] reach, whole_blocks, into_next_block;
  logic [23:0] depth_left;
  logic [15:0] most_depth, blocks, b_rows, b_row_bytes;
  logic [MaxRows-1:0] a_inside;
  logic [MaxRows*32-1:0] a_addresses;
  logic [Ports-1:0] offered;
  logic [Ports*PlaceBits-1:0] places;
  logic [15:0] taken;
  logic unused_empty;

  assign a = feeding_o ? a_q : product_a_i;
  assign b = feeding_o ? b_q : product_b_i;
  assign reads = (feeding_o || product_valid_i) && has_buffer;
  assign depth_left = registers_i.depth - first_q;
  assign most_depth = hexlane_matrix_pkg::size_of(registers_i.a_type) == 3'd1 ? 16'(ByteDepth) : 16'(WordDepth);

  always_comb begin
    chunk.format.a_type = registers_i.a_type;
    chunk.format.b_type = registers_i.b_type;
    chunk.format.scales_type = registers_i.scales_type;
    chunk.format.a_zero = registers_i.a_zero;
    chunk.format.b_zero = registers_i.b_zero;
    chunk.format.transposed = registers_i.b_transposed;
    chunk.format.has_scales = !registers_i.scales[31];
    chunk.format.has_zeros = !registers_i.zeros[31];
    chunk.buffer = buffer_q;
    chunk.rows = registers_i.rows * registers_i.rows_y;
    chunk.columns = registers_i.columns;
    chunk.ends_tap = depth_left <= 24'(most_depth);
    chunk.depth = depth_left <= 24'(most_depth) ? depth_left[15:0] : most_depth;
    chunk.block_depth = registers_i.block_depth == '0 ? registers_i.depth : registers_i.block_depth;
    chunk.into_block = into_block_q;
    chunk.starts_in_byte = registers_i.b_transposed && registers_i.b_type == hexlane_isa_pkg::TypeI4 && first_q[0];
    chunk.opens_sums = feeding_o ? opens_q : product_opens_i;
  end

  assign reach = 25'(into_block_q) + 25'(chunk.depth);
  assign whole_blocks = reach / 25'(chunk.block_depth);
  assign into_next_block = reach % 25'(chunk.block_depth);
  assign blocks = 16'(whole_blocks + 25'(into_next_block != '0));

  assign b_address = b + b_tap_offset_q + (registers_i.b_transposed ?
      32'(first_q) << hexlane_matrix_pkg::size_of(registers_i.b_type) >> 1 : 32'(first_q) * registers_i.b_pitch);
  assign b_rows = registers_i.b_transposed ? chunk.columns : chunk.depth;
  assign b_row_bytes = hexlane_matrix_pkg::bytes_of(
      registers_i.b_type, registers_i.b_transposed ? chunk.depth + 16'(chunk.starts_in_byte) : chunk.columns
  );

  hexlane_matrix_taps #(
      .MaxRows(MaxRows)
  ) u_taps (
      .valid_i(reads),
      .registers_i,
      .base_i(a + (32'(first_q) << hexlane_matrix_pkg::size_of(registers_i.a_type) >> 1)),
      .tap_x_i(tap_x_q),
      .tap_y_i(tap_y_q),
      .inside_o(a_inside),
      .addresses_o(a_addresses)
  );

  hexlane_matrix_walk #(
      .MaxRows(MaxRows)
  ) u_walk (
      .clk_i,
      .rst_ni,
      .valid_i(reads),
      .buffer_i(buffer_q),
      .a_inside_i(a_inside),
      .a_addresses_i(a_addresses),
      .addresses_i({
        registers_i.zeros + 32'(block_q) * registers_i.zeros_pitch,
        registers_i.scales + 32'(block_q) * registers_i.scales_pitch,
        b_address,
        32'd0
      }),
      .pitches_i({registers_i.zeros_pitch, registers_i.scales_pitch, registers_i.b_pitch, 32'd0}),
      .rows_i({chunk.format.has_zeros ? blocks : 16'd0, chunk.format.has_scales ? blocks : 16'd0, b_rows, 16'd0}),
      .row_bytes_i({
        hexlane_matrix_pkg::bytes_of(hexlane_matrix_pkg::zero_point_type(registers_i.b_type), chunk.columns),
        hexlane_matrix_pkg::bytes_of(registers_i.scales_type, chunk.columns),
        b_row_bytes,
        hexlane_matrix_pkg::bytes_of(registers_i.a_type, chunk.depth)
      }),
      .offered_o(offered),
      .lines_o(line_o),
      .places_o(places),
      .taken_i(taken),
      .advance_i(beat_done),
      .is_last_o(is_last_beat)
  );

  hexlane_matrix_reader u_reader (
      .clk_i,
      .rst_ni,
      .offered_i(offered),
      .lines_i(line_o),
      .places_i(places),
      .taken_o(taken),
      .done_o(beat_done),
      .arrived_o,
      .places_o,
      .data_o,
      .req_o,
      .gnt_i,
      .rvalid_i,
      .rdata_i
  );

  assign ends_chunk = beat_done && is_last_beat;
  assign ends_tap_row = tap_x_q + 9'd1 == registers_i.taps_x;
  assign ends_product = chunk.ends_tap && ends_tap_row && tap_y_q + 9'd1 == registers_i.taps_y;

  // An entry stands for a staging buffer, and follows its last read through TCM's stages.
  hexlane_fifo #(
      .Width  ($bits(chunk) + MaxRows),
      .Depth  (Buffers),
      .Latency(TcmLatency)
  ) u_chunks (
      .clk_i,
      .rst_ni,
      .write_valid_i(ends_chunk),
      .write_ready_o(has_buffer),
      .write_data_i ({chunk, a_inside}),
      .read_valid_o (chunk_valid_o),
      .read_ready_i (chunk_ready_i),
      .read_data_o  ({chunk_o, chunk_inside_o}),
      .empty_o      (unused_empty)
  );

  always_ff @(posedge clk_i) begin
    if (product_valid_i) begin
      feeding_o <= 1'b1;
      a_q <= product_a_i;
      b_q <= product_b_i;
      opens_q <= product_opens_i;
    end
    if (ends_chunk) begin
      feeding_o <= !ends_product;
      opens_q <= 1'b0;
      chunks_fed_o <= chunks_fed_o + 1'b1;
      buffer_q <= buffer_q == 4'(Buffers - 1) ? 4'd0 : buffer_q + 4'd1;
      first_q <= chunk.ends_tap ? 24'd0 : first_q + 24'(chunk.depth);
      block_q <= chunk.ends_tap ? 24'd0 : block_q + whole_blocks[23:0];
      into_block_q <= chunk.ends_tap ? 24'd0 : into_next_block[23:0];
    end
    if (ends_chunk && chunk.ends_tap) begin
      tap_x_q <= ends_tap_row ? 9'd0 : tap_x_q + 9'd1;
      tap_y_q <= ends_product ? 9'd0 : tap_y_q + 9'(ends_tap_row);
      b_tap_offset_q <= ends_product ? 32'd0 : b_tap_offset_q + registers_i.b_tap_pitch;
    end
    if (!rst_ni) begin
      feeding_o <= 1'b0;
      chunks_fed_o <= '0;
      buffer_q <= '0;
      first_q <= '0;
      block_q <= '0;
      into_block_q <= '0;
      tap_x_q <= '0;
      tap_y_q <= '0;
      b_tap_offset_q <= '0;
    end
  end

endmodule
