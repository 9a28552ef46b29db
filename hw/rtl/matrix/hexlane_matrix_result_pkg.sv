// The arithmetic of the output stage: docs/program-format.md, "Accumulators and stores".
package hexlane_matrix_result_pkg;

  localparam logic [1:0] RoundingDouble = 2'd1;
  localparam logic [1:0] RoundingTflite = 2'd2;
  localparam logic [31:0] NoLowClamp = 32'h8000_0000;
  localparam logic [31:0] NoHighClamp = 32'h7fff_ffff;

  function automatic logic [63:0] clamp(input logic [63:0] value, input logic [63:0] low, input logic [63:0] high);
    clamp = $signed(value) < $signed(low) ? low : value;
    clamp = $signed(clamp) > $signed(high) ? high : clamp;
  endfunction

  function automatic logic [63:0] within_62_bits(input logic [63:0] value);
    within_62_bits = clamp(value, 64'he000_0000_0000_0000, 64'h2000_0000_0000_0000);
  endfunction

  function automatic logic [63:0] rescale(input logic [47:0] value, input logic [31:0] multiplier,
                                          input logic [5:0] shift, input logic [4:0] offset_shift,
                                          input logic [15:0] offset, input logic [1:0] rounding);
    /*verilator no_inline_task*/
    logic signed [111:0] sum, addend;
    logic [47:0] in_256ths;
    logic negative;
    in_256ths = ({{32{offset[15]}}, offset} << offset_shift) + 48'd128;
    addend = {{64{in_256ths[47]}}, in_256ths} << shift;
    addend = addend >>> 8;
    sum = {{64{value[47]}}, value} * {{80{multiplier[31]}}, multiplier} + addend;
    negative = rounding == RoundingDouble ? value[47] :
        $signed(sum + (112'd1 << 30)) < $signed(112'd1 << (shift - 6'd1));
    if (shift > 6'd31 && (rounding == RoundingDouble || rounding == RoundingTflite)) begin
      sum = negative ? sum - (112'd1 << 30) : sum + (112'd1 << 30);
    end
    sum = sum >>> shift;
    rescale = within_62_bits(sum[111:63] == {49{sum[111]}} ? sum[63:0] : {sum[111], {63{!sum[111]}}});
  endfunction

  function automatic logic [63:0] integer_result(input logic [63:0] value, input logic [3:0] out_type,
                                                 input logic [31:0] zero, input logic [31:0] low,
                                                 input logic [31:0] high);
    /*verilator no_inline_task*/
    logic [63:0] least, greatest;
    logic is_unsigned;
    is_unsigned = out_type == hexlane_isa_pkg::TypeU8 || out_type == hexlane_isa_pkg::TypeU16 ||
        out_type == hexlane_isa_pkg::TypeU32;
    greatest = ~(64'hffff_ffff_ffff_ffff << ((7'd4 << hexlane_matrix_pkg::size_of(out_type)) - 7'(!is_unsigned)));
    least = is_unsigned ? 64'd0 : ~greatest;
    if (low != NoLowClamp && $signed({{32{low[31]}}, low}) > $signed(least)) least = {{32{low[31]}}, low};
    if (high != NoHighClamp && $signed({{32{high[31]}}, high}) < $signed(greatest)) greatest = {{32{high[31]}}, high};
    integer_result = clamp(value + {{32{zero[31]}}, zero}, least, greatest);
  endfunction

  // NoHighClamp is a NaN, which nothing exceeds.
  function automatic logic [31:0] float_result(input logic [31:0] value, input logic is_half,
                                               input logic [31:0] low, input logic [31:0] high);
    /*verilator no_inline_task*/
    logic [31:0] held;
    held = low != NoLowClamp && hexlane_float_pkg::f32_greater(low, value) ? low : value;
    held = hexlane_float_pkg::f32_greater(held, high) ? high : held;
    float_result = is_half ? {16'b0, hexlane_float_pkg::f16_from_f32(held)} : held;
  endfunction

  // `bias`, `factor` and the three after them are a record of the column table.
  function automatic logic [63:0] result(
      input logic [47:0] sum, input logic floats, input logic raw, input logic [47:0] bias,
      input logic [31:0] factor, input logic [5:0] shift, input logic [4:0] offset_shift,
      input logic [15:0] offset, input logic [1:0] rounding, input logic [3:0] out_type,
      input logic [31:0] zero, input logic [31:0] low, input logic [31:0] high);
    /*verilator no_inline_task*/
    logic [63:0] whole;
    logic [31:0] real_value;
    logic to_float;
    to_float = out_type == hexlane_isa_pkg::TypeF16 || out_type == hexlane_isa_pkg::TypeF32;
    whole = {{16{sum[47]}}, sum};
    real_value = sum[31:0];
    if (floats || to_float) begin
      if (!floats) real_value = hexlane_float_pkg::f32_from_integer(whole);
      if (!raw) real_value = hexlane_float_pkg::f32_multiply(hexlane_float_pkg::f32_add(real_value, bias[31:0]), factor);
      whole = within_62_bits(hexlane_float_pkg::f32_to_integer(real_value, 7'd63));
    end else if (!raw) begin
      whole = rescale(sum + bias, factor, shift, offset_shift, offset, rounding);
    end
    if (to_float) result = {32'b0, float_result(real_value, out_type == hexlane_isa_pkg::TypeF16, low, high)};
    else result = integer_result(whole, out_type, zero, low, high);
  endfunction

  // Without a declaration that survives optimisation, Verilator 5.006 drops a package's coverage points.
  typedef logic keeps_coverage_t  /*verilator public*/;

endpackage
