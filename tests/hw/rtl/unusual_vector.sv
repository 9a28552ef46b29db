// A vector context behind a buffer, so that it takes a packet before it makes that packet's accesses.
// With +fault=NAME it also breaks one rule.
module unusual_vector #(
    localparam int Width     = hexlane_machine_pkg::VectorBytes * 8,
    localparam int Ports     = hexlane_machine_pkg::VectorPorts,
    localparam int LineBytes = hexlane_machine_pkg::TcmBankBytes
) (
    input  logic                         clk_i,
    input  logic                         rst_ni,
    input  logic                         preset_valid_i,
    input  logic [                  5:0] preset_register_i,
    input  logic [            Width-1:0] preset_data_i,
    input  logic                         packet_valid_i,
    output logic                         packet_ready_o,
    input  logic [                 47:0] packet_op_i,
    input  logic [                 79:0] packet_fields_i,
    input  logic [                127:0] packet_s_i,
    input  logic [                127:0] packet_n_i,
    output logic [                  1:0] stall_o,
    output logic                         accessing_o,
    output logic                         idle_o,
    output logic [                  9:0] retire_valid_o,
    output logic [                159:0] retire_packet_o,
    output logic [                 59:0] retire_register_o,
    output logic [         10*Width-1:0] retire_data_o,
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

  bit wrong_result, wrong_predicate, wrong_extract, wrong_store, stray_write, no_result, spurious_result;
  bit never_ready, never_idle, not_accessing, unsteady_request;

  initial begin
    wrong_result = $test$plusargs("fault=wrong_result");
    wrong_predicate = $test$plusargs("fault=wrong_predicate");
    wrong_extract = $test$plusargs("fault=wrong_extract");
    wrong_store = $test$plusargs("fault=wrong_store");
    stray_write = $test$plusargs("fault=stray_write");
    no_result = $test$plusargs("fault=no_result");
    spurious_result = $test$plusargs("fault=spurious_result");
    never_ready = $test$plusargs("fault=never_ready");
    never_idle = $test$plusargs("fault=never_idle");
    not_accessing = $test$plusargs("fault=not_accessing");
    unsteady_request = $test$plusargs("fault=unsteady_request");
  end

  logic holds_d, holds_q, was_refused_q, ready, idle;
  logic [47:0] op_q;
  logic [79:0] fields_q;
  logic [127:0] s_q, n_q;
  logic [9:0] retire_valid;
  logic [10*Width-1:0] retire_data;
  logic [31:0] extract_data;
  logic [Ports-1:0] req;
  logic [Ports*LineBytes-1:0] be;
  logic [Ports*LineBytes*8-1:0] wdata;

  assign packet_ready_o = !holds_q && !never_ready;
  assign holds_d = holds_q ? !ready : packet_valid_i && packet_ready_o;
  assign accessing_o = holds_d && !not_accessing;
  assign idle_o = idle && !holds_q && !never_idle;

  always_ff @(posedge clk_i) begin
    holds_q <= rst_ni && holds_d;
    was_refused_q <= rst_ni && (req & ~tcm_gnt_i) != '0;
    if (!holds_q) {op_q, fields_q, s_q, n_q} <= {packet_op_i, packet_fields_i, packet_s_i, packet_n_i};
  end

  hexlane_vector u_vector (
      .*,
      .packet_valid_i (holds_q),
      .packet_ready_o (ready),
      .packet_op_i    (op_q),
      .packet_fields_i(fields_q),
      .packet_s_i     (s_q),
      .packet_n_i     (n_q),
      .accessing_o    (),
      .idle_o         (idle),
      .retire_valid_o (retire_valid),
      .retire_data_o  (retire_data),
      .extract_data_o (extract_data),
      .tcm_req_o      (req),
      .tcm_be_o       (be),
      .tcm_wdata_o    (wdata)
  );

  always_comb begin
    retire_valid_o = no_result ? '0 : retire_valid;
    if (spurious_result) retire_valid_o[1] = retire_valid[0];
    retire_data_o = retire_data;
    retire_data_o[40] = retire_data[40] ^ wrong_result;
    retire_data_o[9] = retire_data[9] ^ (wrong_predicate && retire_register_o[5]);
    extract_data_o = extract_data ^ 32'(wrong_extract);
    tcm_req_o = unsteady_request && was_refused_q ? '0 : req;
    tcm_be_o = stray_write ? '1 : be;
    tcm_wdata_o = wdata;
    tcm_wdata_o[56] = wdata[56] ^ wrong_store;
  end

endmodule
