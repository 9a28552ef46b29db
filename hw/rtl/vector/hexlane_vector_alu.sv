// The instructions of the ALU, pair ALU and splat classes. Each word has one adder, which also compares.
// Combinational. The outputs are zero without `valid_i`.
module hexlane_vector_alu #(
    parameter int Bytes = 32
) (
    input  logic                 valid_i,
    input  logic [         11:0] op_i,
    input  logic [  Bytes*8-1:0] u_i,
    input  logic [  Bytes*8-1:0] v_i,
    input  logic [    Bytes-1:0] qu_i,
    input  logic [    Bytes-1:0] qv_i,
    input  logic [         31:0] s_i,
    output logic [2*Bytes*8-1:0] d_o,
    output logic [    Bytes-1:0] q_o
);

  typedef enum logic [4:0] {
    Move, Not, And, Or, Xor, Mux, Splat,
    PredicateNot, PredicateAnd, PredicateOr, PredicateXor,
    Add, AddSaturating, Subtract, SubtractSaturating, Average, Magnitude,
    Equal, Greater, Least, Greatest,
    FloatEqual, FloatGreater, FloatLeast, FloatGreatest,
    Narrow, Widen, EvenLanes, OddLanes, Combine
  } kind_e;

  logic [7:0] control;
  logic [4:0] kind;
  logic [2:0] format;
  logic [1:0] size;
  logic subtracts, floats;

  always_comb begin
    case (op_i)
      hexlane_isa_pkg::OpVnot: control = {Not, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVand: control = {And, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVor: control = {Or, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVxor: control = {Xor, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpQnot: control = {PredicateNot, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpQand: control = {PredicateAnd, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpQor: control = {PredicateOr, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpQxor: control = {PredicateXor, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVmux: control = {Mux, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcmpEqB: control = {Equal, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVcmpEqH: control = {Equal, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcmpEqW: control = {Equal, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcmpGtB: control = {Greater, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVcmpGtUb: control = {Greater, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVcmpGtH: control = {Greater, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcmpGtUh: control = {Greater, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVcmpGtW: control = {Greater, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcmpGtUw: control = {Greater, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVsplatB: control = {Splat, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVsplatH: control = {Splat, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsplatW: control = {Splat, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVaddB: control = {Add, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVaddH: control = {Add, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVaddW: control = {Add, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVaddBSat: control = {AddSaturating, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVaddUbSat: control = {AddSaturating, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVaddHSat: control = {AddSaturating, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVaddUhSat: control = {AddSaturating, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVaddWSat: control = {AddSaturating, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVsubB: control = {Subtract, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVsubH: control = {Subtract, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsubW: control = {Subtract, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVsubBSat: control = {SubtractSaturating, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVsubUbSat: control = {SubtractSaturating, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVsubHSat: control = {SubtractSaturating, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsubUhSat: control = {SubtractSaturating, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVsubWSat: control = {SubtractSaturating, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVavgUbRnd: control = {Average, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVavgUhRnd: control = {Average, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVminB: control = {Least, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVminUb: control = {Least, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVminH: control = {Least, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVminUh: control = {Least, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVminW: control = {Least, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVmaxB: control = {Greatest, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVmaxUb: control = {Greatest, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVmaxH: control = {Greatest, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVmaxUh: control = {Greatest, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVmaxW: control = {Greatest, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVabsB: control = {Magnitude, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVabsH: control = {Magnitude, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVabsW: control = {Magnitude, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVsatH: control = {Narrow, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsatUb: control = {Narrow, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVzxtUb: control = {Widen, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVzxtUh: control = {Widen, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVsxtB: control = {Widen, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVsxtH: control = {Widen, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVshuffeB: control = {EvenLanes, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVshuffeH: control = {EvenLanes, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVshuffoB: control = {OddLanes, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVshuffoH: control = {OddLanes, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcombine: control = {Combine, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVminSf: control = {FloatLeast, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVmaxSf: control = {FloatGreatest, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVcmpEqSf: control = {FloatEqual, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVcmpGtSf: control = {FloatGreater, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVminHf: control = {FloatLeast, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVmaxHf: control = {FloatGreatest, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVcmpEqHf: control = {FloatEqual, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVcmpGtHf: control = {FloatGreater, hexlane_lane_pkg::Uh};
      default: control = {Move, hexlane_lane_pkg::W};
    endcase
  end

  assign {kind, format} = control;
  assign size = format[1:0];
  assign subtracts = kind != Add && kind != AddSaturating && kind != Average;
  assign floats = kind == FloatEqual || kind == FloatGreater || kind == FloatLeast || kind == FloatGreatest;

  function automatic logic [3:0] nans(input logic [31:0] a);
    logic [31:0] magnitudes;
    magnitudes = a & ~hexlane_lane_pkg::sign_bits(size);
    nans = size == hexlane_lane_pkg::Word ? {4{magnitudes > 32'(hexlane_float_pkg::F32Infinity)}} : {
      {2{magnitudes[31:16] > 16'(hexlane_float_pkg::F16Infinity)}},
      {2{magnitudes[15:0] > 16'(hexlane_float_pkg::F16Infinity)}}
    };
  endfunction

  // {unordered, less, equal}. Floats compare as unsigned integers do, but in reverse if either is negative.
  function automatic logic [11:0] compare(input logic [31:0] u, input logic [31:0] v,
                                          input logic [3:0] borrows);
    logic [3:0] unordered, less, equal;
    unordered = '0;
    less = borrows;
    equal = hexlane_lane_pkg::zeros(size, u ^ v);
    if (floats) begin
      unordered = nans(u) | nans(v);
      equal = (equal | hexlane_lane_pkg::zeros(size, (u | v) & ~hexlane_lane_pkg::sign_bits(size))) & ~unordered;
      less = (borrows ^ hexlane_lane_pkg::signs(size, u | v)) & ~equal;
    end
    compare = {unordered, less, equal};
  endfunction

  function automatic logic [31:0] saturated(input logic [3:0] above, input logic [31:0] sum);
    logic [31:0] limit;
    limit = format[2] ? hexlane_lane_pkg::mask(~above) ^ hexlane_lane_pkg::sign_bits(size) : {32{!subtracts}};
    saturated = hexlane_lane_pkg::choose(format[2] ? above ^ hexlane_lane_pkg::signs(size, sum) : above, limit, sum);
  endfunction

  function automatic logic [31:0] halved(input logic [3:0] above, input logic [31:0] sum);
    logic [31:0] tops;
    tops = hexlane_lane_pkg::sign_bits(size);
    halved = ((sum >> 1) & ~tops) | (hexlane_lane_pkg::mask(above) & tops);
  endfunction

  function automatic logic [31:0] odd_lanes(input logic [31:0] a);
    odd_lanes = size == hexlane_lane_pkg::Byte ? a >> 8 : a >> 16;
  endfunction

  // {predicate, high word, low word}
  function automatic logic [67:0] execute(input logic [31:0] u, input logic [31:0] v, input logic [3:0] qu,
                                          input logic [3:0] qv);
    logic [31:0] sum, low, high;
    logic [3:0] above, unordered, less, equal, greater, q;
    {above, sum} = hexlane_lane_pkg::add(
        format, kind == Magnitude ? 32'd0 : u, kind == Magnitude ? u : v, subtracts, subtracts || kind == Average);
    {unordered, less, equal} = compare(u, v, above);
    greater = ~(unordered | less | equal);
    {q, high, low} = '0;
    case (kind)
      Not: low = ~u;
      And: low = u & v;
      Or: low = u | v;
      Xor: low = u ^ v;
      Mux: low = hexlane_lane_pkg::choose(qu, u, v);
      Splat: low = size == hexlane_lane_pkg::Byte ? {4{s_i[7:0]}} : size == hexlane_lane_pkg::Half ? {2{s_i[15:0]}} : s_i;
      PredicateNot: q = ~qu;
      PredicateAnd: q = qu & qv;
      PredicateOr: q = qu | qv;
      PredicateXor: q = qu ^ qv;
      Add, Subtract: low = sum;
      AddSaturating, SubtractSaturating: low = saturated(above, sum);
      Average: low = halved(above, sum);
      Magnitude: low = hexlane_lane_pkg::choose(above, u, sum);
      Equal, FloatEqual: q = equal;
      Greater, FloatGreater: q = greater;
      Least, FloatLeast, Greatest, FloatGreatest: begin
        low = hexlane_lane_pkg::choose(kind == Least || kind == FloatLeast ? less : greater, u, v);
        low = hexlane_lane_pkg::choose(
            unordered, size == hexlane_lane_pkg::Word ? hexlane_float_pkg::F32Nan : {2{hexlane_float_pkg::F16Nan}}, low);
      end
      Narrow: low = hexlane_lane_pkg::interleave(size, hexlane_lane_pkg::saturate(format, u), hexlane_lane_pkg::saturate(format, v));
      Widen: {high, low} = hexlane_lane_pkg::widen(format, u);
      EvenLanes: low = hexlane_lane_pkg::interleave(size, u, v);
      OddLanes: low = hexlane_lane_pkg::interleave(size, odd_lanes(u), odd_lanes(v));
      Combine: {high, low} = {u, v};
      default: low = u;
    endcase
    execute = {q, high, low};
  endfunction

  always_comb begin
    d_o = '0;
    q_o = '0;
    if (valid_i) begin
      for (int i = 0; i < Bytes / 4; i++) begin
        {q_o[4*i+:4], d_o[Bytes*8+32*i+:32], d_o[32*i+:32]} =
            execute(u_i[32*i+:32], v_i[32*i+:32], qu_i[4*i+:4], qv_i[4*i+:4]);
      end
    end
  end

endmodule
