// One of the four pipelines: an ALU, beside a multiplier, the shifter or the permuter. Its operands stay in
// the register file's latches for a whole issue interval, at the end of which the result goes on its buses.
module hexlane_vector_pipeline #(
    parameter  int Bytes = 32,
    parameter  int Unit  = hexlane_vector_pkg::UnitMultiplier0,
    localparam int Width = Bytes * 8
) (
    input  logic                                           clk_i,
    input  logic                                           issue_i,
    input  logic [hexlane_vector_pkg::InstructionBits-1:0] instruction_i,
    // What to latch: u, v and the two halves of x; qu and qv.
    output logic [                                    3:0] latch_o,
    output logic [                                    3:0] latch_early_o,
    output logic [                                4*5-1:0] latch_number_o,
    output logic [                                2*2-1:0] latch_predicate_o,
    input  logic [                            4*Width-1:0] vectors_i,
    input  logic [                            2*Bytes-1:0] predicates_i,
    input  logic                                           finish_i,
    output logic [                                    1:0] result_valid_o,
    output logic [                                2*6-1:0] result_register_o,
    output logic [                            2*Width-1:0] result_o
);

  hexlane_vector_pkg::instruction_t instruction;
  logic starts, unused_fields;
  assign instruction = instruction_i;
  assign starts = issue_i && instruction.valid;
  assign unused_fields = ^{instruction.is_store, instruction.n};

  assign latch_o = {4{starts}} & {
    instruction.reads_d && instruction.d_kind == hexlane_isa_pkg::OperandPair, instruction.reads_d, 2'b11
  };
  assign latch_early_o = {2'b00, {2{instruction.reads_early}}};
  assign latch_number_o = {instruction.d | 5'd1, instruction.d, instruction.v, instruction.u};
  assign latch_predicate_o = {instruction.qv, instruction.qu};

  logic valid_q, uses_alu_q;
  logic [11:0] op_q;
  logic [31:0] s_q;
  logic [1:0] d_kind_q;
  logic [4:0] d_q;

  always_ff @(posedge clk_i) begin
    if (issue_i) valid_q <= instruction.valid;
    if (starts) begin
      uses_alu_q <= instruction.op_class == hexlane_isa_pkg::ClassVectorAlu ||
          instruction.op_class == hexlane_isa_pkg::ClassVectorPairAlu ||
          instruction.op_class == hexlane_isa_pkg::ClassVectorSplat;
      op_q <= instruction.op;
      s_q <= instruction.s;
      d_kind_q <= instruction.d_kind;
      d_q <= instruction.d;
    end
  end

  logic finishes, writes_predicate;
  logic [Width-1:0] u, v;
  logic [2*Width-1:0] alu_d, unit_d;
  logic [Bytes-1:0] alu_q, unit_q;
  assign finishes = finish_i && valid_q;
  assign writes_predicate = d_kind_q == hexlane_isa_pkg::OperandPredicate;
  assign u = vectors_i[0+:Width];
  assign v = vectors_i[Width+:Width];

  hexlane_vector_alu #(
      .Bytes(Bytes)
  ) u_alu (
      .valid_i(finishes && uses_alu_q),
      .op_i   (op_q),
      .u_i    (u),
      .v_i    (v),
      .qu_i   (predicates_i[0+:Bytes]),
      .qv_i   (predicates_i[Bytes+:Bytes]),
      .s_i    (s_q),
      .d_o    (alu_d),
      .q_o    (alu_q)
  );

  if (Unit == hexlane_vector_pkg::UnitShifter) begin : gen_shifter
    logic unused_x;
    assign unused_x = ^vectors_i[2*Width+:2*Width];
    assign unit_q   = '0;

    hexlane_vector_shifter #(
        .Bytes(Bytes)
    ) u_shifter (
        .valid_i(finishes && !uses_alu_q),
        .op_i   (op_q),
        .u_i    (u),
        .v_i    (v),
        .s_i    (s_q),
        .d_o    (unit_d)
    );
  end else if (Unit == hexlane_vector_pkg::UnitPermuter) begin : gen_permuter
    logic unused_x;
    assign unused_x = ^vectors_i[3*Width+:Width];

    hexlane_vector_permuter #(
        .Bytes(Bytes)
    ) u_permuter (
        .valid_i(finishes && !uses_alu_q),
        .op_i   (op_q),
        .u_i    (u),
        .v_i    (v),
        .x_i    (vectors_i[2*Width+:Width]),
        .s_i    (s_q),
        .d_o    (unit_d),
        .q_o    (unit_q)
    );
  end else begin : gen_multiplier
    assign unit_q = '0;

    hexlane_vector_multiplier #(
        .Bytes(Bytes)
    ) u_multiplier (
        .valid_i(finishes && !uses_alu_q),
        .op_i   (op_q),
        .u_i    (u),
        .v_i    (v),
        .x_i    (vectors_i[2*Width+:2*Width]),
        .s_i    (s_q),
        .d_o    (unit_d)
    );
  end

  assign result_valid_o = {finishes && d_kind_q == hexlane_isa_pkg::OperandPair, finishes};
  assign result_register_o = {1'b0, d_q | 5'd1, writes_predicate, d_q};

  always_comb begin
    if (uses_alu_q) result_o = alu_d;
    else result_o = unit_d;
    if (writes_predicate) result_o[Bytes-1:0] = uses_alu_q ? alu_q : unit_q;
  end

endmodule
