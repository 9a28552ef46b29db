// The instructions of the permute and wide permute classes: a byte shifter, fixed wiring that packs and
// interleaves lanes, a network of log2(Bytes) exchange stages, and a 32-entry table lookup.
// Combinational. The outputs are zero without `valid_i`; the high half of `d_o` means nothing unless it is a pair.
module hexlane_vector_permuter #(
    parameter int Bytes = 32
) (
    input  logic                 valid_i,
    input  logic [         11:0] op_i,
    input  logic [  Bytes*8-1:0] u_i,
    input  logic [  Bytes*8-1:0] v_i,
    input  logic [  Bytes*8-1:0] x_i,
    input  logic [         31:0] s_i,
    output logic [2*Bytes*8-1:0] d_o,
    output logic [    Bytes-1:0] q_o
);

  localparam int Bits = Bytes * 8;
  localparam int Stages = $clog2(Bytes);

  typedef enum logic [3:0] {
    Align, LeftAlign, Rotate,
    PackEven, PackOdd, Deal, Shuffle, Unpack,
    DeltaFalling, DeltaRising, TransposeFalling, TransposeRising,
    LookUp, LookUpOr, SetFirst
  } kind_e;

  logic [Stages-1:0] offset;
  logic [6:0] control;
  logic [3:0] kind;
  logic [2:0] format;
  logic bytewise, rising, transposes, unused_scalar;

  always_comb begin
    case (op_i)
      hexlane_isa_pkg::OpValign: control = {Align, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVlalign: control = {LeftAlign, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVror: control = {Rotate, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVpackeB: control = {PackEven, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVpackeH: control = {PackEven, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVpackoB: control = {PackOdd, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVpackoH: control = {PackOdd, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVdealB: control = {Deal, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVdealH: control = {Deal, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVshuffB: control = {Shuffle, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVshuffH: control = {Shuffle, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVunpackUb: control = {Unpack, hexlane_lane_pkg::Ub};
      hexlane_isa_pkg::OpVunpackB: control = {Unpack, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVunpackUh: control = {Unpack, hexlane_lane_pkg::Uh};
      hexlane_isa_pkg::OpVunpackH: control = {Unpack, hexlane_lane_pkg::H};
      hexlane_isa_pkg::OpVdelta: control = {DeltaFalling, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVrdelta: control = {DeltaRising, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVdeal: control = {TransposeFalling, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVshuff: control = {TransposeRising, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVlut32: control = {LookUp, hexlane_lane_pkg::B};
      hexlane_isa_pkg::OpVlut32Or: control = {LookUpOr, hexlane_lane_pkg::B};
      default: control = {SetFirst, hexlane_lane_pkg::B};  // qset
    endcase
  end

  assign {kind, format} = control;
  assign bytewise = format[1:0] == hexlane_lane_pkg::Byte;
  assign rising = kind == DeltaRising || kind == TransposeRising;
  assign transposes = kind == TransposeFalling || kind == TransposeRising;
  assign offset = s_i[Stages-1:0];
  assign unused_scalar = ^s_i[31:Stages];

  function automatic logic [Bits-1:0] window(input logic [Bits-1:0] high, input logic [Bits-1:0] low);
    logic [Stages:0] first;
    first  = kind == LeftAlign ? {1'b1, {Stages{1'b0}}} - {1'b0, offset} : {1'b0, offset};
    window = Bits'({high, low} >> {first, 3'b0});
  endfunction

  function automatic logic [Bits/2-1:0] alternate_lanes(input logic [Bits-1:0] a, input logic odd);
    logic [31:0] word;
    for (int i = 0; i < Bytes / 4; i++) begin
      word = a[32*i+:32];
      alternate_lanes[16*i+:16] = bytewise ? (odd ? {word[31:24], word[15:8]} : {word[23:16], word[7:0]}) :
          odd ? word[31:16] : word[15:0];
    end
  endfunction

  // Each lane of `a` is followed by its extension, or for a shuffle by the lane half a vector further on.
  function automatic logic [2*Bits-1:0] interleaved(input logic [Bits-1:0] a);
    logic [15:0] even, odd;
    for (int i = 0; i < Bytes / 2; i++) begin
      even = a[16*i+:16];
      odd = kind == Shuffle ? a[16*(i|(Bytes/4))+:16] :
          {{8{format[2] && even[15]}}, {8{format[2] && (bytewise ? even[7] : even[15])}}};
      interleaved[32*i+:32] = bytewise ? {odd[15:8], even[15:8], odd[7:0], even[7:0]} : {odd, even};
    end
  endfunction

  // One stage, in which a byte may take the one 2^level places away. A delta network does so within the low
  // vector, as v says. A transposition takes it from the other vector of the pair.
  function automatic logic [2*Bits-1:0] exchanged(input logic [2*Bits-1:0] pair, input int level);
    logic [7:0] low_partner, high_partner;
    logic upper, swaps;
    swaps = transposes && s_i[level];
    for (int i = 0; i < Bytes; i++) begin
      upper = (i & (1 << level)) != 0;
      low_partner = pair[8*(i^(1<<level))+:8];
      high_partner = pair[Bits+8*(i^(1<<level))+:8];
      exchanged[8*i+:8] = swaps && upper ? high_partner :
          !transposes && v_i[8*i+level] ? low_partner : pair[8*i+:8];
      exchanged[Bits+8*i+:8] = swaps && !upper ? low_partner : pair[Bits+8*i+:8];
    end
  endfunction

  // The stages rise and then fall, and an instruction uses one of the two runs.
  function automatic logic [2*Bits-1:0] routed(input logic [2*Bits-1:0] pair);
    routed = pair;
    for (int stage = 0; stage < 2 * Stages; stage++) begin
      if (rising == (stage < Stages)) routed = exchanged(routed, stage < Stages ? stage : 2 * Stages - 1 - stage);
    end
  endfunction

  // Entry e is in byte e of a 32-byte vector. A longer one has its two halves interleaved.
  function automatic logic [Bits-1:0] looked_up(input logic [2:0] segment);
    logic [Bits-1:0] in_order;
    logic [255:0] entries;
    logic [7:0] index;
    for (int e = 0; e < Bytes; e++) begin
      in_order[8*e+:8] = v_i[8*(Bytes == 32 ? e : 2*e%Bytes+2*e/Bytes)+:8];
    end
    entries = 256'(in_order >> {segment & 3'(Bytes / 32 - 1), 8'b0});
    for (int i = 0; i < Bytes; i++) begin
      index = u_i[8*i+:8];
      looked_up[8*i+:8] = index[7:5] == segment ? entries[{index[4:0], 3'b0}+:8] : 8'd0;
    end
  endfunction

  always_comb begin
    d_o = '0;
    q_o = '0;
    if (valid_i) begin
      case (kind)
        Align, LeftAlign, Rotate: d_o[Bits-1:0] = window(u_i, kind == Rotate ? u_i : v_i);
        PackEven, PackOdd, Deal: begin
          d_o[Bits/2-1:0] = alternate_lanes(kind == Deal ? u_i : v_i, kind == PackOdd);
          d_o[Bits-1:Bits/2] = alternate_lanes(u_i, kind != PackEven);
        end
        Shuffle, Unpack: d_o = interleaved(u_i);
        LookUp, LookUpOr: d_o[Bits-1:0] = looked_up(s_i[2:0]) | (kind == LookUpOr ? x_i : '0);
        SetFirst: q_o = ~({Bytes{1'b1}} << offset);
        default: d_o = routed({u_i, transposes ? v_i : u_i});
      endcase
    end
  end

endmodule
