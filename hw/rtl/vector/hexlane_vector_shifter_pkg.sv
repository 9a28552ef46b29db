// What the vector shifter does to one word: shifts, narrowing, float addition and conversions.
package hexlane_vector_shifter_pkg;

  // Without a declaration that survives optimisation, Verilator 5.006 drops a package's coverage points.
  typedef logic keeps_coverage_t  /*verilator public*/;

  localparam int ControlBits = 7;

  // The kinds of operation. Yosys cannot find an enumeration's names from a package's functions.
  localparam logic [3:0] Left = 4'd0;
  localparam logic [3:0] Right = 4'd1;
  localparam logic [3:0] LeftByLane = 4'd2;
  localparam logic [3:0] RightByLane = 4'd3;
  localparam logic [3:0] Narrow = 4'd4;
  localparam logic [3:0] LeadingZeros = 4'd5;
  localparam logic [3:0] FloatAdd = 4'd6;
  localparam logic [3:0] FloatSubtract = 4'd7;
  localparam logic [3:0] ToFloat = 4'd8;
  localparam logic [3:0] ToInteger = 4'd9;
  localparam logic [3:0] FromHalves = 4'd10;
  localparam logic [3:0] ToHalves = 4'd11;

  // {kind, lane format}
  function automatic logic [ControlBits-1:0] decode(input logic [11:0] op);
    case (op)
      hexlane_isa_pkg::OpVaslH: decode = {Left, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVasrH: decode = {Right, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVlsrH: decode = {Right, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVaslW: decode = {Left, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVasrW: decode = {Right, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVlsrW: decode = {Right, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVaslvW: decode = {LeftByLane, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVasrvW: decode = {RightByLane, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVnarrowH: decode = {Narrow, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVnarrowUh: decode = {Narrow, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVnarrowB: decode = {Narrow, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVnarrowUb: decode = {Narrow, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVaddSf: decode = {FloatAdd, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVsubSf: decode = {FloatSubtract, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVaddHf: decode = {FloatAdd, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsubHf: decode = {FloatSubtract, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcvtSfW: decode = {ToFloat, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcvtWSf: decode = {ToInteger, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcvtSfHf: decode = {FromHalves, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcvtHfSf: decode = {ToHalves, hexlane_lane_pkg::H};
      default: decode = {LeadingZeros, hexlane_lane_pkg::Uw};  // vclz.w
    endcase
  endfunction

  // One rotator serves both directions and both sizes: a mask removes what came round or crossed a lane.
  // To round half up it adds the last bit shifted out, which cannot overflow.
  function automatic logic [31:0] shift(input logic [2:0] format, input logic [31:0] a, input logic left,
                                        input logic [5:0] distance, input logic rounds);
    logic [31:0] rotated, kept, fill, last_out;
    logic [4:0] turn;
    logic halves;
    halves = format[1:0] == hexlane_lane_pkg::Half;
    turn = left ? -distance[4:0] : distance[4:0];
    rotated = 32'({a, a} >> turn);
    kept = left ? 32'hffff_ffff << distance : 32'hffff_ffff >> distance;
    kept = halves ? {2{left ? kept[15:0] : kept[31:16]}} : kept;
    fill = format[2] && !left ? hexlane_lane_pkg::mask(hexlane_lane_pkg::signs(format[1:0], a)) : 32'd0;
    last_out = rounds && distance != '0 ? {15'b0, halves && rotated[15], 15'b0, rotated[31]} : 32'd0;
    shift = 32'(hexlane_lane_pkg::add(format, (rotated & kept) | (fill & ~kept), last_out, 1'b0, 1'b0));
  endfunction

  function automatic logic [31:0] shifted_or_narrowed(input logic [3:0] kind, input logic [2:0] format,
                                                      input logic [31:0] u, input logic [31:0] v,
                                                      input logic [4:0] s);
    logic [31:0] odd, even;
    logic [5:0] count;
    logic [2:0] source;
    logic by_lane, reverses;
    by_lane = kind == LeftByLane || kind == RightByLane;
    reverses = by_lane && v[5];
    source = kind == Narrow ? {1'b1, format[1:0] + 2'd1} : format;
    count = {1'b0, s} & ((6'd8 << format[1:0]) - 6'd1);
    shifted_or_narrowed = shift(source, u, (kind == Left || kind == LeftByLane) != reverses,
                                reverses ? -v[5:0] : by_lane ? v[5:0] : count, kind == Narrow);
    if (kind == Narrow) begin
      odd = hexlane_lane_pkg::saturate(format, shifted_or_narrowed);
      even = hexlane_lane_pkg::saturate(format, shift(source, v, 1'b0, count, 1'b1));
      shifted_or_narrowed = hexlane_lane_pkg::interleave(format[1:0], odd, even);
    end
  endfunction

  // {high word, low word}
  function automatic logic [63:0] execute(input logic [ControlBits-1:0] control, input logic [31:0] u,
                                          input logic [31:0] v, input logic [4:0] s);
    /*verilator no_inline_task*/
    logic [31:0] low, high, negation;
    logic [3:0] kind;
    logic [2:0] format;
    logic halves;
    {kind, format} = control;
    halves = format == hexlane_lane_pkg::H;
    negation = kind == FloatSubtract ? hexlane_lane_pkg::sign_bits(format[1:0]) : 32'd0;
    high = '0;
    case (kind)
      LeadingZeros: low = 32'(hexlane_float_pkg::leading_zeros({u, 32'h8000_0000}));
      FloatAdd, FloatSubtract: low = hexlane_lane_pkg::float_add(halves, u, v ^ negation);
      ToFloat: low = hexlane_float_pkg::f32_from_integer({{32{u[31]}}, u});
      ToInteger: low = 32'(hexlane_float_pkg::f32_to_integer(u, 7'd32));
      FromHalves: begin
        low  = hexlane_float_pkg::f32_from_f16(u[15:0]);
        high = hexlane_float_pkg::f32_from_f16(u[31:16]);
      end
      ToHalves: low = {hexlane_float_pkg::f16_from_f32(u), hexlane_float_pkg::f16_from_f32(v)};
      default: low = shifted_or_narrowed(kind, format, u, v, s);
    endcase
    execute = {high, low};
  endfunction

endpackage
