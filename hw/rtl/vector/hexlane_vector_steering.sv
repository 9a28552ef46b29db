// Decodes a legal packet, and gives each of its instructions to a unit.
module hexlane_vector_steering #(
    localparam int Slots     = hexlane_vector_pkg::Slots,
    localparam int Fields    = hexlane_vector_pkg::Fields,
    localparam int Units     = hexlane_vector_pkg::Units,
    localparam int Bits      = hexlane_vector_pkg::InstructionBits,
    localparam int Vectors   = hexlane_vector_pkg::Vectors,
    localparam int Registers = Vectors + hexlane_vector_pkg::Predicates
) (
    input  logic [      Slots*12-1:0] op_i,
    input  logic [Slots*Fields*5-1:0] fields_i,
    input  logic [      Slots*32-1:0] s_i,
    input  logic [      Slots*32-1:0] n_i,
    output logic [    Units*Bits-1:0] units_o,
    output logic [     Registers-1:0] reads_o,
    output logic [     Registers-1:0] early_reads_o,
    output logic [       Vectors-1:0] vector_writes_o
);

  logic [Bits-1:0] decoded[Slots];
  logic [Units-1:0] choices[Slots];
  logic [Registers-1:0] reads[Slots], early_reads[Slots];
  logic [Vectors-1:0] vector_writes[Slots];

  for (genvar slot = 0; slot < Slots; slot++) begin : gen_slot
    hexlane_vector_decode u_decode (
        .op_i           (op_i[slot*12+:12]),
        .fields_i       (fields_i[slot*Fields*5+:Fields*5]),
        .s_i            (s_i[slot*32+:32]),
        .n_i            (n_i[slot*32+:32]),
        .instruction_o  (decoded[slot]),
        .choices_o      (choices[slot]),
        .reads_o        (reads[slot]),
        .early_reads_o  (early_reads[slot]),
        .vector_writes_o(vector_writes[slot])
    );
  end

  logic [Units-1:0] taken, free;
  logic [Slots*Units-1:0] chosen;

  // Every pipeline has an ALU, so those instructions choose in a second pass, from what is left.
  always_comb begin
    {taken, free, chosen} = '0;
    for (int pass = 0; pass < 2; pass++) begin
      for (int slot = 0; slot < Slots; slot++) begin
        if ((choices[slot] == hexlane_vector_pkg::AnyPipeline) == (pass == 1)) begin
          free = choices[slot] & ~taken;
          chosen[slot*Units+:Units] = free & -free;
          taken = taken | free & -free;
        end
      end
    end
  end

  for (genvar unit = 0; unit < Units; unit++) begin : gen_unit
    logic [Bits-1:0] instruction;
    assign units_o[unit*Bits+:Bits] = instruction;

    always_comb begin
      instruction = '0;
      for (int slot = 0; slot < Slots; slot++) begin
        if (chosen[slot*Units+unit]) instruction = decoded[slot];
      end
    end
  end

  always_comb begin
    {reads_o, early_reads_o, vector_writes_o} = '0;
    for (int slot = 0; slot < Slots; slot++) begin
      reads_o = reads_o | reads[slot];
      early_reads_o = early_reads_o | early_reads[slot];
      vector_writes_o = vector_writes_o | vector_writes[slot];
    end
  end

endmodule
