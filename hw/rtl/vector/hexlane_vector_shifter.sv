// The instructions of the shift class: shifts, narrowing, float addition and conversions.
// Combinational. The output is zero without `valid_i`.
module hexlane_vector_shifter #(
    parameter int Bytes = 32
) (
    input  logic                 valid_i,
    input  logic [         11:0] op_i,
    input  logic [  Bytes*8-1:0] u_i,
    input  logic [  Bytes*8-1:0] v_i,
    input  logic [         31:0] s_i,
    output logic [2*Bytes*8-1:0] d_o
);

  typedef enum logic [3:0] {
    Left, Right, LeftByLane, RightByLane, Narrow, LeadingZeros,
    FloatAdd, FloatSubtract, ToFloat, ToInteger, FromHalves, ToHalves
  } kind_e;

  logic [6:0] control;
  logic [4:0] count;
  logic [3:0] kind;
  logic [2:0] format, shifted_format;
  logic [1:0] size;
  logic by_lane, unused_scalar;

  always_comb begin
    case (op_i)
      hexlane_isa_pkg::OpVaslH: control = {Left, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVasrH: control = {Right, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVlsrH: control = {Right, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVaslW: control = {Left, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVasrW: control = {Right, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVlsrW: control = {Right, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVaslvW: control = {LeftByLane, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVasrvW: control = {RightByLane, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVnarrowH: control = {Narrow, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVnarrowUh: control = {Narrow, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVnarrowB: control = {Narrow, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVnarrowUb: control = {Narrow, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVaddSf: control = {FloatAdd, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVsubSf: control = {FloatSubtract, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVaddHf: control = {FloatAdd, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsubHf: control = {FloatSubtract, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcvtSfW: control = {ToFloat, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcvtWSf: control = {ToInteger, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcvtSfHf: control = {FromHalves, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcvtHfSf: control = {ToHalves, hexlane_lane_pkg::H};
      default: control = {LeadingZeros, hexlane_lane_pkg::Uw};  // vclz.w
    endcase
  end

  assign {kind, format} = control;
  assign size = format[1:0];
  assign shifted_format = kind == Narrow ? {1'b1, size + 2'd1} : format;
  assign count = s_i[4:0] & {size == hexlane_lane_pkg::Word, size != hexlane_lane_pkg::Byte, 3'b111};
  assign by_lane = kind == LeftByLane || kind == RightByLane;
  assign unused_scalar = ^s_i[31:5];

  // One rotator serves both directions and both sizes: a mask removes what came round or crossed a lane.
  // Narrowing adds the last bit shifted out, which rounds half up and cannot overflow.
  function automatic logic [31:0] shift(input logic [31:0] a, input logic left, input logic [5:0] distance);
    logic [31:0] rotated, kept, fill, last_out;
    logic [4:0] turn;
    logic halves;
    halves = shifted_format[1:0] == hexlane_lane_pkg::Half;
    turn = left ? -distance[4:0] : distance[4:0];
    rotated = 32'({a, a} >> turn);
    kept = left ? 32'hffff_ffff << distance : 32'hffff_ffff >> distance;
    kept = halves ? {2{left ? kept[15:0] : kept[31:16]}} : kept;
    fill = shifted_format[2] && !left ? hexlane_lane_pkg::mask(hexlane_lane_pkg::signs(shifted_format[1:0], a)) : 32'd0;
    last_out = kind == Narrow && distance != '0 ? {15'b0, halves && rotated[15], 15'b0, rotated[31]} : 32'd0;
    shift = 32'(hexlane_lane_pkg::add(shifted_format, (rotated & kept) | (fill & ~kept), last_out, 1'b0, 1'b0));
  endfunction

  function automatic logic [31:0] shifted_or_narrowed(input logic [31:0] u, input logic [31:0] v);
    logic [31:0] result;
    logic reverses;
    reverses = by_lane && v[5];
    result = shift(u, (kind == Left || kind == LeftByLane) != reverses,
                   reverses ? -v[5:0] : by_lane ? v[5:0] : 6'(count));
    if (kind == Narrow) begin
      result = hexlane_lane_pkg::interleave(
          size, hexlane_lane_pkg::saturate(format, result), hexlane_lane_pkg::saturate(format, shift(v, 1'b0, 6'(count))));
    end
    shifted_or_narrowed = result;
  endfunction

  // {high word, low word}
  function automatic logic [63:0] execute(input logic [31:0] u, input logic [31:0] v);
    logic [31:0] low, high;
    high = '0;
    case (kind)
      LeadingZeros: low = 32'(hexlane_float_pkg::leading_zeros({u, 32'h8000_0000}));
      FloatAdd, FloatSubtract: begin
        low = hexlane_lane_pkg::float_add(
            size == hexlane_lane_pkg::Half, u, kind == FloatSubtract ? v ^ hexlane_lane_pkg::sign_bits(size) : v);
      end
      ToFloat: low = hexlane_float_pkg::f32_from_integer({{32{u[31]}}, u});
      ToInteger: low = 32'(hexlane_float_pkg::f32_to_integer(u, 7'd32));
      FromHalves: begin
        low  = hexlane_float_pkg::f32_from_f16(u[15:0]);
        high = hexlane_float_pkg::f32_from_f16(u[31:16]);
      end
      ToHalves: low = {hexlane_float_pkg::f16_from_f32(u), hexlane_float_pkg::f16_from_f32(v)};
      default: low = shifted_or_narrowed(u, v);
    endcase
    execute = {high, low};
  endfunction

  always_comb begin
    d_o = '0;
    if (valid_i) begin
      for (int i = 0; i < Bytes / 4; i++) begin
        {d_o[Bytes*8+32*i+:32], d_o[32*i+:32]} = execute(u_i[32*i+:32], v_i[32*i+:32]);
      end
    end
  end

endmodule
