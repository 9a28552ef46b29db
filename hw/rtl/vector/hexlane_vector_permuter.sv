// The instructions of the permute and wide permute classes: a byte shifter, fixed wiring that packs and
// interleaves lanes, two exchange networks, and a 32-entry table lookup.
// Combinational. The outputs are zero without `valid_i`; the high half of `d_o` means nothing unless the
// result is a pair.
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

  logic [2*Bits-1:0] pair, risen, fallen, interleaved;
  logic [Bits-1:0] alternate, table_in_order, found;
  logic [255:0] segment;
  logic [Stages:0] first_byte;
  logic [Stages-1:0] offset;
  logic [6:0] control;
  logic [3:0] kind;
  logic [2:0] format;
  logic bytewise, transposes, packs, looks_up, unused_scalar;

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
  assign transposes = kind == TransposeFalling || kind == TransposeRising;
  assign packs = kind == PackEven || kind == PackOdd;
  assign looks_up = kind == LookUp || kind == LookUpOr;
  assign offset = s_i[Stages-1:0];
  assign first_byte = kind == LeftAlign ? {1'b1, {Stages{1'b0}}} - {1'b0, offset} : {1'b0, offset};
  assign pair = {u_i, transposes || kind == Align || kind == LeftAlign || packs ? v_i : u_i};
  assign unused_scalar = ^s_i[31:Stages];

  hexlane_vector_network #(
      .Bytes (Bytes),
      .Rising(1'b1)
  ) u_rising (
      .valid_i     (valid_i && (kind == DeltaRising || kind == TransposeRising)),
      .transposes_i(transposes),
      .levels_i    (offset),
      .control_i   (v_i),
      .pair_i      (pair),
      .pair_o      (risen)
  );

  hexlane_vector_network #(
      .Bytes (Bytes),
      .Rising(1'b0)
  ) u_falling (
      .valid_i     (valid_i && (kind == DeltaFalling || kind == TransposeFalling)),
      .transposes_i(transposes),
      .levels_i    (offset),
      .control_i   (v_i),
      .pair_i      (pair),
      .pair_o      (fallen)
  );

  function automatic logic [15:0] alternate_lanes(input logic odd, input logic [31:0] word);
    alternate_lanes = bytewise ? (odd ? {word[31:24], word[15:8]} : {word[23:16], word[7:0]}) :
        odd ? word[31:16] : word[15:0];
  endfunction

  // Each lane is followed by its extension, or in a shuffle by the lane half a vector further on.
  function automatic logic [31:0] interleave(input logic [15:0] even, input logic [15:0] further);
    logic [15:0] extension, odd;
    extension = format[2] ? {{8{even[15]}}, {8{bytewise ? even[7] : even[15]}}} : 16'd0;
    odd = kind == Shuffle ? further : extension;
    interleave = bytewise ? {odd[15:8], even[15:8], odd[7:0], even[7:0]} : {odd, even};
  endfunction

  // A deal packs the even lanes of u and then the odd ones.
  always_comb begin
    alternate = '0;
    if (valid_i && (packs || kind == Deal)) begin
      for (int i = 0; i < Bytes / 2; i++) begin
        alternate[16*i+:16] =
            alternate_lanes(kind == Deal ? i >= Bytes / 4 : kind == PackOdd, pair[32*i+:32]);
      end
    end
  end

  always_comb begin
    interleaved = '0;
    if (valid_i && (kind == Shuffle || kind == Unpack)) begin
      for (int i = 0; i < Bytes / 2; i++) begin
        interleaved[32*i+:32] = interleave(u_i[16*i+:16], u_i[16*(i|(Bytes/4))+:16]);
      end
    end
  end

  // Entry e of a table is in byte e of a 32-byte vector. A longer vector has its two halves interleaved.
  always_comb begin
    table_in_order = '0;
    segment = '0;
    found = '0;
    if (valid_i && looks_up) begin
      for (int e = 0; e < Bytes; e++) table_in_order[8*e+:8] = v_i[8*(Bytes==32?e : 2*e%Bytes+2*e/Bytes)+:8];
      segment = 256'(table_in_order >> {s_i[2:0] & 3'(Bytes / 32 - 1), 8'b0});
      for (int i = 0; i < Bytes; i++) begin
        found[8*i+:8] = u_i[8*i+5+:3] == s_i[2:0] ? segment[{u_i[8*i+:5], 3'b0}+:8] : 8'd0;
      end
    end
  end

  always_comb begin
    d_o = '0;
    q_o = '0;
    if (valid_i) begin
      case (kind)
        Align, LeftAlign, Rotate: d_o = pair >> {first_byte, 3'b0};
        PackEven, PackOdd, Deal: d_o[Bits-1:0] = alternate;
        Shuffle, Unpack: d_o = interleaved;
        DeltaFalling, TransposeFalling: d_o = fallen;
        DeltaRising, TransposeRising: d_o = risen;
        LookUp: d_o[Bits-1:0] = found;
        LookUpOr: d_o[Bits-1:0] = found | x_i;
        default: q_o = ~({Bytes{1'b1}} << offset);
      endcase
    end
  end

endmodule
