// Turns chains into bursts, and reads their data. Descriptors, indices and data take turns at the same ports.
module hexlane_dma_read_side #(
    parameter int BurstBytes = 32,
    parameter int SetupCycles = 1,
    parameter int CacheEntries = 1,
    parameter int Ports = 3,
    parameter int LineBytes = 32,
    parameter int TcmLatency = 1
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic start_i,
    input  logic set_indices_i,
    input  logic [47:0] value0_i,
    input  logic [47:0] value1_i,
    input  logic [47:0] value2_i,
    output logic active_o,
    output logic busy_o,

    input  logic room_i,
    output logic issue_o,
    output hexlane_dma_pkg::burst_t burst_o,
    output logic tcm_valid_o,
    output logic [8*BurstBytes-1:0] tcm_data_o,

    output logic [Ports-1:0] req_o,
    output logic [32*Ports-1:0] line_o,
    input  logic [Ports-1:0] gnt_i,
    input  logic [Ports-1:0] rvalid_i,
    input  logic [8*LineBytes*Ports-1:0] rdata_i,

    output logic arvalid_o,
    input  logic arready_i,
    output logic [3:0] arid_o,
    output logic [47:0] araddr_o,
    output logic [7:0] arlen_o,
    output logic [2:0] arsize_o,
    input  logic beat_valid_i,  // Of a descriptor.
    input  logic [8*BurstBytes-1:0] beat_i,
    input  logic beat_last_i,
    input  logic beat_read_only_i
);

  localparam int DescriptorBytes = hexlane_dma_pkg::DescriptorBytes;
  localparam int ReadBytes = BurstBytes > DescriptorBytes ? BurstBytes : DescriptorBytes;
  localparam int DescriptorBeatBytes = BurstBytes < DescriptorBytes ? BurstBytes : DescriptorBytes;

  logic fetches_tcm, fetches_dram, fetched, loads, reads_index, has_burst, last_burst, may_issue;
  logic wants_row, has_row, takes_row, row_exists;
  logic granted, arrives, is_descriptor, is_index;
  logic [47:0] descriptor_address, source;
  logic [31:0] index_address;
  logic [30:0] row;
  logic [95:0] counts;
  logic [511:0] descriptor;
  logic [8*ReadBytes-1:0] arrived;
  hexlane_dma_pkg::transfer_t transfer;

  hexlane_dma_fetch #(
      .BeatBytes(BurstBytes),
      .CacheEntries(CacheEntries)
  ) u_fetch (
      .clk_i,
      .rst_ni,
      .start_i,
      .first_i       (value0_i),
      .issued_i      (issue_o && last_burst),
      .active_o,
      .address_o     (descriptor_address),
      .tcm_read_o    (fetches_tcm),
      .tcm_granted_i (granted),
      .tcm_valid_i   (arrives && is_descriptor),
      .tcm_data_i    (arrived[511:0]),
      .dram_read_o   (fetches_dram),
      .dram_granted_i(arready_i),
      .beat_valid_i,
      .beat_i,
      .beat_last_i,
      .beat_read_only_i,
      .valid_o       (fetched),
      .descriptor_o  (descriptor)
  );

  hexlane_dma_setup #(
      .Stages(SetupCycles)
  ) u_setup (
      .clk_i,
      .rst_ni,
      .start_i,
      .source_offset_i     (value1_i),
      .destination_offset_i(value2_i),
      .valid_i             (fetched),
      .descriptor_i        (descriptor),
      .valid_o             (loads),
      .transfer_o          (transfer)
  );

  hexlane_dma_indices #(
      .TcmLatency(TcmLatency)
  ) u_indices (
      .clk_i,
      .rst_ni,
      .set_i        (set_indices_i),
      .list_i       (value0_i[31:0]),
      .type_i       (value1_i[3:0]),
      .rows_i       (value2_i[30:0]),
      .begin_i      (loads && transfer.indexed),
      .counts_i     (counts),
      .may_read_i   (wants_row),
      .read_o       (reads_index),
      .address_o    (index_address),
      .granted_i    (granted),
      .index_valid_i(arrives && is_index),
      .index_i      (arrived[31:0]),
      .row_valid_o  (has_row),
      .row_ready_i  (takes_row),
      .row_o        (row),
      .row_exists_o (row_exists)
  );

  hexlane_dma_walker #(
      .BurstBytes(BurstBytes)
  ) u_walker (
      .clk_i,
      .rst_ni,
      .load_i      (loads),
      .transfer_i  (transfer),
      .counts_o    (counts),
      .wants_row_o (wants_row),
      .row_valid_i (takes_row),
      .row_i       (row),
      .row_exists_i(row_exists),
      .valid_o     (has_burst),
      .issue_i     (issue_o),
      .source_o    (source),
      .burst_o,
      .last_o      (last_burst)
  );

  hexlane_dma_tcm_reader #(
      .Bytes(ReadBytes),
      .TagBits(2),
      .Ports(Ports),
      .LineBytes(LineBytes),
      .Latency(TcmLatency)
  ) u_tcm (
      .clk_i,
      .rst_ni,
      .valid_i  (fetches_tcm || reads_index || (may_issue && burst_o.from_tcm)),
      .address_i(fetches_tcm ? descriptor_address[31:0] : reads_index ? index_address : source[31:0]),
      .bytes_i  (fetches_tcm ? 8'(DescriptorBytes) : reads_index ? 8'd4 : burst_o.bytes),
      .tag_i    ({fetches_tcm, reads_index}),
      .granted_o(granted),
      .valid_o  (arrives),
      .tag_o    ({is_descriptor, is_index}),
      .data_o   (arrived),
      .req_o,
      .line_o,
      .gnt_i,
      .rvalid_i,
      .rdata_i
  );

  assign takes_row = wants_row && has_row && room_i && (granted || !reads_index);
  assign may_issue = has_burst && room_i;
  assign issue_o = may_issue && (burst_o.from_tcm ? granted : arready_i || !burst_o.from_dram);
  assign busy_o = issue_o || takes_row;
  assign tcm_valid_o = arrives && !is_descriptor && !is_index;
  assign tcm_data_o = arrived[8*BurstBytes-1:0];

  // The narrowest transfer that holds the bytes, so that DRAM moves no more than it must.
  function automatic logic [2:0] size_for(input logic [6:0] lane, input logic [7:0] bytes);
    logic [7:0] differing;
    differing = {1'b0, lane} ^ ({1'b0, lane} + bytes - 1'b1);
    size_for  = '0;
    for (int at = 0; at < 7; at++) if (differing >> at != '0) size_for = 3'(at + 1);
  endfunction

  assign arvalid_o = fetches_dram || (may_issue && burst_o.from_dram);
  assign arid_o = fetches_dram ? hexlane_dma_pkg::DescriptorId : hexlane_dma_pkg::DataId;
  assign araddr_o = fetches_dram ? descriptor_address : source;
  assign arlen_o = fetches_dram ? 8'(DescriptorBytes / DescriptorBeatBytes - 1) : 8'd0;
  assign arsize_o = fetches_dram ? 3'($clog2(DescriptorBeatBytes)) : size_for(burst_o.lane, burst_o.bytes);

endmodule
