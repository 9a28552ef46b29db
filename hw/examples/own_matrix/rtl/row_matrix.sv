// A small matrix unit for plain products of 8-bit integers, stored as i32. It has no staging buffers and no
// array: operands stream from one TCM port straight into a row of multipliers.
module row_matrix #(
    parameter int Lanes = 8,
    localparam int Ports = hexlane_machine_pkg::MatrixOutputPorts + hexlane_machine_pkg::MatrixFeedPorts,
    localparam int LineBits = hexlane_machine_pkg::TcmBankBytes * 8
) (
    input  logic                        clk_i,
    input  logic                        rst_ni,
    input  logic                        cmd_valid_i,
    output logic                        cmd_ready_o,
    input  logic [                11:0] cmd_op_i,
    input  logic [                 5:0] cmd_selector_i,
    input  logic [                63:0] cmd_value0_i,
    input  logic [                63:0] cmd_value1_i,
    input  logic [                63:0] cmd_value2_i,
    output logic                        wait_valid_o,
    input  logic                        wait_ready_i,
    output logic [                 5:0] wait_token_o,
    output logic [                63:0] wait_count_o,
    output logic                        signal_valid_o,
    input  logic                        signal_ready_i,
    output logic [                 5:0] signal_token_o,
    output logic                        idle_o,
    output logic                        busy_o,
    output logic [           Ports-1:0] tcm_req_o,
    output logic [           Ports-1:0] tcm_we_o,
    output logic [        Ports*32-1:0] tcm_line_o,
    output logic [Ports*LineBits/8-1:0] tcm_be_o,
    output logic [  Ports*LineBits-1:0] tcm_wdata_o,
    input  logic [           Ports-1:0] tcm_gnt_i,
    input  logic [           Ports-1:0] tcm_rvalid_i,
    input  logic [  Ports*LineBits-1:0] tcm_rdata_i
);
  import hexlane_isa_pkg::*;
  `include "row_matrix_sizes.svh"

  typedef struct packed {
    logic [11:0] op;
    logic [5:0]  selector;
    logic [63:0] value0;
    logic [31:0] value1;
  } command_t;

  // What a read is for.
  typedef struct packed {
    logic is_a, is_signed;
    logic [8:0] zero;
    logic [OffsetBits-1:0] offset;
    logic [15:0] count;
    logic [RowBits-1:0] row;
    logic [ColumnBits-1:0] column;
  } read_t;

  command_t command;
  read_t asked, answered;
  hexlane_matrix_pkg::registers_t registers;
  logic has_command, done, queue_empty, no_reads, drained, multiplies, stores, ends_run, ends_row, ends_all;
  logic has_a_q;
  logic [31:0] row_q, depth_q, column_q, address, count, sum;
  logic unused_room, unused_tag, unused_inputs;

  // A command stays at the head of the queue until it is done.
  hexlane_fifo #(
      .Width  ($bits(command_t)),
      .Depth  (hexlane_machine_pkg::MatrixQueueDepth),
      .Latency(hexlane_machine_pkg::SyncCommandLatency)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .write_valid_i(cmd_valid_i),
      .write_ready_o(cmd_ready_o),
      .write_data_i ({cmd_op_i, cmd_selector_i, cmd_value0_i, cmd_value1_i[31:0]}),
      .read_valid_o (has_command),
      .read_ready_i (done),
      .read_data_o  (command),
      .empty_o      (queue_empty)
  );

  hexlane_matrix_registers u_registers (
      .clk_i,
      .rst_ni,
      .write_i    (has_command && command.op == OpMxSet),
      .number_i   (command.selector),
      .value_i    (command.value0[31:0]),
      .registers_o(registers)
  );

  assign drained = no_reads && !busy_o;
  assign idle_o = queue_empty && drained;
  assign multiplies = has_command && command.op == OpMxMac;
  assign stores = has_command && command.op == OpMxRaw && drained;
  assign wait_valid_o = has_command && command.op == OpMxWait;
  assign wait_token_o = command.selector;
  assign wait_count_o = command.value0;
  assign signal_valid_o = has_command && command.op == OpMxSignal;
  assign signal_token_o = command.selector;
  assign done = command.op == OpMxSet || (wait_valid_o && wait_ready_i) || (signal_valid_o && signal_ready_i) ||
      (tcm_gnt_i[0] && ends_all);

  // For each row and each step of the depth: an element of A, then B's row in runs. Or one result at a time.
  always_comb begin
    if (stores) address = command.value0[31:0] + row_q * registers.out_pitch + column_q * 4;
    else if (has_a_q) address = command.value1 + depth_q * registers.b_pitch + column_q;
    else address = command.value0[31:0] + row_q * registers.a_pitch + depth_q;
    count = stores ? 1 : 32'(registers.columns) - column_q;
    if (count > Lanes) count = Lanes;
    if (count > LineBytes - address % LineBytes) count = LineBytes - address % LineBytes;
  end
  assign ends_run = (stores || has_a_q) && column_q + count == 32'(registers.columns);
  assign ends_row = ends_run && (stores || depth_q + 1 == 32'(registers.depth));
  assign ends_all = ends_row && row_q + 1 == 32'(registers.rows);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {has_a_q, row_q, depth_q, column_q} <= '0;
    end else if (tcm_gnt_i[0]) begin
      has_a_q <= multiplies && !ends_run;
      if (stores || has_a_q) column_q <= ends_run ? 0 : column_q + count;
      if (ends_run) depth_q <= ends_row ? 0 : depth_q + 1;
      if (ends_row) row_q <= ends_all ? 0 : row_q + 1;
    end
  end

  assign tcm_req_o = Ports'(multiplies || stores);
  assign tcm_we_o = Ports'(stores);
  assign tcm_line_o = (Ports * 32)'(address[31:OffsetBits]);
  assign tcm_be_o = (Ports * LineBytes)'(4'hf) << address % LineBytes;
  assign tcm_wdata_o = (Ports * LineBits)'({(LineBytes / 4) {sum}});
  assign unused_inputs = ^{cmd_value1_i, cmd_value2_i, tcm_gnt_i, tcm_rvalid_i, tcm_rdata_i, registers};

  assign asked = '{
          is_a: !has_a_q,
          is_signed: (has_a_q ? registers.b_type : registers.a_type) == TypeI8,
          zero: has_a_q ? registers.b_zero[8:0] : registers.a_zero[8:0],
          offset: OffsetBits'(address),
          count: 16'(count),
          row: RowBits'(row_q),
          column: ColumnBits'(column_q)
      };

  // It has a place for each read that can be on its way.
  hexlane_fifo #(
      .Width($bits(read_t)),
      .Depth(hexlane_machine_pkg::TcmLatency + 1)
  ) u_reads (
      .clk_i,
      .rst_ni,
      .write_valid_i(multiplies && tcm_gnt_i[0]),
      .write_ready_o(unused_room),
      .write_data_i (asked),
      .read_valid_o (unused_tag),
      .read_ready_i (tcm_rvalid_i[0]),
      .read_data_o  (answered),
      .empty_o      (no_reads)
  );

  row_matrix_lanes #(
      .Lanes(Lanes)
  ) u_lanes (
      .clk_i,
      .rst_ni,
      .valid_i      (tcm_rvalid_i[0]),
      .is_a_i       (answered.is_a),
      .is_signed_i  (answered.is_signed),
      .zero_i       (answered.zero),
      .line_i       (tcm_rdata_i[LineBits-1:0]),
      .offset_i     (answered.offset),
      .count_i      (answered.count),
      .row_i        (answered.row),
      .column_i     (answered.column),
      .busy_o,
      .take_i       (stores && tcm_gnt_i[0]),
      .take_row_i   (RowBits'(row_q)),
      .take_column_i(ColumnBits'(column_q)),
      .sum_o        (sum)
  );

`ifdef ROW_MATRIX_CHECKS
  // Without these, the lock-step checker finds the wrong results instead.
  always_ff @(posedge clk_i) begin
    if (multiplies) begin
      assert (registers.a_type inside {TypeU8, TypeI8} && registers.b_type inside {TypeU8, TypeI8})
      else $error("row_matrix multiplies only 8-bit integers");
      assert (registers.taps_x * registers.taps_y == 1 && registers.rows_y == 1 && !registers.b_transposed)
      else $error("row_matrix has no taps, no groups of rows and no transposed B");
    end
    if (stores) begin
      assert (registers.out_type == TypeI32 && address % 4 == 0)
      else $error("row_matrix stores only aligned i32");
    end
  end
`endif

endmodule
