// IEEE 754 binary32 and binary16 arithmetic. Results are rounded to nearest even, subnormals are kept, and
// a NaN result is the canonical one.
package hexlane_float_pkg;

  // Without a declaration that survives optimisation, Verilator 5.006 drops a package's coverage points.
  typedef logic keeps_coverage_t  /*verilator public*/;

  localparam logic [31:0] F32Nan = 32'h7fc0_0000;
  localparam logic [15:0] F16Nan = 16'h7e00;
  localparam logic [30:0] F32Infinity = 31'h7f80_0000;
  localparam logic [14:0] F16Infinity = 15'h7c00;

  // 63 for zero.
  function automatic logic [5:0] leading_zeros(input logic [63:0] value);
    logic [63:0] rest;
    logic z32, z16, z8, z4, z2;
    z32 = value[63:32] == '0;
    rest = value << {z32, 5'b0};
    z16 = rest[63:48] == '0;
    rest = rest << {z16, 4'b0};
    z8 = rest[63:56] == '0;
    rest = rest << {z8, 3'b0};
    z4 = rest[63:60] == '0;
    rest = rest << {z4, 2'b0};
    z2 = rest[63:62] == '0;
    leading_zeros = {z32, z16, z8, z4, z2, z2 ? !rest[61] : !rest[63]};
  endfunction

  // The lowest bit remembers whether anything was shifted out.
  function automatic logic [31:0] shift_right_sticky(input logic [31:0] value, input logic [9:0] distance);
    shift_right_sticky = (value >> distance) | 32'((value & ~(32'hffff_ffff << distance)) != '0);
  endfunction

  function automatic logic rounds_up(input logic odd, input logic [7:0] dropped);
    rounds_up = dropped[7] && (odd || dropped[6:0] != '0);
  endfunction

  function automatic logic f32_is_nan(input logic [30:0] magnitude);
    f32_is_nan = magnitude > F32Infinity;
  endfunction

  // A subnormal has the exponent of the least normal number, and no hidden bit.
  function automatic logic [9:0] f32_exponent(input logic [7:0] field);
    f32_exponent = {2'b0, field[7:1], field[0] || field == '0};
  endfunction

  function automatic logic [23:0] f32_significand(input logic [30:0] magnitude);
    f32_significand = {magnitude[30:23] != '0, magnitude[22:0]};
  endfunction

  // The magnitude nearest to significand * 2^(exponent - 127 - 63). The exponent is in two's complement.
  function automatic logic [30:0] f32_round(input logic [9:0] exponent, input logic [63:0] significand);
    logic [5:0] zeros;
    logic [9:0] field;
    logic [63:0] normal;
    logic [31:0] aligned;
    logic subnormal;
    zeros = leading_zeros(significand);
    normal = significand << zeros;
    field = exponent - 10'(zeros);
    subnormal = field[9] || field == '0;
    aligned = shift_right_sticky({normal[63:33], normal[32:0] != '0}, subnormal ? 10'd1 - field : 10'd0);
    // A carry out of the fraction moves into the exponent, and from the greatest number to infinity.
    f32_round = normal[63] && !subnormal && field >= 10'd255 ? F32Infinity :
        {aligned[31] ? field[7:0] : 8'd0, aligned[30:8]} + 31'(rounds_up(aligned[8], aligned[7:0]));
  endfunction

  function automatic logic [31:0] f32_add(input logic [31:0] a, input logic [31:0] b);
    /*verilator no_inline_task*/
    logic [31:0] major, major_bits, minor_bits, sum;
    logic [30:0] minor;
    logic [9:0] exponent;
    logic subtracts, cancels;
    major = a[30:0] < b[30:0] ? b : a;
    minor = a[30:0] < b[30:0] ? a[30:0] : b[30:0];
    subtracts = a[31] != b[31];
    cancels = subtracts && a[30:0] == b[30:0];
    exponent = f32_exponent(major[30:23]);
    major_bits = {1'b0, f32_significand(major[30:0]), 7'b0};
    minor_bits = shift_right_sticky({1'b0, f32_significand(minor), 7'b0},
                                    exponent - f32_exponent(minor[30:23]));
    sum = major_bits + (minor_bits ^ {32{subtracts}}) + 32'(subtracts);
    f32_add = {major[31] && !cancels, f32_round(exponent + 10'd1, {sum, 32'b0})};
    f32_add = major[30:23] != '1 ? f32_add : cancels || f32_is_nan(major[30:0]) ? F32Nan : major;
  endfunction

  function automatic logic [31:0] f32_multiply(input logic [31:0] a, input logic [31:0] b);
    /*verilator no_inline_task*/
    logic [47:0] product;
    logic [30:0] magnitude;
    logic special, invalid;
    product = 48'(f32_significand(a[30:0])) * 48'(f32_significand(b[30:0]));
    magnitude = f32_round(f32_exponent(a[30:23]) + f32_exponent(b[30:23]) - 10'd126, {product, 16'b0});
    special = a[30:23] == '1 || b[30:23] == '1;
    invalid = f32_is_nan(a[30:0]) || f32_is_nan(b[30:0]) || (special && (a[30:0] == '0 || b[30:0] == '0));
    f32_multiply = invalid ? F32Nan : {a[31] != b[31], special ? F32Infinity : magnitude};
  endfunction

  // Zeros of either sign are equal, and a NaN is unordered.
  function automatic logic f32_greater(input logic [31:0] a, input logic [31:0] b);
    f32_greater = !f32_is_nan(a[30:0]) && !f32_is_nan(b[30:0]) && (a[30:0] | b[30:0]) != '0 &&
        (a[31] || b[31] ? a < b : a > b);
  endfunction

  // From a signed integer.
  function automatic logic [31:0] f32_from_integer(input logic [63:0] value);
    /*verilator no_inline_task*/
    f32_from_integer = {value[63], f32_round(10'd190, value[63] ? -value : value)};
  endfunction

  // Saturated to a signed integer of `bits` bits, 64 at most, and sign-extended. A NaN gives 0.
  function automatic logic [63:0] f32_to_integer(input logic [31:0] a, input logic [6:0] bits);
    /*verilator no_inline_task*/
    logic [63:0] magnitude, greatest;
    logic [31:0] fixed;
    logic [9:0] exponent;
    exponent = f32_exponent(a[30:23]);
    fixed = shift_right_sticky({f32_significand(a[30:0]), 8'b0}, 10'd150 - exponent);
    magnitude = exponent > 10'd150 ? 64'(f32_significand(a[30:0])) << (exponent - 10'd150) :
        64'(fixed[31:8]) + 64'(rounds_up(fixed[8], fixed[7:0]));
    greatest = ~(64'hffff_ffff_ffff_ffff << (bits - 7'd1));
    f32_to_integer = f32_is_nan(a[30:0]) ? 64'd0 :
        exponent >= 10'd190 || magnitude > greatest ? greatest ^ {64{a[31]}} : a[31] ? -magnitude : magnitude;
  endfunction

  function automatic logic [31:0] f32_from_f16(input logic [15:0] a);
    /*verilator no_inline_task*/
    logic [5:0] zeros;
    logic [30:0] normal, subnormal;
    zeros = leading_zeros({a[9:0], 54'b0});
    normal = {8'(a[14:10]) + 8'd112, a[9:0], 13'b0};
    subnormal = a[9:0] == '0 ? 31'd0 : {8'd112 - 8'(zeros), a[8:0] << zeros, 14'b0};
    f32_from_f16 = a[14:0] > F16Infinity ? F32Nan :
        {a[15], a[14:10] == '1 ? F32Infinity : a[14:10] == '0 ? subnormal : normal};
  endfunction

  function automatic logic [15:0] f16_from_f32(input logic [31:0] a);
    /*verilator no_inline_task*/
    logic [18:0] aligned;
    logic [14:0] magnitude;
    aligned = 19'(shift_right_sticky(
        {13'b0, 1'b1, a[22:6], a[5:0] != '0}, a[30:23] > 8'd112 ? 10'd0 : 10'd113 - 10'(a[30:23])));
    magnitude = {aligned[18] ? 5'(a[30:23] - 8'd112) : 5'd0, aligned[17:8]} +
        15'(rounds_up(aligned[8], aligned[7:0]));
    f16_from_f32 = f32_is_nan(a[30:0]) ? F16Nan : {a[31], a[30:23] > 8'd142 ? F16Infinity : magnitude};
  endfunction

  // binary32 has more than twice the digits of binary16, so rounding twice is the same as rounding once.
  function automatic logic [15:0] f16_add(input logic [15:0] a, input logic [15:0] b);
    f16_add = f16_from_f32(f32_add(f32_from_f16(a), f32_from_f16(b)));
  endfunction

  function automatic logic [15:0] f16_multiply(input logic [15:0] a, input logic [15:0] b);
    f16_multiply = f16_from_f32(f32_multiply(f32_from_f16(a), f32_from_f16(b)));
  endfunction

endpackage
