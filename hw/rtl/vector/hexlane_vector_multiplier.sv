// The instructions of the multiply and wide multiply classes. Each word has two 17-bit and two 9-bit
// multipliers, an adder for each vector of the pair, and a float multiplier followed by a float adder.
// Combinational. The output is zero without `valid_i`; its high half means nothing unless it is a pair.
module hexlane_vector_multiplier #(
    parameter int Bytes = 32
) (
    input  logic                 valid_i,
    input  logic [         11:0] op_i,
    input  logic [  Bytes*8-1:0] u_i,
    input  logic [  Bytes*8-1:0] v_i,
    input  logic [2*Bytes*8-1:0] x_i,
    input  logic [         31:0] s_i,
    output logic [2*Bytes*8-1:0] d_o
);

  // A packed product keeps 16 bits. A long product is that of a word and a half.
  typedef enum logic [3:0] {
    WideSum, WideDifference, Distance,
    PackedProducts, WordProducts, Q15Products, Dot,
    LongLow, LongHigh, LongQ31,
    Float
  } kind_e;

  // The second factor: {is the scalar, is signed}.
  typedef enum logic [1:0] {Vector, SignedVector, Scalar, SignedScalar} factor_e;
  typedef enum logic {Replace, Accumulate} mode_e;

  logic [9:0] control;
  logic [3:0] kind;
  logic [2:0] format, sum_format;
  logic [1:0] size;
  logic by_scalar, signed_factor, accumulates, subtracts;

  always_comb begin
    case (op_i)
      hexlane_isa_pkg::OpVaddUbWide: control = {WideSum, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVaddHWide: control = {WideSum, hexlane_lane_pkg::H, Vector, Replace};
      hexlane_isa_pkg::OpVaddUhWide: control = {WideSum, hexlane_lane_pkg::Uh, Vector, Replace};
      hexlane_isa_pkg::OpVsubUbWide: control = {WideDifference, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVsubHWide: control = {WideDifference, hexlane_lane_pkg::H, Vector, Replace};
      hexlane_isa_pkg::OpVsubUhWide: control = {WideDifference, hexlane_lane_pkg::Uh, Vector, Replace};
      hexlane_isa_pkg::OpVabsdiffUb: control = {Distance, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVabsdiffH: control = {Distance, hexlane_lane_pkg::H, Vector, Replace};
      hexlane_isa_pkg::OpVabsdiffW: control = {Distance, hexlane_lane_pkg::W, Vector, Replace};
      hexlane_isa_pkg::OpVmpyUb: control = {PackedProducts, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVmpyUbAcc: control = {PackedProducts, hexlane_lane_pkg::Ub, Vector, Accumulate};
      hexlane_isa_pkg::OpVmpyB: control = {PackedProducts, hexlane_lane_pkg::B, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyBAcc: control = {PackedProducts, hexlane_lane_pkg::B, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVmpyUbB: control = {PackedProducts, hexlane_lane_pkg::Ub, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyUbBAcc: control = {PackedProducts, hexlane_lane_pkg::Ub, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVmpyH: control = {WordProducts, hexlane_lane_pkg::H, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyHAcc: control = {WordProducts, hexlane_lane_pkg::H, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVmpyUh: control = {WordProducts, hexlane_lane_pkg::Uh, Vector, Replace};
      hexlane_isa_pkg::OpVmpyUhAcc: control = {WordProducts, hexlane_lane_pkg::Uh, Vector, Accumulate};
      hexlane_isa_pkg::OpVmpyiH: control = {PackedProducts, hexlane_lane_pkg::H, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyHRndSat: control = {Q15Products, hexlane_lane_pkg::H, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyieW: control = {LongLow, hexlane_lane_pkg::W, Vector, Replace};
      hexlane_isa_pkg::OpVmpyioW: control = {LongLow, hexlane_lane_pkg::W, SignedVector, Replace};
      hexlane_isa_pkg::OpVmpyeW: control = {LongHigh, hexlane_lane_pkg::W, Vector, Replace};
      hexlane_isa_pkg::OpVmpyoWAcc: control = {LongQ31, hexlane_lane_pkg::W, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVrmpyUb: control = {Dot, hexlane_lane_pkg::Ub, Vector, Replace};
      hexlane_isa_pkg::OpVrmpyUbAcc: control = {Dot, hexlane_lane_pkg::Ub, Vector, Accumulate};
      hexlane_isa_pkg::OpVrmpyB: control = {Dot, hexlane_lane_pkg::B, SignedVector, Replace};
      hexlane_isa_pkg::OpVrmpyBAcc: control = {Dot, hexlane_lane_pkg::B, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVrmpyUbB: control = {Dot, hexlane_lane_pkg::Ub, SignedVector, Replace};
      hexlane_isa_pkg::OpVrmpyUbBAcc: control = {Dot, hexlane_lane_pkg::Ub, SignedVector, Accumulate};
      hexlane_isa_pkg::OpVrmpyrUb: control = {Dot, hexlane_lane_pkg::Ub, Scalar, Replace};
      hexlane_isa_pkg::OpVrmpyrUbAcc: control = {Dot, hexlane_lane_pkg::Ub, Scalar, Accumulate};
      hexlane_isa_pkg::OpVrmpyrUbB: control = {Dot, hexlane_lane_pkg::Ub, SignedScalar, Replace};
      hexlane_isa_pkg::OpVrmpyrUbBAcc: control = {Dot, hexlane_lane_pkg::Ub, SignedScalar, Accumulate};
      hexlane_isa_pkg::OpVmpyHf: control = {Float, hexlane_lane_pkg::H, Vector, Replace};
      hexlane_isa_pkg::OpVmpyHfAcc: control = {Float, hexlane_lane_pkg::H, Vector, Accumulate};
      hexlane_isa_pkg::OpVmpySfAcc: control = {Float, hexlane_lane_pkg::W, Vector, Accumulate};
      default: control = {Float, hexlane_lane_pkg::W, Vector, Replace};  // vmpy.sf
    endcase
  end

  assign {kind, format, by_scalar, signed_factor, accumulates} = control;
  assign size = format[1:0];
  assign subtracts = kind == WideDifference || kind == Distance;
  assign sum_format = kind == Distance ? format :
      kind == PackedProducts || (size == hexlane_lane_pkg::Byte && kind != Dot) ? hexlane_lane_pkg::H : hexlane_lane_pkg::W;

  // An operand of a 17-bit multiplier: a half, or the even byte in it.
  function automatic logic signed [16:0] extended(input logic is_signed, input logic [15:0] half);
    extended = size == hexlane_lane_pkg::Byte ? {{9{is_signed && half[7]}}, half[7:0]} : {is_signed && half[15], half};
  endfunction

  function automatic logic [32:0] half_product(input logic signed_a, input logic [15:0] a,
                                               input logic [15:0] b);
    logic signed [32:0] product;
    product = extended(signed_a, a) * extended(signed_factor, b);
    half_product = product;
  endfunction

  function automatic logic [16:0] byte_product(input logic [7:0] a, input logic [7:0] b);
    logic signed [16:0] product;
    product = $signed({format[2] && a[7], a}) * $signed({signed_factor && b[7], b});
    byte_product = product;
  endfunction

  // Only the square of -1 overflows.
  function automatic logic [15:0] q15(input logic [16:0] high_bits);
    logic [15:0] rounded;
    rounded = high_bits[16:1] + 16'(high_bits[0]);
    q15 = rounded == 16'h8000 ? 16'h7fff : rounded;
  endfunction

  function automatic logic [31:0] q31(input logic [47:0] product, input logic [31:0] x);
    logic [33:0] sum;
    sum = 34'(({product[47], product} + {{17{x[31]}}, x} + 49'h4000) >> 15);
    q31 = sum[33:31] == '0 || sum[33:31] == '1 ? sum[31:0] : {sum[33], {31{!sum[33]}}};
  endfunction

  // {high word, low word}
  function automatic logic [63:0] integer_result(input logic [31:0] u, input logic [31:0] v,
                                                 input logic [63:0] x);
    logic [63:0] terms, addends;
    logic [47:0] long_product;
    logic [32:0] lower, upper;
    logic [31:0] factor, low, high;
    logic [16:0] byte1, byte3;
    logic [3:0] less;
    // A word is multiplied, in two halves, by one half of v: the odd one if signed, otherwise the even one.
    factor = by_scalar ? s_i : size != hexlane_lane_pkg::Word ? v : {2{signed_factor ? v[31:16] : v[15:0]}};
    lower = half_product(format[2] && size != hexlane_lane_pkg::Word, u[15:0], factor[15:0]);
    upper = half_product(format[2], u[31:16], factor[31:16]);
    byte1 = byte_product(u[15:8], factor[15:8]);
    byte3 = byte_product(u[31:24], factor[31:24]);
    long_product = 48'({upper, 16'b0} + {{16{lower[32]}}, lower});
    addends = accumulates && kind != LongQ31 ? x : 64'd0;
    terms = {upper[31:0], lower[31:0]};
    case (kind)
      WideSum, WideDifference: begin
        addends = hexlane_lane_pkg::widen(format, u);
        terms   = hexlane_lane_pkg::widen(format, v);
      end
      Distance: begin
        addends = {v, u};
        terms   = {u, v};
      end
      PackedProducts: terms = {byte3[15:0], byte1[15:0], upper[15:0], lower[15:0]};
      Q15Products: terms[31:0] = {q15(upper[30:14]), q15(lower[30:14])};
      Dot: terms[31:0] = lower[31:0] + upper[31:0] + {{15{byte1[16]}}, byte1} + {{15{byte3[16]}}, byte3};
      LongLow: terms[31:0] = long_product[31:0];
      LongHigh: terms[31:0] = long_product[47:16];
      LongQ31: terms[31:0] = q31(long_product, x[31:0]);
      default: ;
    endcase
    {less, low} = hexlane_lane_pkg::add(sum_format, addends[31:0], terms[31:0], subtracts, subtracts);
    high = 32'(hexlane_lane_pkg::add(sum_format, addends[63:32], terms[63:32], subtracts, subtracts));
    integer_result = {high, hexlane_lane_pkg::choose(kind == Distance ? less : 4'd0, high, low)};
  endfunction

  function automatic logic [31:0] float_result(input logic [31:0] u, input logic [31:0] v,
                                               input logic [31:0] x);
    float_result = hexlane_lane_pkg::float_multiply(size == hexlane_lane_pkg::Half, u, v);
    if (accumulates) float_result = hexlane_lane_pkg::float_add(size == hexlane_lane_pkg::Half, x, float_result);
  endfunction

  always_comb begin
    d_o = '0;
    if (valid_i && kind == Float) begin
      for (int i = 0; i < Bytes / 4; i++) begin
        d_o[32*i+:32] = float_result(u_i[32*i+:32], v_i[32*i+:32], x_i[32*i+:32]);
      end
    end else if (valid_i) begin
      for (int i = 0; i < Bytes / 4; i++) begin
        {d_o[Bytes*8+32*i+:32], d_o[32*i+:32]} =
            integer_result(u_i[32*i+:32], v_i[32*i+:32], {x_i[Bytes*8+32*i+:32], x_i[32*i+:32]});
      end
    end
  end

endmodule
