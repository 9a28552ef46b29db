// Decodes one instruction, by the instruction table. The masks have the predicates after the vectors.
module hexlane_vector_decode #(
    localparam int Fields    = hexlane_vector_pkg::Fields,
    localparam int Units     = hexlane_vector_pkg::Units,
    localparam int Vectors   = hexlane_vector_pkg::Vectors,
    localparam int Registers = Vectors + hexlane_vector_pkg::Predicates
) (
    input  logic [                                   11:0] op_i,
    input  logic [                           Fields*5-1:0] fields_i,
    input  logic [                                   31:0] s_i,
    input  logic [                                   31:0] n_i,
    output logic [hexlane_vector_pkg::InstructionBits-1:0] instruction_o,
    output logic [                              Units-1:0] choices_o,  // The units that could execute it.
    output logic [                          Registers-1:0] reads_o,
    output logic [                          Registers-1:0] early_reads_o,
    output logic [                            Vectors-1:0] vector_writes_o
);

  logic [Fields*4-1:0] operands;
  logic [4:0] op_class;
  logic reads_early, is_store;

  assign operands = hexlane_isa_pkg::vector_operands_of(op_i);
  assign op_class = hexlane_isa_pkg::class_of(op_i);
  assign reads_early = hexlane_isa_pkg::reads_early(op_i);
  assign is_store = hexlane_isa_pkg::is_store(op_i);

  always_comb begin
    case (op_class)
      hexlane_isa_pkg::ClassVectorAlu, hexlane_isa_pkg::ClassVectorPairAlu, hexlane_isa_pkg::ClassVectorSplat:
      choices_o = hexlane_vector_pkg::AnyPipeline;
      hexlane_isa_pkg::ClassVectorMultiply, hexlane_isa_pkg::ClassVectorWideMultiply:
      choices_o = hexlane_vector_pkg::AnyMultiplier;
      hexlane_isa_pkg::ClassVectorShift: choices_o = Units'(1) << hexlane_vector_pkg::UnitShifter;
      hexlane_isa_pkg::ClassVectorPermute, hexlane_isa_pkg::ClassVectorWidePermute:
      choices_o = Units'(1) << hexlane_vector_pkg::UnitPermuter;
      hexlane_isa_pkg::ClassVectorLoad, hexlane_isa_pkg::ClassVectorStore,
      hexlane_isa_pkg::ClassVectorUnaligned:
      choices_o = Units'(1) << (is_store ? hexlane_vector_pkg::UnitAccess : hexlane_vector_pkg::UnitLoad);
      hexlane_isa_pkg::ClassVectorGather, hexlane_isa_pkg::ClassVectorScatter,
      hexlane_isa_pkg::ClassVectorExtract:
      choices_o = Units'(1) << hexlane_vector_pkg::UnitAccess;
      default: choices_o = '0;
    endcase
  end

  hexlane_vector_pkg::instruction_t instruction;
  logic is_read, is_written, is_predicate;
  logic [1:0] kind;
  logic [4:0] number;
  logic [Registers-1:0] mask;

  always_comb begin
    {reads_o, early_reads_o, vector_writes_o} = '0;
    {is_read, is_written, is_predicate, kind, number, mask} = '0;
    instruction = '0;
    if (op_i != '0) begin
      instruction.valid = 1'b1;
      instruction.op = op_i;
      instruction.op_class = op_class;
      instruction.reads_early = reads_early;
      instruction.is_store = is_store;
      instruction.s = s_i;
      instruction.n = n_i;

      // From the last field back, so that u ends as the first of its kind, and v as the second.
      for (int field = Fields - 1; field >= 0; field--) begin
        {is_written, is_read, kind} = operands[field*4+:4];
        is_predicate = kind == hexlane_isa_pkg::OperandPredicate;
        number = fields_i[field*5+:5];
        mask = Registers'({kind == hexlane_isa_pkg::OperandPair, 1'b1}) << {is_predicate, number};
        if (is_read) reads_o = reads_o | mask;
        if (is_written) begin
          vector_writes_o = mask[Vectors-1:0];
          instruction.d = number;
          instruction.d_kind = kind;
          instruction.reads_d = is_read;
        end else if (is_read) begin
          if (reads_early) early_reads_o = early_reads_o | mask;
          if (is_predicate) begin
            instruction.qv = instruction.qu;
            instruction.qu = number[1:0];
          end else begin
            instruction.v = instruction.u;
            instruction.u = number;
          end
        end
      end
    end
  end

  assign instruction_o = instruction;

endmodule
