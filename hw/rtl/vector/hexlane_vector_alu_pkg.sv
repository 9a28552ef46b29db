// What the vector ALU does to one word. It has one adder, which also compares.
package hexlane_vector_alu_pkg;

  // Without a declaration that survives optimisation, Verilator 5.006 drops a package's coverage points.
  typedef logic keeps_coverage_t  /*verilator public*/;

  localparam int ControlBits = 8;

  // The kinds of operation. Yosys cannot find an enumeration's names from a package's functions.
  localparam logic [4:0] Move = 5'd0;
  localparam logic [4:0] Not = 5'd1;
  localparam logic [4:0] And = 5'd2;
  localparam logic [4:0] Or = 5'd3;
  localparam logic [4:0] Xor = 5'd4;
  localparam logic [4:0] Mux = 5'd5;
  localparam logic [4:0] Splat = 5'd6;
  localparam logic [4:0] PredicateNot = 5'd7;
  localparam logic [4:0] PredicateAnd = 5'd8;
  localparam logic [4:0] PredicateOr = 5'd9;
  localparam logic [4:0] PredicateXor = 5'd10;
  localparam logic [4:0] Add = 5'd11;
  localparam logic [4:0] AddSaturating = 5'd12;
  localparam logic [4:0] Subtract = 5'd13;
  localparam logic [4:0] SubtractSaturating = 5'd14;
  localparam logic [4:0] Average = 5'd15;
  localparam logic [4:0] Magnitude = 5'd16;
  localparam logic [4:0] Equal = 5'd17;
  localparam logic [4:0] Greater = 5'd18;
  localparam logic [4:0] Least = 5'd19;
  localparam logic [4:0] Greatest = 5'd20;
  localparam logic [4:0] FloatEqual = 5'd21;
  localparam logic [4:0] FloatGreater = 5'd22;
  localparam logic [4:0] FloatLeast = 5'd23;
  localparam logic [4:0] FloatGreatest = 5'd24;
  localparam logic [4:0] Narrow = 5'd25;
  localparam logic [4:0] Widen = 5'd26;
  localparam logic [4:0] EvenLanes = 5'd27;
  localparam logic [4:0] OddLanes = 5'd28;
  localparam logic [4:0] Combine = 5'd29;

  // {kind, lane format}
  function automatic logic [ControlBits-1:0] decode(input logic [11:0] op);
    case (op)
      hexlane_isa_pkg::OpVnot: decode = {Not, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVand: decode = {And, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVor: decode = {Or, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVxor: decode = {Xor, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpQnot: decode = {PredicateNot, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpQand: decode = {PredicateAnd, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpQor: decode = {PredicateOr, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpQxor: decode = {PredicateXor, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVmux: decode = {Mux, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcmpEqB: decode = {Equal, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVcmpEqH: decode = {Equal, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcmpEqW: decode = {Equal, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcmpGtB: decode = {Greater, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVcmpGtUb: decode = {Greater, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVcmpGtH: decode = {Greater, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcmpGtUh: decode = {Greater, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVcmpGtW: decode = {Greater, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVcmpGtUw: decode = {Greater, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVsplatB: decode = {Splat, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVsplatH: decode = {Splat, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsplatW: decode = {Splat, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVaddB: decode = {Add, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVaddH: decode = {Add, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVaddW: decode = {Add, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVaddBSat: decode = {AddSaturating, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVaddUbSat: decode = {AddSaturating, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVaddHSat: decode = {AddSaturating, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVaddUhSat: decode = {AddSaturating, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVaddWSat: decode = {AddSaturating, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVsubB: decode = {Subtract, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVsubH: decode = {Subtract, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsubW: decode = {Subtract, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVsubBSat: decode = {SubtractSaturating, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVsubUbSat: decode = {SubtractSaturating, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVsubHSat: decode = {SubtractSaturating, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsubUhSat: decode = {SubtractSaturating, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVsubWSat: decode = {SubtractSaturating, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVavgUbRnd: decode = {Average, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVavgUhRnd: decode = {Average, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVminB: decode = {Least, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVminUb: decode = {Least, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVminH: decode = {Least, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVminUh: decode = {Least, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVminW: decode = {Least, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVmaxB: decode = {Greatest, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVmaxUb: decode = {Greatest, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVmaxH: decode = {Greatest, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVmaxUh: decode = {Greatest, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVmaxW: decode = {Greatest, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVabsB: decode = {Magnitude, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVabsH: decode = {Magnitude, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVabsW: decode = {Magnitude, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVsatH: decode = {Narrow, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVsatUb: decode = {Narrow, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVzxtUb: decode = {Widen, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVzxtUh: decode = {Widen, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVsxtB: decode = {Widen, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVsxtH: decode = {Widen, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVshuffeB: decode = {EvenLanes, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVshuffeH: decode = {EvenLanes, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVshuffoB: decode = {OddLanes, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVshuffoH: decode = {OddLanes, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVcombine: decode = {Combine, hexlane_lane_pkg::W};
      hexlane_isa_pkg::OpVminSf: decode = {FloatLeast, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVmaxSf: decode = {FloatGreatest, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVcmpEqSf: decode = {FloatEqual, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVcmpGtSf: decode = {FloatGreater, hexlane_lane_pkg::Uw};
      hexlane_isa_pkg::OpVminHf: decode = {FloatLeast, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVmaxHf: decode = {FloatGreatest, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVcmpEqHf: decode = {FloatEqual, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVcmpGtHf: decode = {FloatGreater, hexlane_lane_pkg::Uh};
      default: decode = {Move, hexlane_lane_pkg::W};
    endcase
  endfunction

  function automatic logic [31:0] repeated(input logic [1:0] size, input logic [31:0] s);
    repeated = size == hexlane_lane_pkg::Byte ? {4{s[7:0]}} :
        size == hexlane_lane_pkg::Half ? {2{s[15:0]}} : s;
  endfunction

  function automatic logic [31:0] canonical_nans(input logic [1:0] size);
    canonical_nans = size == hexlane_lane_pkg::Word ? hexlane_float_pkg::F32Nan :
        {2{hexlane_float_pkg::F16Nan}};
  endfunction

  function automatic logic [3:0] nans(input logic [1:0] size, input logic [31:0] a);
    logic [31:0] magnitudes;
    magnitudes = a & ~hexlane_lane_pkg::sign_bits(size);
    nans = size == hexlane_lane_pkg::Word ? {4{magnitudes > 32'(hexlane_float_pkg::F32Infinity)}} : {
      {2{magnitudes[31:16] > 16'(hexlane_float_pkg::F16Infinity)}},
      {2{magnitudes[15:0] > 16'(hexlane_float_pkg::F16Infinity)}}
    };
  endfunction

  // {unordered, less, equal}. Floats compare as unsigned integers do, but in reverse if either is negative.
  function automatic logic [11:0] compare(input logic floats, input logic [1:0] size, input logic [31:0] u,
                                          input logic [31:0] v, input logic [3:0] borrows);
    logic [3:0] unordered, less, equal;
    unordered = '0;
    less = borrows;
    equal = hexlane_lane_pkg::zeros(size, u ^ v);
    if (floats) begin
      unordered = nans(size, u) | nans(size, v);
      equal |= hexlane_lane_pkg::zeros(size, (u | v) & ~hexlane_lane_pkg::sign_bits(size));
      equal &= ~unordered;
      less = (borrows ^ hexlane_lane_pkg::signs(size, u | v)) & ~equal;
    end
    compare = {unordered, less, equal};
  endfunction

  function automatic logic [31:0] saturated(input logic [2:0] format, input logic subtracts,
                                            input logic [3:0] above, input logic [31:0] sum);
    logic [31:0] limit;
    logic [3:0] overflows;
    limit = hexlane_lane_pkg::mask(~above) ^ hexlane_lane_pkg::sign_bits(format[1:0]);
    overflows = format[2] ? above ^ hexlane_lane_pkg::signs(format[1:0], sum) : above;
    saturated = hexlane_lane_pkg::choose(overflows, format[2] ? limit : {32{!subtracts}}, sum);
  endfunction

  function automatic logic [31:0] halved(input logic [1:0] size, input logic [3:0] above,
                                         input logic [31:0] sum);
    logic [31:0] tops;
    tops   = hexlane_lane_pkg::sign_bits(size);
    halved = ((sum >> 1) & ~tops) | (hexlane_lane_pkg::mask(above) & tops);
  endfunction

  // What becomes the even lanes of a word before two words are interleaved.
  function automatic logic [31:0] kept_lanes(input logic [4:0] kind, input logic [2:0] format,
                                             input logic [31:0] a);
    kept_lanes = kind == Narrow ? hexlane_lane_pkg::saturate(format, a) :
        kind == EvenLanes ? a : format[1:0] == hexlane_lane_pkg::Byte ? a >> 8 : a >> 16;
  endfunction

  // {high word, low word}. A predicate is the lowest four bits.
  function automatic logic [63:0] execute(input logic [ControlBits-1:0] control, input logic [31:0] u,
                                          input logic [31:0] v, input logic [3:0] qu, input logic [3:0] qv,
                                          input logic [31:0] s);
    /*verilator no_inline_task*/
    logic [31:0] sum, low, high;
    logic [4:0] kind;
    logic [3:0] above, unordered, less, equal, greater;
    logic [2:0] format;
    logic [1:0] size;
    logic subtracts, floats;
    {kind, format} = control;
    size = format[1:0];
    subtracts = kind != Add && kind != AddSaturating && kind != Average;
    floats = kind == FloatEqual || kind == FloatGreater || kind == FloatLeast || kind == FloatGreatest;
    {above, sum} = hexlane_lane_pkg::add(format, kind == Magnitude ? 32'd0 : u, kind == Magnitude ? u : v,
                                         subtracts, subtracts || kind == Average);
    {unordered, less, equal} = compare(floats, size, u, v, above);
    greater = ~(unordered | less | equal);
    high = '0;
    case (kind)
      Not: low = ~u;
      And: low = u & v;
      Or: low = u | v;
      Xor: low = u ^ v;
      Mux: low = hexlane_lane_pkg::choose(qu, u, v);
      Splat: low = repeated(size, s);
      PredicateNot: low = {28'b0, ~qu};
      PredicateAnd: low = {28'b0, qu & qv};
      PredicateOr: low = {28'b0, qu | qv};
      PredicateXor: low = {28'b0, qu ^ qv};
      Add, Subtract: low = sum;
      AddSaturating, SubtractSaturating: low = saturated(format, subtracts, above, sum);
      Average: low = halved(size, above, sum);
      Magnitude: low = hexlane_lane_pkg::choose(above, u, sum);
      Equal, FloatEqual: low = {28'b0, equal};
      Greater, FloatGreater: low = {28'b0, greater};
      Least, FloatLeast, Greatest, FloatGreatest: begin
        low = hexlane_lane_pkg::choose(kind == Least || kind == FloatLeast ? less : greater, u, v);
        low = hexlane_lane_pkg::choose(unordered, canonical_nans(size), low);
      end
      Narrow, EvenLanes, OddLanes: begin
        low = hexlane_lane_pkg::interleave(size, kept_lanes(kind, format, u), kept_lanes(kind, format, v));
      end
      Widen: {high, low} = hexlane_lane_pkg::widen(format, u);
      Combine: {high, low} = {u, v};
      default: low = u;
    endcase
    execute = {high, low};
  endfunction

endpackage
