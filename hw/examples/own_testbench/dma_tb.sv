// Checks hexlane_dma by itself, against exported files and against the C interface.
module dma_tb;
  localparam int Ports = hexlane_machine_pkg::DmaWritePorts + hexlane_machine_pkg::DmaReadPorts;
  localparam int LineBytes = hexlane_machine_pkg::TcmBankBytes;
  localparam int BusBytes = hexlane_machine_pkg::DmaBurstBytes;

  logic clk = 1'b0;
  logic rst_n = 1'b0;
  initial forever #1 clk = !clk;
  initial #8 rst_n = 1'b1;

  logic cmd_valid, cmd_ready, wait_valid, wait_ready, signal_valid, signal_ready, idle, unused_busy, error;
  logic [11:0] cmd_op;
  logic [5:0] cmd_selector, wait_token, signal_token;
  logic [63:0] cmd_value0, cmd_value1, cmd_value2, wait_count;

  logic [Ports-1:0] tcm_req, tcm_we, tcm_gnt, tcm_rvalid;
  logic [32*Ports-1:0] tcm_line;
  logic [Ports*LineBytes-1:0] tcm_be;
  logic [8*Ports*LineBytes-1:0] tcm_wdata, tcm_rdata;

  logic awvalid, awready, wvalid, wready, wlast, bvalid, bready, arvalid, arready, rvalid, rready, rlast;
  logic [3:0] awid, bid, arid, rid;
  logic [63:0] awaddr, araddr;
  logic [7:0] awlen, arlen;
  logic [2:0] awsize, arsize;
  logic [1:0] awburst, arburst;
  logic [8*BusBytes-1:0] wdata, rdata;
  logic [BusBytes-1:0] wstrb;

  hexlane_dma u_dma (
      .clk_i(clk), .rst_ni(rst_n),
      .cmd_valid_i(cmd_valid), .cmd_ready_o(cmd_ready), .cmd_op_i(cmd_op), .cmd_selector_i(cmd_selector),
      .cmd_value0_i(cmd_value0), .cmd_value1_i(cmd_value1), .cmd_value2_i(cmd_value2),
      .wait_valid_o(wait_valid), .wait_ready_i(wait_ready), .wait_token_o(wait_token),
      .wait_count_o(wait_count),
      .signal_valid_o(signal_valid), .signal_ready_i(signal_ready), .signal_token_o(signal_token),
      .idle_o(idle), .busy_o(unused_busy), .error_o(error),
      .tcm_req_o(tcm_req), .tcm_we_o(tcm_we), .tcm_line_o(tcm_line), .tcm_be_o(tcm_be),
      .tcm_wdata_o(tcm_wdata), .tcm_gnt_i(tcm_gnt), .tcm_rvalid_i(tcm_rvalid), .tcm_rdata_i(tcm_rdata),
      .axi_awvalid_o(awvalid), .axi_awready_i(awready), .axi_awid_o(awid), .axi_awaddr_o(awaddr),
      .axi_awlen_o(awlen), .axi_awsize_o(awsize), .axi_awburst_o(awburst), .axi_wvalid_o(wvalid),
      .axi_wready_i(wready), .axi_wdata_o(wdata), .axi_wstrb_o(wstrb), .axi_wlast_o(wlast),
      .axi_bvalid_i(bvalid), .axi_bready_o(bready), .axi_bid_i(bid), .axi_arvalid_o(arvalid),
      .axi_arready_i(arready), .axi_arid_o(arid), .axi_araddr_o(araddr), .axi_arlen_o(arlen),
      .axi_arsize_o(arsize), .axi_arburst_o(arburst), .axi_rvalid_i(rvalid), .axi_rready_o(rready),
      .axi_rid_i(rid), .axi_rdata_i(rdata), .axi_rlast_i(rlast),
      .axi_bresp_i(2'b00), .axi_rresp_i(2'b00), .axi_ruser_i(1'b0)
  );

  player u_player (
      .clk_i(clk), .rst_ni(rst_n),
      .cmd_valid_o(cmd_valid), .cmd_ready_i(cmd_ready), .cmd_op_o(cmd_op), .cmd_selector_o(cmd_selector),
      .cmd_value0_o(cmd_value0), .cmd_value1_o(cmd_value1), .cmd_value2_o(cmd_value2),
      .wait_valid_i(wait_valid), .wait_ready_o(wait_ready), .wait_token_i(wait_token),
      .wait_count_i(wait_count),
      .signal_valid_i(signal_valid), .signal_ready_o(signal_ready), .signal_token_i(signal_token),
      .idle_i(idle)
  );

  tcm_model #(.Ports(Ports), .LineBytes(LineBytes), .Latency(hexlane_machine_pkg::TcmLatency)) u_tcm (
      .clk_i(clk), .rst_ni(rst_n),
      .req_i(tcm_req), .we_i(tcm_we), .line_i(tcm_line), .be_i(tcm_be), .wdata_i(tcm_wdata), .gnt_o(tcm_gnt),
      .rvalid_o(tcm_rvalid), .rdata_o(tcm_rdata)
  );

  axi_model #(.BusBytes(BusBytes)) u_axi (
      .clk_i(clk), .rst_ni(rst_n),
      .awvalid_i(awvalid), .awready_o(awready), .awid_i(awid), .awaddr_i(awaddr), .awlen_i(awlen),
      .awsize_i(awsize), .awburst_i(awburst), .wvalid_i(wvalid), .wready_o(wready), .wdata_i(wdata),
      .wstrb_i(wstrb), .wlast_i(wlast), .bvalid_o(bvalid), .bready_i(bready), .bid_o(bid),
      .arvalid_i(arvalid), .arready_o(arready), .arid_i(arid), .araddr_i(araddr), .arlen_i(arlen),
      .arsize_i(arsize), .arburst_i(arburst), .rvalid_o(rvalid), .rready_i(rready), .rid_o(rid),
      .rdata_o(rdata), .rlast_o(rlast)
  );

  always @(posedge clk) if (rst_n && error) $fatal(1, "error_o is high, though every response was OKAY");

endmodule
