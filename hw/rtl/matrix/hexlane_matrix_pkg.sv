// What the parts of the matrix unit pass to each other. docs/rtl-matrix.md shows how they fit together.
package hexlane_matrix_pkg;
  /* verilator lint_off UNUSEDPARAM */  // A user's unit borrows only some of the modules.

  localparam int SumBits = 48;

  // An integer less its zero point, or a float that is not normalised: a sign, an exponent of 5 bits with
  // binary16's bias, and a significand of 11.
  localparam int OperandBits = 17;

  // Numbers chunks and stores in program order, and wraps.
  typedef logic [31:0] serial_t;

  typedef struct packed {
    logic [15:0] rows, rows_y, columns;
    logic [23:0] depth, block_depth;
    logic [8:0]  taps_x, taps_y;
    logic [3:0]  a_type, b_type, out_type, scales_type;
    logic [16:0] a_zero, b_zero;
    logic [31:0] a_pitch, a_pitch_y, b_pitch, b_tap_pitch, out_pitch, out_pitch_y;
    logic [23:0] stride_x, stride_y, dilation_x, dilation_y;
    logic [31:0] origin_x, origin_y, a_width, a_height;
    logic [31:0] out_zero, out_min, out_max;
    logic [31:0] scales, scales_pitch, zeros, zeros_pitch;
    logic [1:0]  rounding;
    logic        b_transposed;
  } registers_t;

  // The parts of a chunk, in the order in which they are read.
  localparam logic [2:0] SectionA = 3'd0;
  localparam logic [2:0] SectionB = 3'd1;
  localparam logic [2:0] SectionScales = 3'd2;
  localparam logic [2:0] SectionZeros = 3'd3;
  localparam logic [2:0] SectionEnd = 3'd4;

  // Where a line from TCM is staged: {buffer, section, row, line of the row, offset of the row's first byte
  // in its first line}.
  localparam int PlaceBits = 4 + 3 + 16 + 16 + 16;

  typedef struct packed {
    logic [3:0]  a_type, b_type, scales_type;
    logic [16:0] a_zero, b_zero;
    logic        transposed, has_scales, has_zeros;
  } format_t;

  typedef struct packed {
    format_t     format;
    logic [3:0]  buffer;
    logic [15:0] rows, columns, depth;
    logic [23:0] block_depth, into_block;
    logic        starts_in_byte;  // Its first element of a transposed i4 B is a high half.
    logic        opens_sums, ends_tap;
  } chunk_t;

  // Which staged operands a cycle of the array takes.
  typedef struct packed {
    format_t     format;
    logic [3:0]  buffer;
    logic [15:0] first_row, first_column, first, products, block;
    logic [5:0]  a_slice, b_slice;
    logic        starts_in_byte;
  } step_t;

  // What the array does with their products.
  typedef struct packed {
    logic [6:0] tile;  // Among those of both buffers.
    logic [7:0] weight;  // The power of two by which the slices count.
    logic       floats, has_scales, clears, starts_block, ends_block, ends_chunk;
  } update_t;

  typedef struct packed {
    logic [3:0]  out_type;
    logic [31:0] zero, low, high;
    logic [1:0]  rounding;
    logic        floats, raw;
  } conversion_t;

  typedef struct packed {
    conversion_t conversion;
    logic [15:0] rows_in_group, rows, columns;
    logic [31:0] out, pitch, pitch_y, column_table;
    logic [31:0] chunks_before;
  } store_t;

  // Bytes of one row of results that lie in one line: {line, offset in it, bytes, offset among the beat's
  // results, port}.
  localparam int PieceBits = 96;

  // An accumulator on its way out: {column, sum}.
  localparam int LaneBits = 64;
  /* verilator lint_on UNUSEDPARAM */

  function automatic logic has_reached(input logic [31:0] count, input logic [31:0] goal);
    has_reached = count - goal < 32'h8000_0000;
  endfunction

  function automatic logic [31:0] bank_of(input logic [31:0] line, input logic [31:0] banks);
    bank_of = (line + line / banks) % banks;
  endfunction

  // An element has 4 << size_of(type) bits.
  function automatic logic [2:0] size_of(input logic [3:0] data_type);
    case (data_type)
      hexlane_isa_pkg::TypeI4: size_of = 3'd0;
      hexlane_isa_pkg::TypeU8, hexlane_isa_pkg::TypeI8: size_of = 3'd1;
      hexlane_isa_pkg::TypeU16, hexlane_isa_pkg::TypeI16, hexlane_isa_pkg::TypeF16: size_of = 3'd2;
      hexlane_isa_pkg::TypeI64: size_of = 3'd4;
      default: size_of = 3'd3;
    endcase
  endfunction

  function automatic logic [15:0] bytes_of(input logic [3:0] data_type, input logic [15:0] elements);
    bytes_of = 16'(((20'(elements) << size_of(data_type)) + 20'd1) >> 1);
  endfunction

  function automatic logic [3:0] zero_point_type(input logic [3:0] b_type);
    zero_point_type = b_type == hexlane_isa_pkg::TypeI4 ? hexlane_isa_pkg::TypeI8 : b_type;
  endfunction

  function automatic logic sums_floats(input logic [3:0] a_type, input logic [3:0] b_type);
    sums_floats = a_type == hexlane_isa_pkg::TypeF16 || b_type == hexlane_isa_pkg::TypeF16;
  endfunction

  // The integer in the low bits.
  function automatic logic [16:0] widen(input logic [3:0] data_type, input logic [15:0] bits);
    widen = data_type == hexlane_isa_pkg::TypeI4 ? {{13{bits[3]}}, bits[3:0]} :
        data_type == hexlane_isa_pkg::TypeU8 ? {9'b0, bits[7:0]} :
        data_type == hexlane_isa_pkg::TypeI8 ? {{9{bits[7]}}, bits[7:0]} :
        {data_type == hexlane_isa_pkg::TypeI16 && bits[15], bits};
  endfunction

  // The product of two float operands, which binary32 holds exactly.
  function automatic logic [31:0] float_product(input logic [16:0] a, input logic [16:0] b);
    /*verilator no_inline_task*/
    logic [21:0] product;
    logic [30:0] magnitude;
    logic special, invalid;
    product = 22'(a[10:0]) * 22'(b[10:0]);
    magnitude = hexlane_float_pkg::f32_round(10'(a[15:11]) + 10'(b[15:11]) + 10'd98, {product, 42'b0});
    special = a[15:11] == '1 || b[15:11] == '1;
    invalid = (a[15:11] == '1 && a[9:0] != '0) || (b[15:11] == '1 && b[9:0] != '0) || (special && product == '0);
    float_product = invalid ? hexlane_float_pkg::F32Nan :
        {a[16] != b[16], special ? hexlane_float_pkg::F32Infinity : magnitude};
  endfunction

  // Without a declaration that survives optimisation, Verilator 5.006 drops a package's coverage points.
  typedef logic keeps_coverage_t  /*verilator public*/;

endpackage
