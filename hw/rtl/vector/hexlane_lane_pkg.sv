// Arithmetic on one 32-bit word of a vector, which holds four, two or one lanes. Flags have a bit for each
// byte, as predicates do, and are the same for every byte of a lane.
package hexlane_lane_pkg;

  // Without a declaration that survives optimisation, Verilator 5.006 drops a package's coverage points.
  typedef logic keeps_coverage_t  /*verilator public*/;

  localparam logic [1:0] Byte = 2'd0;
  localparam logic [1:0] Half = 2'd1;
  localparam logic [1:0] Word = 2'd2;

  // Lane formats, by their suffix in assembly: {is signed, size}.
  localparam logic [2:0] B = {1'b1, Byte};
  localparam logic [2:0] H = {1'b1, Half};
  localparam logic [2:0] W = {1'b1, Word};
  localparam logic [2:0] Ub = {1'b0, Byte};
  localparam logic [2:0] Uh = {1'b0, Half};
  localparam logic [2:0] Uw = {1'b0, Word};

  // Set for the highest byte of each lane.
  function automatic logic [3:0] top_bytes(input logic [1:0] size);
    top_bytes = {1'b1, size == Byte, size != Word, size == Byte};
  endfunction

  // Gives every byte the bit of its lane's highest byte.
  function automatic logic [3:0] spread(input logic [1:0] size, input logic [3:0] bits);
    spread = size == Byte ? bits : size == Half ? {{2{bits[3]}}, {2{bits[1]}}} : {4{bits[3]}};
  endfunction

  function automatic logic [31:0] mask(input logic [3:0] flags);
    mask = {{8{flags[3]}}, {8{flags[2]}}, {8{flags[1]}}, {8{flags[0]}}};
  endfunction

  function automatic logic [31:0] sign_bits(input logic [1:0] size);
    sign_bits = mask(top_bytes(size)) & 32'h8080_8080;
  endfunction

  function automatic logic [31:0] choose(input logic [3:0] flags, input logic [31:0] set,
                                         input logic [31:0] clear);
    logic [31:0] bits;
    bits = mask(flags);
    choose = (set & bits) | (clear & ~bits);
  endfunction

  function automatic logic [3:0] signs(input logic [1:0] size, input logic [31:0] a);
    logic [31:0] unused_rest;
    unused_rest = a;
    signs = spread(size, {a[31], a[23], a[15], a[7]});
  endfunction

  function automatic logic [3:0] zeros(input logic [1:0] size, input logic [31:0] a);
    zeros = size == Byte ? {a[31:24] == '0, a[23:16] == '0, a[15:8] == '0, a[7:0] == '0} :
        size == Half ? {{2{a[31:16] == '0}}, {2{a[15:0] == '0}}} : {4{a == '0}};
  endfunction

  // {flags, a + b + carry}. The flag is the next higher bit of the lane's exact sum; for a difference it
  // says that a < b. There is one adder: a bit between the bytes passes the carry on, or starts a new lane.
  function automatic logic [35:0] add(input logic [2:0] format, input logic [31:0] a, input logic [31:0] b,
                                      input logic subtracts, input logic carry);
    /*verilator no_inline_task*/
    logic [35:0] sum;
    logic [31:0] c;
    logic [3:0] extensions;
    logic [2:0] ends, gap_a, gap_c;
    c = b ^ {32{subtracts}};
    ends = 3'(top_bytes(format[1:0]));
    gap_a = ~ends | {3{carry}};
    gap_c = ends & {3{carry}};
    sum = {1'b0, a[31:24], gap_a[2], a[23:16], gap_a[1], a[15:8], gap_a[0], a[7:0]} +
        {1'b0, c[31:24], gap_c[2], c[23:16], gap_c[1], c[15:8], gap_c[0], c[7:0]} + 36'(carry);
    extensions = format[2] ? signs(format[1:0], a ^ c) : {4{subtracts}};
    add[35:32] = spread(format[1:0], {sum[35], sum[26], sum[17], sum[8]}) ^ extensions;
    add[31:0] = {sum[34:27], sum[25:18], sum[16:9], sum[7:0]};
  endfunction

  // {odd lanes, even lanes} of bytes or halves, each extended to twice its size.
  function automatic logic [63:0] widen(input logic [2:0] format, input logic [31:0] a);
    /*verilator no_inline_task*/
    logic [31:0] fill;
    fill = format[2] ? mask(signs(format[1:0], a)) : 32'd0;
    widen = format[1:0] == Byte ?
        {fill[31:24], a[31:24], fill[15:8], a[15:8], fill[23:16], a[23:16], fill[7:0], a[7:0]} :
        {fill[31:16], a[31:16], fill[15:0], a[15:0]};
  endfunction

  // The even bytes or halves of two words, as the odd and the even lanes of one.
  function automatic logic [31:0] interleave(input logic [1:0] size, input logic [31:0] odd,
                                             input logic [31:0] even);
    interleave = size == Byte ? choose(4'b1010, odd << 8, even) : {odd[15:0], even[15:0]};
  endfunction

  // Clamps signed lanes of twice the size to `format`, and leaves the result in its even lanes.
  function automatic logic [31:0] saturate(input logic [2:0] format, input logic [31:0] a);
    /*verilator no_inline_task*/
    logic [31:0] negative, kept, offset;
    logic [1:0] wide;
    wide = format[1:0] + 2'd1;
    negative = mask(signs(wide, a));
    offset = format[2] ? sign_bits(format[1:0]) : 32'd0;
    kept = (format[1:0] == Byte ? 32'h00ff_00ff : 32'h0000_ffff) & ~offset;
    saturate = choose(zeros(wide, (format[2] ? a ^ negative : a) & ~kept), a, ~negative ^ offset);
  endfunction

  // The even fp16 lane borrows the fp32 hardware, and the odd one has its own.
  function automatic logic [31:0] float_operand(input logic halves, input logic [31:0] a);
    if (halves) float_operand = hexlane_float_pkg::f32_from_f16(a[15:0]);
    else float_operand = a;
  endfunction

  function automatic logic [31:0] float_add(input logic halves, input logic [31:0] a, input logic [31:0] b);
    float_add = hexlane_float_pkg::f32_add(float_operand(halves, a), float_operand(halves, b));
    if (halves) begin
      float_add[15:0]  = hexlane_float_pkg::f16_from_f32(float_add);
      float_add[31:16] = hexlane_float_pkg::f16_add(a[31:16], b[31:16]);
    end
  endfunction

  function automatic logic [31:0] float_multiply(input logic halves, input logic [31:0] a,
                                                 input logic [31:0] b);
    float_multiply = hexlane_float_pkg::f32_multiply(float_operand(halves, a), float_operand(halves, b));
    if (halves) begin
      float_multiply[15:0]  = hexlane_float_pkg::f16_from_f32(float_multiply);
      float_multiply[31:16] = hexlane_float_pkg::f16_multiply(a[31:16], b[31:16]);
    end
  endfunction

endpackage
