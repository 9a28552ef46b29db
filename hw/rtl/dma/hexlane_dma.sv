// One DMA engine. docs/rtl-dma.md describes its ports and its parts.
module hexlane_dma #(
    localparam int BurstBytes = hexlane_machine_pkg::DmaBurstBytes,
    localparam int LineBytes = hexlane_machine_pkg::TcmBankBytes,
    localparam int WritePorts = hexlane_machine_pkg::DmaWritePorts,
    localparam int ReadPorts = hexlane_machine_pkg::DmaReadPorts,
    localparam int Ports = WritePorts + ReadPorts
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic        cmd_valid_i,
    output logic        cmd_ready_o,
    input  logic [11:0] cmd_op_i,
    input  logic [ 5:0] cmd_selector_i,
    input  logic [63:0] cmd_value0_i,
    input  logic [63:0] cmd_value1_i,
    input  logic [63:0] cmd_value2_i,

    output logic        wait_valid_o,
    input  logic        wait_ready_i,
    output logic [ 5:0] wait_token_o,
    output logic [63:0] wait_count_o,
    output logic        signal_valid_o,
    input  logic        signal_ready_i,
    output logic [ 5:0] signal_token_o,

    output logic idle_o,
    output logic busy_o,
    output logic error_o,

    output logic [            Ports-1:0] tcm_req_o,
    output logic [            Ports-1:0] tcm_we_o,
    output logic [         32*Ports-1:0] tcm_line_o,
    output logic [  LineBytes*Ports-1:0] tcm_be_o,
    output logic [8*LineBytes*Ports-1:0] tcm_wdata_o,
    input  logic [            Ports-1:0] tcm_gnt_i,
    input  logic [            Ports-1:0] tcm_rvalid_i,
    input  logic [8*LineBytes*Ports-1:0] tcm_rdata_i,

    output logic        axi_awvalid_o,
    input  logic        axi_awready_i,
    output logic [ 3:0] axi_awid_o,
    output logic [63:0] axi_awaddr_o,
    output logic [ 7:0] axi_awlen_o,
    output logic [ 2:0] axi_awsize_o,
    output logic [ 1:0] axi_awburst_o,

    output logic                    axi_wvalid_o,
    input  logic                    axi_wready_i,
    output logic [8*BurstBytes-1:0] axi_wdata_o,
    output logic [  BurstBytes-1:0] axi_wstrb_o,
    output logic                    axi_wlast_o,

    input  logic       axi_bvalid_i,
    output logic       axi_bready_o,
    input  logic [3:0] axi_bid_i,
    input  logic [1:0] axi_bresp_i,

    output logic        axi_arvalid_o,
    input  logic        axi_arready_i,
    output logic [ 3:0] axi_arid_o,
    output logic [63:0] axi_araddr_o,
    output logic [ 7:0] axi_arlen_o,
    output logic [ 2:0] axi_arsize_o,
    output logic [ 1:0] axi_arburst_o,

    input  logic                    axi_rvalid_i,
    output logic                    axi_rready_o,
    input  logic [             3:0] axi_rid_i,
    input  logic [8*BurstBytes-1:0] axi_rdata_i,
    input  logic [             1:0] axi_rresp_i,
    input  logic                    axi_rlast_i,
    input  logic                    axi_ruser_i
);

  localparam int Outstanding = hexlane_machine_pkg::DmaOutstanding;
  localparam int QueueDepth = hexlane_machine_pkg::DmaQueueDepth;

  // Commands. One is taken in each cycle in which no chain is being issued.

  logic has_command, no_commands, decodes, in_chain, requests_signal, signal_room;
  logic [11:0] op;
  logic [ 5:0] token;
  logic [63:0] value0;
  logic [47:0] value1, value2;

  hexlane_fifo #(
      .Width  (12 + 6 + 64 + 2 * 48),
      .Depth  (QueueDepth),
      .Latency(hexlane_machine_pkg::SyncCommandLatency)
  ) u_commands (
      .clk_i,
      .rst_ni,
      .write_valid_i(cmd_valid_i),
      .write_ready_o(cmd_ready_o),
      .write_data_i ({cmd_op_i, cmd_selector_i, cmd_value0_i, cmd_value1_i[47:0], cmd_value2_i[47:0]}),
      .read_valid_o (has_command),
      .read_ready_i (decodes && (wait_ready_i || !wait_valid_o) && (signal_room || !requests_signal)),
      .read_data_o  ({op, token, value0, value1, value2}),
      .empty_o      (no_commands)
  );

  assign decodes = has_command && !in_chain;
  assign wait_valid_o = decodes && op == hexlane_isa_pkg::OpDmaWait;
  assign wait_token_o = token;
  assign wait_count_o = value0;
  assign requests_signal = decodes && op == hexlane_isa_pkg::OpDmaSignal;

  // The read side.

  logic room, issues, from_tcm_valid;
  logic [8*BurstBytes-1:0] from_tcm;
  hexlane_dma_pkg::burst_t burst;

  hexlane_dma_read_side #(
      .BurstBytes  (BurstBytes),
      .SetupCycles (hexlane_machine_pkg::DmaSetupCycles),
      .CacheEntries(hexlane_machine_pkg::DmaDescriptorCache),
      .Ports       (ReadPorts),
      .LineBytes   (LineBytes),
      .TcmLatency  (hexlane_machine_pkg::TcmLatency)
  ) u_read_side (
      .clk_i,
      .rst_ni,
      .start_i         (decodes && op == hexlane_isa_pkg::OpDmaStart),
      .set_indices_i   (decodes && op == hexlane_isa_pkg::OpDmaIndex),
      .value0_i        (value0[47:0]),
      .value1_i        (value1),
      .value2_i        (value2),
      .active_o        (in_chain),
      .busy_o,
      .room_i          (room),
      .issue_o         (issues),
      .burst_o         (burst),
      .tcm_valid_o     (from_tcm_valid),
      .tcm_data_o      (from_tcm),
      .req_o           (tcm_req_o[WritePorts+:ReadPorts]),
      .line_o          (tcm_line_o[32*WritePorts+:32*ReadPorts]),
      .gnt_i           (tcm_gnt_i[WritePorts+:ReadPorts]),
      .rvalid_i        (tcm_rvalid_i[WritePorts+:ReadPorts]),
      .rdata_i         (tcm_rdata_i[8*LineBytes*WritePorts+:8*LineBytes*ReadPorts]),
      .arvalid_o       (axi_arvalid_o),
      .arready_i       (axi_arready_i),
      .arid_o          (axi_arid_o),
      .araddr_o        (axi_araddr_o[47:0]),
      .arlen_o         (axi_arlen_o),
      .arsize_o        (axi_arsize_o),
      .beat_valid_i    (axi_rvalid_i && axi_rid_i == hexlane_dma_pkg::DescriptorId),
      .beat_i          (axi_rdata_i),
      .beat_last_i     (axi_rlast_i),
      .beat_read_only_i(axi_ruser_i)
  );

  assign axi_araddr_o[63:48] = '0;
  assign axi_arburst_o = hexlane_dma_pkg::BurstIncr;
  assign axi_rready_o = 1'b1;

  // The write side.

  logic has_write, to_dram, written_to_tcm, written_to_dram, beat_sent, all_landed, error_q;
  logic [47:0] destination;
  logic [7:0] bytes;
  logic [8*BurstBytes-1:0] data;

  hexlane_dma_in_flight #(
      .BurstBytes(BurstBytes),
      .Depth     (Outstanding)
  ) u_in_flight (
      .clk_i,
      .rst_ni,
      .issue_i      (issues),
      .burst_i      (burst),
      .tcm_valid_i  (from_tcm_valid),
      .tcm_data_i   (from_tcm),
      .dram_valid_i (axi_rvalid_i && axi_rid_i == hexlane_dma_pkg::DataId),
      .dram_data_i  (axi_rdata_i),
      .valid_o      (has_write),
      .written_i    (written_to_tcm || written_to_dram),
      .destination_o(destination),
      .bytes_o      (bytes),
      .data_o       (data)
  );

  assign to_dram = hexlane_dma_pkg::is_dram(destination);

  hexlane_dma_lines #(
      .Ports    (WritePorts),
      .LineBytes(LineBytes)
  ) u_tcm_lines (
      .clk_i,
      .rst_ni,
      .valid_i  (has_write && !to_dram),
      .address_i(destination[31:0]),
      .bytes_i  (bytes),
      .granted_o(written_to_tcm),
      .req_o    (tcm_req_o[0+:WritePorts]),
      .line_o   (tcm_line_o[0+:32*WritePorts]),
      .gnt_i    (tcm_gnt_i[0+:WritePorts])
  );

  hexlane_dma_spread #(
      .BurstBytes(BurstBytes),
      .WordBytes (LineBytes),
      .Words     (WritePorts)
  ) u_tcm_data (
      .offset_i (destination[$clog2(LineBytes)-1:0]),
      .bytes_i  (bytes),
      .data_i   (data),
      .data_o   (tcm_wdata_o[0+:8*LineBytes*WritePorts]),
      .enables_o(tcm_be_o[0+:LineBytes*WritePorts])
  );

  assign tcm_we_o = {{ReadPorts{1'b0}}, {WritePorts{1'b1}}};
  assign tcm_be_o[LineBytes*WritePorts+:LineBytes*ReadPorts] = '0;
  assign tcm_wdata_o[8*LineBytes*WritePorts+:8*LineBytes*ReadPorts] = '0;

  hexlane_dma_axi_writer #(
      .BurstBytes(BurstBytes)
  ) u_axi_writer (
      .clk_i,
      .rst_ni,
      .valid_i    (has_write && to_dram),
      .address_i  (destination),
      .bytes_i    (bytes),
      .data_i     (data),
      .beat_sent_o(beat_sent),
      .written_o  (written_to_dram),
      .awvalid_o  (axi_awvalid_o),
      .awready_i  (axi_awready_i),
      .awaddr_o   (axi_awaddr_o[47:0]),
      .wvalid_o   (axi_wvalid_o),
      .wready_i   (axi_wready_i),
      .wdata_o    (axi_wdata_o),
      .wstrb_o    (axi_wstrb_o)
  );

  assign axi_awid_o = hexlane_dma_pkg::DataId;
  assign axi_awaddr_o[63:48] = '0;
  assign axi_awlen_o = '0;
  assign axi_awsize_o = 3'($clog2(BurstBytes));
  assign axi_awburst_o = hexlane_dma_pkg::BurstIncr;
  assign axi_wlast_o = 1'b1;
  assign axi_bready_o = 1'b1;

  hexlane_dma_ledger #(
      .Outstanding(Outstanding),
      .Signals    (Outstanding + QueueDepth)
  ) u_ledger (
      .clk_i,
      .rst_ni,
      .issue_i        (issues),
      .room_o         (room),
      .written_i      (written_to_tcm || written_to_dram),
      .beat_sent_i    (beat_sent),
      .acknowledged_i (axi_bvalid_i),
      .request_valid_i(requests_signal),
      .request_ready_o(signal_room),
      .request_token_i(token),
      .signal_valid_o,
      .signal_ready_i,
      .signal_token_o,
      .empty_o        (all_landed)
  );

  assign idle_o  = no_commands && !in_chain && all_landed;
  assign error_o = error_q;

  always_ff @(posedge clk_i) begin
    error_q <= rst_ni && (error_q || (axi_rvalid_i && axi_rresp_i != '0) || (axi_bvalid_i && axi_bresp_i != '0));
  end

  logic unused_inputs;
  assign unused_inputs = ^{
    cmd_value1_i[63:48],
    cmd_value2_i[63:48],
    tcm_rvalid_i[0+:WritePorts],
    tcm_rdata_i[0+:8*LineBytes*WritePorts],
    axi_bid_i
  };

endmodule
