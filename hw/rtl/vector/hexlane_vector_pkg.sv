// What the parts of a vector context share.
package hexlane_vector_pkg;

  parameter int Slots = 4;
  parameter int Fields = 4;
  parameter int Vectors = 32;
  parameter int Predicates = 4;
  parameter int PacketBits = 16;  // Packets are numbered as they are taken.

  // Where an instruction is steered. The first four are the pipelines.
  parameter int Pipelines = 4;
  parameter int UnitMultiplier0 = 0;
  parameter int UnitMultiplier1 = 1;
  parameter int UnitShifter = 2;
  parameter int UnitPermuter = 3;
  parameter int UnitLoad = 4;
  parameter int UnitAccess = 5;  // A store, a gather, a scatter or an extract: no packet has two.
  parameter int Units = 6;
  parameter logic [Units-1:0] AnyPipeline = (1 << Pipelines) - 1;
  parameter logic [Units-1:0] AnyMultiplier = 1 << UnitMultiplier0 | 1 << UnitMultiplier1;

  // The result buses: two for each pipeline, then these.
  parameter int BusLoad = 2 * Pipelines;
  parameter int BusGather = BusLoad + 1;
  parameter int Buses = BusGather + 1;

  // Why a packet is not taken.
  parameter logic [1:0] StallOperand = 2'd0;
  parameter logic [1:0] StallBanks = 2'd1;
  parameter logic [1:0] StallIndices = 2'd2;

  typedef struct packed {
    logic        valid;
    logic [11:0] op;
    logic [4:0]  op_class;
    logic        reads_early;
    logic        is_store;
    logic [1:0]  d_kind;
    logic        reads_d;
    logic [4:0]  d;
    logic [4:0]  u;
    logic [4:0]  v;
    logic [1:0]  qu;
    logic [1:0]  qv;
    logic [31:0] s;
    logic [31:0] n;
  } instruction_t;
  parameter int InstructionBits = 106;

endpackage
