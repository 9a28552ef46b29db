// An engine that uses the parts of AXI4 that hexlane's own does not: a wrapping burst, narrow beats, other IDs,
// and data before its address. It only copies one run from DRAM to DRAM, in aligned blocks of 64 bytes.
// +fault=NAME makes it break one rule.
module unusual_dma #(
    localparam int Ports = hexlane_machine_pkg::DmaWritePorts + hexlane_machine_pkg::DmaReadPorts
) (
    input logic clk_i, rst_ni, cmd_valid_i, wait_ready_i, signal_ready_i,
    input logic [11:0] cmd_op_i,
    input logic [5:0] cmd_selector_i,
    input logic [63:0] cmd_value0_i, cmd_value1_i, cmd_value2_i,
    output logic cmd_ready_o, wait_valid_o, signal_valid_o, idle_o, busy_o,
    output logic [5:0] wait_token_o, signal_token_o,
    output logic [63:0] wait_count_o,

    output logic [Ports-1:0] tcm_req_o, tcm_we_o,
    output logic [32*Ports-1:0] tcm_line_o, tcm_be_o,
    output logic [256*Ports-1:0] tcm_wdata_o,
    input logic [Ports-1:0] tcm_gnt_i, tcm_rvalid_i,
    input logic [256*Ports-1:0] tcm_rdata_i,

    output logic axi_awvalid_o, axi_wvalid_o, axi_wlast_o, axi_bready_o, axi_arvalid_o, axi_rready_o,
    input logic axi_awready_i, axi_wready_i, axi_bvalid_i, axi_arready_i, axi_rvalid_i, axi_rlast_i, axi_ruser_i,
    output logic [3:0] axi_awid_o, axi_arid_o,
    input logic [3:0] axi_bid_i, axi_rid_i,
    output logic [63:0] axi_awaddr_o, axi_araddr_o,
    output logic [7:0] axi_awlen_o, axi_arlen_o,
    output logic [2:0] axi_awsize_o, axi_arsize_o,
    output logic [1:0] axi_awburst_o, axi_arburst_o,
    output logic [255:0] axi_wdata_o,
    output logic [31:0] axi_wstrb_o,
    input logic [255:0] axi_rdata_i
);

  enum logic [2:0] {Idle, ReadAddress, ReadData, WriteData, WriteAddress, Response, Signal} state_q;
  logic fetches_q, odd_q;
  logic [63:0] source_q, destination_q;
  logic [31:0] left_q;
  logic [511:0] block_q;
  logic [3:0] word_q;

  string fault = "";
  initial void'($value$plusargs("fault=%s", fault));

  logic hurries;
  assign hurries = fault == "early_signal" || fault == "early_idle";

  assign {wait_valid_o, wait_token_o, wait_count_o, tcm_req_o, tcm_we_o, tcm_line_o, tcm_be_o, tcm_wdata_o} = '0;
  assign cmd_ready_o = state_q == Idle;
  assign idle_o = state_q == Idle && fault != "early_signal";
  assign busy_o = state_q == WriteData;
  assign signal_valid_o = state_q == Signal;

  assign axi_arvalid_o = state_q == ReadAddress && !(fault == "drop" && odd_q);
  assign axi_arid_o = fault == "change" ? {3'b0, odd_q} : 4'd9;
  assign axi_araddr_o = fetches_q ? source_q + 40 : fault == "stray_read" ? source_q << 4 : source_q;
  assign axi_arlen_o = fault == "page" && !fetches_q ? 8'd255 : 8'd15;
  assign axi_arsize_o = fault == "page" && !fetches_q ? 3'd5 : fault == "size" ? 3'd6 : 3'd2;
  assign axi_arburst_o = fetches_q ? 2'b10 : 2'b01;
  assign axi_rready_o = odd_q;

  assign axi_wvalid_o = state_q == WriteData;
  assign axi_wdata_o = {8{block_q[32*word_q+:32] ^ 32'(fault == "value" && left_q == 64 && word_q == 3)}};
  assign axi_wstrb_o = (fault == "strobe" ? 32'h1f : fault == "short" ? 32'h7 : 32'hf) << 4 * word_q[2:0];
  assign axi_wlast_o = word_q == (fault == "last" ? 4'd14 : 4'd15);
  assign axi_awvalid_o = state_q == WriteAddress;
  assign {axi_awid_o, axi_awaddr_o, axi_awlen_o, axi_awsize_o, axi_awburst_o} = {4'd5, destination_q, 8'd15, 3'd2, 2'b01};
  assign axi_bready_o = odd_q;

  always_ff @(posedge clk_i) begin
    odd_q <= rst_ni && !odd_q;
    case (state_q)
      Idle:
      if (cmd_valid_i) begin
        {fetches_q, source_q, word_q, signal_token_o} <= {1'b1, cmd_value0_i, 4'd10, cmd_selector_i};
        state_q <= cmd_op_i == hexlane_isa_pkg::OpDmaStart ? ReadAddress : Signal;
      end
      ReadAddress: if (axi_arvalid_o && axi_arready_i) state_q <= ReadData;
      ReadData:
      if (axi_rvalid_i && axi_rready_o) begin
        assert (axi_rid_i == 4'd9 || fault == "change");
        block_q[32*word_q+:32] <= axi_rdata_i[32*word_q[2:0]+:32];
        word_q <= axi_rlast_i ? 4'd0 : word_q + 1'b1;
        if (axi_rlast_i) state_q <= fetches_q || fault == "read_for_ever" ? ReadAddress : WriteData;
        if (axi_rlast_i && fetches_q) {fetches_q, left_q, destination_q, source_q} <= {1'b0, block_q[223:64]};
      end
      WriteData:
      if (axi_wready_i) begin
        word_q <= word_q + 1'b1;
        if (word_q == 15) state_q <= WriteAddress;
      end
      WriteAddress:
      if (axi_awready_i) state_q <= hurries && left_q == 64 ? Idle : Response;
      Response:
      if (axi_bvalid_i && axi_bready_o) begin
        assert (axi_bid_i == 4'd5);
        {left_q, destination_q, source_q} <= {left_q - 32'd64, destination_q + 64'd64, source_q + 64'd64};
        state_q <= left_q == 64 ? Idle : ReadAddress;
      end
      default: if (signal_ready_i) state_q <= Idle;
    endcase
    if (!rst_ni) state_q <= Idle;
  end

endmodule
