// What the vector multiplier does to one word. It has two 17-bit and two 9-bit multipliers, an adder for each
// vector of the pair, and a float multiplier followed by a float adder.
package hexlane_vector_multiplier_pkg;

  // Without a declaration that survives optimisation, Verilator 5.006 drops a package's coverage points.
  typedef logic keeps_coverage_t  /*verilator public*/;

  localparam int ControlBits = 10;

  // The kinds of operation. Yosys cannot find an enumeration's names from a package's functions.
  // A half product keeps 16 bits, and a word product 32. A long product is that of a word and a half.
  localparam logic [3:0] WideSum = 4'd0;
  localparam logic [3:0] WideDifference = 4'd1;
  localparam logic [3:0] Distance = 4'd2;
  localparam logic [3:0] HalfProducts = 4'd3;
  localparam logic [3:0] WordProducts = 4'd4;
  localparam logic [3:0] Q15Products = 4'd5;
  localparam logic [3:0] Dot = 4'd6;
  localparam logic [3:0] LongLow = 4'd7;
  localparam logic [3:0] LongHigh = 4'd8;
  localparam logic [3:0] LongQ31 = 4'd9;
  localparam logic [3:0] Float = 4'd10;

  // The second factor: {is the scalar, is signed}.
  localparam logic [1:0] Vector = 2'd0;
  localparam logic [1:0] SignedVector = 2'd1;
  localparam logic [1:0] Scalar = 2'd2;
  localparam logic [1:0] SignedScalar = 2'd3;

  localparam logic Replace = 1'd0;
  localparam logic Accumulate = 1'd1;

  // {kind, lane format of u, second factor, mode}
  function automatic logic [ControlBits-1:0] decode(input logic [11:0] op);
    case (op)
      hexlane_isa_pkg::OpVaddUbWide: decode = {WideSum, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVaddHWide: decode = {WideSum, hexlane_lane_pkg::H, Vector, Replace};
      hexlane_isa_pkg::OpVaddUhWide: decode = {WideSum, hexlane_lane_pkg::Uh, Vector, Replace};
      hexlane_isa_pkg::OpVsubUbWide: decode = {WideDifference, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVsubHWide: decode = {WideDifference, hexlane_lane_pkg::H, Vector, Replace};
      hexlane_isa_pkg::OpVsubUhWide: decode = {WideDifference, hexlane_lane_pkg::Uh, Vector, Replace};
      hexlane_isa_pkg::OpVabsdiffUb: decode = {Distance, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVabsdiffH: decode = {Distance, hexlane_lane_pkg::H, Vector, Replace};
      hexlane_isa_pkg::OpVabsdiffW: decode = {Distance, hexlane_lane_pkg::W, Vector, Replace};
      hexlane_isa_pkg::OpVmpyUb: decode = {HalfProducts, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVmpyUbAcc: decode = {HalfProducts, hexlane_lane_pkg::Ub, Vector, Accumulate};
      hexlane_isa_pkg::OpVmpyB: decode = {HalfProducts, hexlane_lane_pkg::B, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyBAcc: decode = {HalfProducts, hexlane_lane_pkg::B, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVmpyUbB: decode = {HalfProducts, hexlane_lane_pkg::Ub, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyUbBAcc: decode = {HalfProducts, hexlane_lane_pkg::Ub, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVmpyH: decode = {WordProducts, hexlane_lane_pkg::H, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyHAcc: decode = {WordProducts, hexlane_lane_pkg::H, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVmpyUh: decode = {WordProducts, hexlane_lane_pkg::Uh, Vector, Replace};
      hexlane_isa_pkg::OpVmpyUhAcc: decode = {WordProducts, hexlane_lane_pkg::Uh, Vector, Accumulate};
      hexlane_isa_pkg::OpVmpyiH: decode = {HalfProducts, hexlane_lane_pkg::H, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyHRndSat: decode = {Q15Products, hexlane_lane_pkg::H, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyieW: decode = {LongLow, hexlane_lane_pkg::W, Vector, Replace};
      hexlane_isa_pkg::OpVmpyioW: decode = {LongLow, hexlane_lane_pkg::W, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyeW: decode = {LongHigh, hexlane_lane_pkg::W, Vector, Replace};
      hexlane_isa_pkg::OpVmpyoWAcc: decode = {LongQ31, hexlane_lane_pkg::W, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVrmpyUb: decode = {Dot, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVrmpyUbAcc: decode = {Dot, hexlane_lane_pkg::Ub, Vector, Accumulate};
      hexlane_isa_pkg::OpVrmpyB: decode = {Dot, hexlane_lane_pkg::B, SignedVector, Replace};
      hexlane_isa_pkg::OpVrmpyBAcc: decode = {Dot, hexlane_lane_pkg::B, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVrmpyUbB: decode = {Dot, hexlane_lane_pkg::Ub, SignedVector, Replace};
      hexlane_isa_pkg::OpVrmpyUbBAcc: decode = {Dot, hexlane_lane_pkg::Ub, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVrmpyrUb: decode = {Dot, hexlane_lane_pkg::Ub, Scalar, Replace};
      hexlane_isa_pkg::OpVrmpyrUbAcc: decode = {Dot, hexlane_lane_pkg::Ub, Scalar, Accumulate};
      hexlane_isa_pkg::OpVrmpyrUbB: decode = {Dot, hexlane_lane_pkg::Ub, SignedScalar, Replace};
      hexlane_isa_pkg::OpVrmpyrUbBAcc: decode = {Dot, hexlane_lane_pkg::Ub, SignedScalar, Accumulate};
      hexlane_isa_pkg::OpVmpyHf: decode = {Float, hexlane_lane_pkg::H, Vector, Replace};
      hexlane_isa_pkg::OpVmpyHfAcc: decode = {Float, hexlane_lane_pkg::H, Vector, Accumulate};
      hexlane_isa_pkg::OpVmpySfAcc: decode = {Float, hexlane_lane_pkg::W, Vector, Accumulate};
      default: decode = {Float, hexlane_lane_pkg::W, Vector, Replace};  // vmpy.sf
    endcase
  endfunction

  // An operand of a 17-bit multiplier: a half, or the even byte in it.
  function automatic logic [16:0] extended(input logic bytewise, input logic is_signed,
                                           input logic [15:0] half);
    extended = bytewise ? {{9{is_signed && half[7]}}, half[7:0]} : {is_signed && half[15], half};
  endfunction

  function automatic logic [32:0] half_product(input logic [16:0] a, input logic [16:0] b);
    half_product = $signed(a) * $signed(b);
  endfunction

  function automatic logic [16:0] byte_product(input logic [8:0] a, input logic [8:0] b);
    byte_product = $signed(a) * $signed(b);
  endfunction

  // From bits 30 to 14 of a product. Only the square of -1 overflows.
  function automatic logic [15:0] q15(input logic [16:0] product);
    logic [15:0] rounded;
    rounded = product[16:1] + 16'(product[0]);
    q15 = rounded == 16'h8000 ? 16'h7fff : rounded;
  endfunction

  function automatic logic [31:0] q31(input logic [47:0] product, input logic [31:0] x);
    logic [33:0] sum;
    sum = 34'(({product[47], product} + {{17{x[31]}}, x} + 49'h4000) >> 15);
    q31 = sum[33:31] == '0 || sum[33:31] == '1 ? sum[31:0] : {sum[33], {31{!sum[33]}}};
  endfunction

  // The multipliers' results, arranged as {high word, low word}.
  function automatic logic [63:0] products(input logic [3:0] kind, input logic [2:0] format,
                                           input logic signed_v, input logic [31:0] u, input logic [31:0] v,
                                           input logic [31:0] x);
    logic [47:0] long_product;
    logic [32:0] lower, upper;
    logic [31:0] factor, low;
    logic [16:0] byte1, byte3;
    logic bytewise, is_long;
    bytewise = format[1:0] == hexlane_lane_pkg::Byte;
    is_long = format[1:0] == hexlane_lane_pkg::Word;
    // A word is multiplied, in two halves, by one half of v: the odd one if signed, otherwise the even one.
    factor = is_long ? {2{signed_v ? v[31:16] : v[15:0]}} : v;
    lower = half_product(extended(bytewise, format[2] && !is_long, u[15:0]),
                         extended(bytewise, signed_v, factor[15:0]));
    upper = half_product(extended(bytewise, format[2], u[31:16]),
                         extended(bytewise, signed_v, factor[31:16]));
    byte1 = byte_product({format[2] && u[15], u[15:8]}, {signed_v && v[15], v[15:8]});
    byte3 = byte_product({format[2] && u[31], u[31:24]}, {signed_v && v[31], v[31:24]});
    long_product = 48'({upper, 16'b0} + {{16{lower[32]}}, lower});
    case (kind)
      HalfProducts: low = {upper[15:0], lower[15:0]};
      Q15Products: low = {q15(upper[30:14]), q15(lower[30:14])};
      Dot: low = lower[31:0] + upper[31:0] + {{15{byte1[16]}}, byte1} + {{15{byte3[16]}}, byte3};
      LongLow: low = long_product[31:0];
      LongHigh: low = long_product[47:16];
      LongQ31: low = q31(long_product, x);
      default: low = lower[31:0];
    endcase
    products = {bytewise ? {byte3[15:0], byte1[15:0]} : upper[31:0], low};
  endfunction

  function automatic logic [63:0] integer_result(input logic [3:0] kind, input logic [2:0] format,
                                                 input logic signed_v, input logic [31:0] u,
                                                 input logic [31:0] v, input logic [63:0] x);
    logic [63:0] first, second;
    logic [31:0] low, high;
    logic [3:0] less;
    logic [2:0] sums;
    logic subtracts;
    subtracts = kind == WideDifference || kind == Distance;
    sums = kind == HalfProducts || (format[1:0] == hexlane_lane_pkg::Byte && kind != Dot) ?
        hexlane_lane_pkg::H : hexlane_lane_pkg::W;
    case (kind)
      WideSum, WideDifference: begin
        first  = hexlane_lane_pkg::widen(format, u);
        second = hexlane_lane_pkg::widen(format, v);
      end
      Distance: begin
        first  = {v, u};
        second = {u, v};
        sums   = format;
      end
      default: begin
        first  = kind == LongQ31 ? 64'd0 : x;
        second = products(kind, format, signed_v, u, v, x[31:0]);
      end
    endcase
    {less, low} = hexlane_lane_pkg::add(sums, first[31:0], second[31:0], subtracts, subtracts);
    high = 32'(hexlane_lane_pkg::add(sums, first[63:32], second[63:32], subtracts, subtracts));
    integer_result = {high, hexlane_lane_pkg::choose(kind == Distance ? less : 4'd0, high, low)};
  endfunction

  // {high word, low word}
  function automatic logic [63:0] execute(input logic [ControlBits-1:0] control, input logic [31:0] u,
                                          input logic [31:0] v, input logic [63:0] x, input logic [31:0] s);
    /*verilator no_inline_task*/
    logic [31:0] float_result;
    logic [3:0] kind;
    logic [2:0] format;
    logic by_scalar, signed_v, accumulates, halves;
    {kind, format, by_scalar, signed_v, accumulates} = control;
    halves = format[1:0] == hexlane_lane_pkg::Half;
    if (kind == Float) begin
      float_result = hexlane_lane_pkg::float_multiply(halves, u, v);
      if (accumulates) float_result = hexlane_lane_pkg::float_add(halves, x[31:0], float_result);
      execute = {32'b0, float_result};
    end else begin
      execute = integer_result(kind, format, signed_v, u, by_scalar ? s : v, accumulates ? x : 64'd0);
    end
  endfunction

endpackage
