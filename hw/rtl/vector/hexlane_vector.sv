// One vector context. docs/rtl-vector.md has its protocol and its pipeline.
module hexlane_vector #(
    parameter  int Bytes          = hexlane_machine_pkg::VectorBytes,
    parameter  int Interval       = hexlane_machine_pkg::VectorIssueInterval,
    parameter  int EarlyDistance  = hexlane_machine_pkg::VectorEarlyDistance,
    parameter  int LoadExtra      = hexlane_machine_pkg::VectorLoadExtraCycles,
    parameter  int ExtractLatency = hexlane_machine_pkg::VectorExtractLatency,
    parameter  int GatherCycles   = hexlane_machine_pkg::VectorGatherCycles,
    parameter  int GatherLatency  = hexlane_machine_pkg::VectorGatherLatency,
    parameter  int Ports          = hexlane_machine_pkg::VectorPorts,
    parameter  int Banks          = hexlane_machine_pkg::TcmBanks,
    parameter  int LineBytes      = hexlane_machine_pkg::TcmBankBytes,
    parameter  int TcmLatency     = hexlane_machine_pkg::TcmLatency,
    localparam int Width          = Bytes * 8,
    localparam int Slots          = hexlane_vector_pkg::Slots,
    localparam int Fields         = hexlane_vector_pkg::Fields,
    localparam int Buses          = hexlane_vector_pkg::Buses,
    localparam int PacketBits     = hexlane_vector_pkg::PacketBits
) (
    input  logic                         clk_i,
    input  logic                         rst_ni,
    input  logic                         preset_valid_i,
    input  logic [                  5:0] preset_register_i,
    input  logic [            Width-1:0] preset_data_i,
    input  logic                         packet_valid_i,
    output logic                         packet_ready_o,
    input  logic [         Slots*12-1:0] packet_op_i,
    input  logic [   Slots*Fields*5-1:0] packet_fields_i,
    input  logic [         Slots*32-1:0] packet_s_i,
    input  logic [         Slots*32-1:0] packet_n_i,
    output logic [                  1:0] stall_o,
    output logic                         accessing_o,
    output logic                         idle_o,
    output logic [            Buses-1:0] retire_valid_o,
    output logic [ Buses*PacketBits-1:0] retire_packet_o,
    output logic [          Buses*6-1:0] retire_register_o,
    output logic [      Buses*Width-1:0] retire_data_o,
    output logic                         extract_valid_o,
    output logic [                 31:0] extract_data_o,
    output logic [            Ports-1:0] tcm_req_o,
    output logic [            Ports-1:0] tcm_we_o,
    output logic [         Ports*32-1:0] tcm_line_o,
    output logic [  Ports*LineBytes-1:0] tcm_be_o,
    output logic [Ports*LineBytes*8-1:0] tcm_wdata_o,
    input  logic [            Ports-1:0] tcm_gnt_i,
    input  logic [            Ports-1:0] tcm_rvalid_i,
    input  logic [Ports*LineBytes*8-1:0] tcm_rdata_i
);

  localparam int Vectors = hexlane_vector_pkg::Vectors;
  localparam int Predicates = hexlane_vector_pkg::Predicates;
  localparam int Pipelines = hexlane_vector_pkg::Pipelines;
  localparam int Bits = hexlane_vector_pkg::InstructionBits;
  localparam int BusLoad = hexlane_vector_pkg::BusLoad;
  localparam bit EarlyReadsBypass = EarlyDistance == 1;
  localparam int WriteBackStages = EarlyReadsBypass ? 1 : (EarlyDistance - 1) * Interval;

  // Issue

  logic [hexlane_vector_pkg::Units*Bits-1:0] units;
  logic [Vectors+Predicates-1:0] reads, early_reads, in_stages;
  logic [Vectors-1:0] vector_writes;

  hexlane_vector_steering u_steering (
      .op_i           (packet_op_i),
      .fields_i       (packet_fields_i),
      .s_i            (packet_s_i),
      .n_i            (packet_n_i),
      .units_o        (units),
      .reads_o        (reads),
      .early_reads_o  (early_reads),
      .vector_writes_o(vector_writes)
  );

  logic hazard, starts, issues, memory_done, memory_idle, indexing;
  logic [Interval-1:0] executing_q;  // One bit for each cycle that the pipelines have to work on a packet.
  logic [PacketBits-1:0] packet_q, executing_packet_q;

  // The operand latches are free in the last of those cycles.
  assign starts = packet_valid_i && !hazard && executing_q << 1 == Interval'(0);
  assign issues = starts && memory_done;
  assign packet_ready_o = issues;
  assign stall_o = !starts ? hexlane_vector_pkg::StallOperand :
      indexing ? hexlane_vector_pkg::StallIndices : hexlane_vector_pkg::StallBanks;
  assign accessing_o = 1'b0;  // A packet is taken with its last grant.
  assign idle_o = executing_q == '0 && in_stages == '0 && memory_idle;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      executing_q <= '0;
      packet_q <= '0;
    end else begin
      executing_q <= Interval'({executing_q, issues});
      packet_q <= packet_q + PacketBits'(issues);
    end
    if (issues) executing_packet_q <= packet_q;
  end

  logic fetches;
  logic [4:0] fetched_number;
  logic [1:0] arrives, keeps;
  logic [2*PacketBits-1:0] arriving_packet;
  logic [2*5-1:0] arriving_number;

  hexlane_vector_scoreboard #(
      .EarlyReadsBypass(EarlyReadsBypass)
  ) u_scoreboard (
      .clk_i,
      .rst_ni,
      .reads_i          (reads),
      .early_reads_i    (early_reads),
      .in_stages_i      (in_stages),
      .hazard_o         (hazard),
      .issue_i          (issues),
      .packet_i         (packet_q),
      .writes_i         (vector_writes),
      .fetches_i        (fetches),
      .fetched_number_i (fetched_number),
      .arrives_i        (arrives),
      .arriving_packet_i(arriving_packet),
      .arriving_number_i(arriving_number),
      .keeps_o          (keeps)
  );

  // Execution

  logic [4*Pipelines-1:0] latch, latch_early;
  logic [4*Pipelines*5-1:0] latch_number;
  logic [4*Pipelines*Width-1:0] latched_vectors;
  logic [2*Pipelines-1:0] latch_predicate;
  logic [2*Pipelines*2-1:0] latch_predicate_number;
  logic [2*Pipelines*Bytes-1:0] latched_predicates;
  logic [Buses-1:0] vector_write;
  logic [Buses*5-1:0] vector_write_number;
  logic [Pipelines-1:0] predicate_write;
  logic [Pipelines*2-1:0] predicate_write_number;
  logic [Pipelines*Bytes-1:0] predicate_write_data;

  for (genvar unit = 0; unit < Pipelines; unit++) begin : gen_pipeline
    logic [1:0] valid;
    logic [5:0] low, high;
    logic [2*Width-1:0] result;

    hexlane_vector_pipeline #(
        .Bytes(Bytes),
        .Unit (unit)
    ) u_pipeline (
        .clk_i,
        .issue_i          (issues),
        .instruction_i    (units[unit*Bits+:Bits]),
        .latch_o          (latch[4*unit+:4]),
        .latch_early_o    (latch_early[4*unit+:4]),
        .latch_number_o   (latch_number[4*unit*5+:4*5]),
        .latch_predicate_o(latch_predicate_number[2*unit*2+:2*2]),
        .vectors_i        (latched_vectors[4*unit*Width+:4*Width]),
        .predicates_i     (latched_predicates[2*unit*Bytes+:2*Bytes]),
        .finish_i         (executing_q[Interval-1]),
        .result_valid_o   (valid),
        .result_register_o({high, low}),
        .result_o         (result)
    );

    assign latch_predicate[2*unit+:2] = latch[4*unit+:2];
    assign retire_valid_o[2*unit+:2] = valid;
    assign retire_packet_o[2*unit*PacketBits+:2*PacketBits] = {2{executing_packet_q}};
    assign retire_register_o[2*unit*6+:2*6] = {high, low};
    assign retire_data_o[2*unit*Width+:2*Width] = result;
    assign vector_write[2*unit+:2] = {valid[1], valid[0] && !low[5]};
    assign vector_write_number[2*unit*5+:2*5] = {high[4:0], low[4:0]};
    assign predicate_write[unit] = valid[0] && low[5];
    assign predicate_write_number[unit*2+:2] = low[1:0];
    assign predicate_write_data[unit*Bytes+:Bytes] = result[Bytes-1:0];
  end

  logic [1:0] read_vector, read_predicate_number;
  logic read_predicate;
  logic [2*5-1:0] read_vector_number;
  logic [2*Width-1:0] read_vectors;
  logic [Bytes-1:0] read_predicate_data;

  hexlane_vector_memory #(
      .Bytes         (Bytes),
      .Interval      (Interval),
      .LoadExtra     (LoadExtra),
      .ExtractLatency(ExtractLatency),
      .GatherCycles  (GatherCycles),
      .GatherLatency (GatherLatency),
      .Ports         (Ports),
      .Banks         (Banks),
      .LineBytes     (LineBytes),
      .TcmLatency    (TcmLatency)
  ) u_memory (
      .clk_i,
      .rst_ni,
      .start_i           (starts),
      .packet_i          (packet_q),
      .load_i            (units[hexlane_vector_pkg::UnitLoad*Bits+:Bits]),
      .access_i          (units[hexlane_vector_pkg::UnitAccess*Bits+:Bits]),
      .done_o            (memory_done),
      .indexing_o        (indexing),
      .fetches_o         (fetches),
      .fetched_number_o  (fetched_number),
      .read_o            (read_vector),
      .read_number_o     (read_vector_number),
      .vectors_i         (read_vectors),
      .read_predicate_o  (read_predicate),
      .predicate_number_o(read_predicate_number),
      .predicate_i       (read_predicate_data),
      .result_valid_o    (arrives),
      .result_packet_o   (arriving_packet),
      .result_number_o   (arriving_number),
      .result_o          (retire_data_o[BusLoad*Width+:2*Width]),
      .extract_valid_o,
      .extract_data_o,
      .idle_o            (memory_idle),
      .tcm_req_o,
      .tcm_we_o,
      .tcm_line_o,
      .tcm_be_o,
      .tcm_wdata_o,
      .tcm_gnt_i,
      .tcm_rvalid_i,
      .tcm_rdata_i
  );

  assign retire_valid_o[BusLoad+:2] = arrives;
  assign retire_packet_o[BusLoad*PacketBits+:2*PacketBits] = arriving_packet;
  assign retire_register_o[BusLoad*6+:2*6] = {1'b0, arriving_number[5+:5], 1'b0, arriving_number[0+:5]};
  assign vector_write[BusLoad+:2] = keeps;
  assign vector_write_number[BusLoad*5+:2*5] = arriving_number;

  // Registers

  hexlane_vector_file #(
      .Width       (Width),
      .Registers   (Vectors),
      .Stages      (WriteBackStages),
      .Buses       (Buses),
      .LatchedPorts(4 * Pipelines),
      .DirectPorts (2)
  ) u_vectors (
      .clk_i,
      .rst_ni,
      .preset_i        (preset_valid_i && !preset_register_i[5]),
      .preset_number_i (preset_register_i[4:0]),
      .preset_data_i,
      .write_i         (vector_write),
      .write_number_i  (vector_write_number),
      .write_data_i    (retire_data_o),
      .in_stages_o     (in_stages[0+:Vectors]),
      .latch_i         (latch),
      .latch_bypasses_i(~latch_early | {4 * Pipelines{EarlyReadsBypass}}),
      .latch_number_i  (latch_number),
      .latched_o       (latched_vectors),
      .read_i          (read_vector),
      .read_number_i   (read_vector_number),
      .read_data_o     (read_vectors)
  );

  hexlane_vector_file #(
      .Width       (Bytes),
      .Registers   (Predicates),
      .Stages      (WriteBackStages),
      .Buses       (Pipelines),
      .LatchedPorts(2 * Pipelines),
      .DirectPorts (1)
  ) u_predicates (
      .clk_i,
      .rst_ni,
      .preset_i        (preset_valid_i && preset_register_i[5]),
      .preset_number_i (preset_register_i[1:0]),
      .preset_data_i   (preset_data_i[Bytes-1:0]),
      .write_i         (predicate_write),
      .write_number_i  (predicate_write_number),
      .write_data_i    (predicate_write_data),
      .in_stages_o     (in_stages[Vectors+:Predicates]),
      .latch_i         (latch_predicate),
      .latch_bypasses_i({2 * Pipelines{1'b1}}),
      .latch_number_i  (latch_predicate_number),
      .latched_o       (latched_predicates),
      .read_i          (read_predicate),
      .read_number_i   (read_predicate_number),
      .read_data_o     (read_predicate_data)
  );

endmodule
