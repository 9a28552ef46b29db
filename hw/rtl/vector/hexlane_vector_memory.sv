// The instructions of a packet that go to no pipeline: its accesses to TCM, and vextract.
module hexlane_vector_memory #(
    parameter  int Bytes          = 32,
    parameter  int Interval       = 1,
    parameter  int LoadExtra      = 0,
    parameter  int ExtractLatency = 1,
    parameter  int GatherCycles   = 1,
    parameter  int GatherLatency  = 0,
    parameter  int Ports          = 2,
    parameter  int Banks          = 8,
    parameter  int LineBytes      = 32,
    parameter  int TcmLatency     = 1,
    localparam int Width          = Bytes * 8,
    localparam int LineBits       = LineBytes * 8,
    localparam int PacketBits     = hexlane_vector_pkg::PacketBits
) (
    input  logic                                           clk_i,
    input  logic                                           rst_ni,
    // The packet's operands can be read. It holds until done_o, which is the cycle of its last grant.
    input  logic                                           start_i,
    input  logic [                         PacketBits-1:0] packet_i,
    input  logic [hexlane_vector_pkg::InstructionBits-1:0] load_i,
    input  logic [hexlane_vector_pkg::InstructionBits-1:0] access_i,
    output logic                                           done_o,
    output logic                                           indexing_o,
    output logic                                           fetches_o,
    output logic [                                    4:0] fetched_number_o,
    // The operands: u and v, and a predicate.
    output logic [                                    1:0] read_o,
    output logic [                                2*5-1:0] read_number_o,
    input  logic [                            2*Width-1:0] vectors_i,
    output logic                                           read_predicate_o,
    output logic [                                    1:0] predicate_number_o,
    input  logic [                              Bytes-1:0] predicate_i,
    // A load's result, then a gather's.
    output logic [                                    1:0] result_valid_o,
    output logic [                       2*PacketBits-1:0] result_packet_o,
    output logic [                                2*5-1:0] result_number_o,
    output logic [                            2*Width-1:0] result_o,
    output logic                                           extract_valid_o,
    output logic [                                   31:0] extract_data_o,
    output logic                                           idle_o,
    output logic [                              Ports-1:0] tcm_req_o,
    output logic [                              Ports-1:0] tcm_we_o,
    output logic [                           Ports*32-1:0] tcm_line_o,
    output logic [                    Ports*LineBytes-1:0] tcm_be_o,
    output logic [                     Ports*LineBits-1:0] tcm_wdata_o,
    input  logic [                              Ports-1:0] tcm_gnt_i,
    input  logic [                              Ports-1:0] tcm_rvalid_i,
    input  logic [                     Ports*LineBits-1:0] tcm_rdata_i
);

  localparam int Lines = (Bytes + LineBytes - 1) / LineBytes;
  localparam int LinearPorts = 2 * Lines;
  localparam int LengthBits = $clog2(Bytes) + 1;
  // The last step of a gather is also the first cycle of its issue interval.
  localparam int Steps = GatherCycles > Interval ? GatherCycles - Interval + 1 : 1;

  hexlane_vector_pkg::instruction_t load, access;
  logic is_gather, is_indexed, has_words, stores, indexes, extracts, unused_inputs;
  logic [Width-1:0] u;

  assign load = load_i;
  assign access = access_i;
  assign is_gather = access.op_class == hexlane_isa_pkg::ClassVectorGather;
  assign is_indexed = is_gather || access.op_class == hexlane_isa_pkg::ClassVectorScatter;
  assign has_words = access.op == hexlane_isa_pkg::OpVgatherW || access.op == hexlane_isa_pkg::OpVscatterW;
  assign stores = start_i && access.is_store && !is_indexed;
  assign indexes = start_i && is_indexed;
  assign extracts = start_i && access.op_class == hexlane_isa_pkg::ClassVectorExtract;
  assign unused_inputs = ^{load, access, tcm_rvalid_i};  // Each uses only some of its fields.

  assign fetches_o = load.valid || is_gather;
  assign fetched_number_o = is_gather ? access.d : load.d;
  assign read_o = {indexes && access.is_store, start_i && access.valid};
  assign read_number_o = {access.v, access.u};
  assign read_predicate_o = stores && access.op == hexlane_isa_pkg::OpVstq;
  assign predicate_number_o = access.qu;
  assign u = vectors_i[0+:Width];

  logic linear_done, linear_idle;
  logic [LinearPorts-1:0] linear_req, linear_we;
  logic [LinearPorts*32-1:0] linear_line;
  logic [LinearPorts*LineBytes-1:0] linear_be;
  logic [LinearPorts*LineBits-1:0] linear_wdata;

  hexlane_vector_load_store #(
      .Bytes      (Bytes),
      .LineBytes  (LineBytes),
      .TcmLatency (TcmLatency),
      .LoadLatency(Interval + LoadExtra),
      .Interval   (Interval),
      .LabelBits  (PacketBits + 5)
  ) u_load_store (
      .clk_i,
      .rst_ni,
      .load_i            (start_i && load.valid),
      .load_address_i    (load.s),
      .load_length_i     (LengthBits'(load.op == hexlane_isa_pkg::OpVldn ? load.n : Bytes)),
      .load_label_i      ({packet_i, load.d}),
      .store_i           (stores),
      .store_is_aligned_i(access.op_class == hexlane_isa_pkg::ClassVectorStore),
      .store_address_i   (access.s),
      .store_length_i    (LengthBits'(access.op == hexlane_isa_pkg::OpVstn ? access.n : Bytes)),
      .store_enables_i   (read_predicate_o ? predicate_i : {Bytes{1'b1}}),
      .store_data_i      (u),
      .done_o            (linear_done),
      .loaded_o          (result_valid_o[0]),
      .loaded_label_o    ({result_packet_o[0+:PacketBits], result_number_o[0+:5]}),
      .loaded_data_o     (result_o[0+:Width]),
      .idle_o            (linear_idle),
      .req_o             (linear_req),
      .we_o              (linear_we),
      .line_o            (linear_line),
      .be_o              (linear_be),
      .wdata_o           (linear_wdata),
      .gnt_i             (tcm_gnt_i[LinearPorts-1:0]),
      .rvalid_i          (tcm_rvalid_i[Lines:0]),
      .rdata_i           (tcm_rdata_i[(Lines+1)*LineBits-1:0])
  );

  logic indexed_done, indexed_idle;
  logic [Ports-1:0] indexed_req;
  logic [Ports*32-1:0] indexed_line;
  logic [Ports*LineBytes-1:0] indexed_be;
  logic [Ports*LineBits-1:0] indexed_wdata;

  hexlane_vector_indexed #(
      .Bytes        (Bytes),
      .LineBytes    (LineBytes),
      .Banks        (Banks),
      .Ports        (Ports),
      .Step         ((Bytes + Steps - 1) / Steps),
      .TcmLatency   (TcmLatency),
      .GatherLatency(Interval + GatherLatency),
      .LabelBits    (PacketBits + 5)
  ) u_indexed (
      .clk_i,
      .rst_ni,
      .valid_i         (indexes),
      .scatters_i      (access.is_store),
      .has_words_i     (has_words),
      .base_i          (access.s),
      .length_i        (access.n),
      .offsets_i       (u),
      .values_i        (vectors_i[Width+:Width]),
      .label_i         ({packet_i, access.d}),
      .entering_o      (indexing_o),
      .done_o          (indexed_done),
      .gathered_o      (result_valid_o[1]),
      .gathered_label_o({result_packet_o[PacketBits+:PacketBits], result_number_o[5+:5]}),
      .gathered_data_o (result_o[Width+:Width]),
      .idle_o          (indexed_idle),
      .req_o           (indexed_req),
      .line_o          (indexed_line),
      .be_o            (indexed_be),
      .wdata_o         (indexed_wdata),
      .gnt_i           (tcm_gnt_i),
      .rdata_i         (tcm_rdata_i)
  );

  always_comb begin
    if (is_indexed) begin
      done_o = indexed_done;
      tcm_req_o = indexed_req;
      tcm_we_o = {Ports{access.is_store}};
      tcm_line_o = indexed_line;
      tcm_be_o = indexed_be;
      tcm_wdata_o = indexed_wdata;
    end else begin
      done_o = linear_done;
      tcm_req_o = Ports'(linear_req);
      tcm_we_o = Ports'(linear_we);
      tcm_line_o = (Ports * 32)'(linear_line);
      tcm_be_o = (Ports * LineBytes)'(linear_be);
      tcm_wdata_o = (Ports * LineBits)'(linear_wdata);
    end
  end

  logic extract_idle;

  // The way back to the thread, whose own register is the last stage.
  hexlane_vector_stages #(
      .Width  (32),
      .Stages (ExtractLatency - 1),
      .Spacing(Interval)
  ) u_extract (
      .clk_i,
      .rst_ni,
      .valid_i(extracts),
      .data_i (u[access.s[$clog2(Bytes)-1:2]*32+:32]),
      .valid_o(extract_valid_o),
      .data_o (extract_data_o),
      .empty_o(extract_idle)
  );

  assign idle_o = linear_idle && indexed_idle && extract_idle;

endmodule
