// The command queue. Takes one command a cycle while the feed is free, and hands it to its stage.
module hexlane_matrix_commands #(
    parameter int Depth   = hexlane_machine_pkg::MatrixQueueDepth,
    parameter int Latency = hexlane_machine_pkg::SyncCommandLatency
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic        cmd_valid_i,
    output logic        cmd_ready_o,
    input  logic [11:0] cmd_op_i,
    input  logic [ 5:0] cmd_selector_i,
    input  logic [63:0] cmd_value0_i,
    input  logic [31:0] cmd_value1_i,

    output logic        wait_valid_o,
    input  logic        wait_ready_i,
    output logic [ 5:0] wait_token_o,
    output logic [63:0] wait_count_o,

    output logic       signal_valid_o,
    input  logic       signal_ready_i,
    output logic [5:0] signal_token_o,

    output hexlane_matrix_pkg::registers_t registers_o,

    // An mx.mac. No command is taken until the feed has read all of its operands.
    output logic        product_valid_o,
    output logic [31:0] product_a_o,
    output logic [31:0] product_b_o,
    output logic        product_opens_o,
    input  logic        feeding_i,

    output logic                       store_valid_o,
    input  logic                       store_ready_i,
    output hexlane_matrix_pkg::store_t store_o,

    input  hexlane_matrix_pkg::serial_t chunks_fed_i,
    input  hexlane_matrix_pkg::serial_t chunks_issued_i,
    input  hexlane_matrix_pkg::serial_t stores_landed_i,
    output logic                        idle_o
);

  logic [11:0] op;
  logic [5:0] selector;
  logic [63:0] value0;
  logic [31:0] value1;
  logic has_command, offered, takes, queue_empty, is_raw, is_signal, signal_room, signals_empty;
  logic holds_sums_q;
  hexlane_matrix_pkg::serial_t stores_sent_q;

  hexlane_fifo #(
      .Width  (12 + 6 + 64 + 32),
      .Depth  (Depth),
      .Latency(Latency)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .write_valid_i(cmd_valid_i),
      .write_ready_o(cmd_ready_o),
      .write_data_i ({cmd_op_i, cmd_selector_i, cmd_value0_i, cmd_value1_i}),
      .read_valid_o (has_command),
      .read_ready_i (takes),
      .read_data_o  ({op, selector, value0, value1}),
      .empty_o      (queue_empty)
  );

  assign offered = has_command && !feeding_i;
  assign is_raw = op == hexlane_isa_pkg::OpMxRaw;
  assign is_signal = offered && op == hexlane_isa_pkg::OpMxSignal;
  assign wait_valid_o = offered && op == hexlane_isa_pkg::OpMxWait;
  assign product_valid_o = offered && op == hexlane_isa_pkg::OpMxMac;
  assign store_valid_o = offered && (op == hexlane_isa_pkg::OpMxStore || is_raw);
  assign takes = wait_valid_o ? wait_ready_i : store_valid_o ? store_ready_i : is_signal ? signal_room : offered;

  assign wait_token_o = selector;
  assign wait_count_o = value0;
  assign product_a_o = value0[31:0];
  assign product_b_o = value1;
  assign product_opens_o = !holds_sums_q;
  assign idle_o = queue_empty && signals_empty && !feeding_i && stores_landed_i == stores_sent_q;

  hexlane_matrix_registers u_registers (
      .clk_i,
      .rst_ni,
      .write_i (offered && op == hexlane_isa_pkg::OpMxSet),
      .number_i(selector),
      .value_i (value0[31:0]),
      .registers_o
  );

  // A store takes its registers along, since later commands may change them before it runs.
  always_comb begin
    store_o.conversion.out_type = registers_o.out_type;
    store_o.conversion.zero = is_raw ? 32'd0 : registers_o.out_zero;
    store_o.conversion.low = is_raw ? hexlane_matrix_result_pkg::NoLowClamp : registers_o.out_min;
    store_o.conversion.high = is_raw ? hexlane_matrix_result_pkg::NoHighClamp : registers_o.out_max;
    store_o.conversion.rounding = registers_o.rounding;
    store_o.conversion.floats = hexlane_matrix_pkg::sums_floats(registers_o.a_type, registers_o.b_type);
    store_o.conversion.raw = is_raw;
    store_o.rows_in_group = registers_o.rows;
    store_o.rows = registers_o.rows * registers_o.rows_y;
    store_o.columns = registers_o.columns;
    store_o.out = value0[31:0];
    store_o.pitch = registers_o.out_pitch;
    store_o.pitch_y = registers_o.out_pitch_y;
    store_o.column_table = value1;
    store_o.chunks_before = chunks_fed_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      holds_sums_q  <= 1'b0;
      stores_sent_q <= '0;
    end else if (product_valid_o) begin
      holds_sums_q <= 1'b1;
    end else if (store_valid_o && store_ready_i) begin
      holds_sums_q  <= 1'b0;
      stores_sent_q <= stores_sent_q + 1'b1;
    end
  end

  hexlane_matrix_signals u_signals (
      .clk_i,
      .rst_ni,
      .valid_i(is_signal),
      .ready_o(signal_room),
      .token_i(selector),
      .chunks_fed_i,
      .chunks_issued_i,
      .stores_sent_i(stores_sent_q),
      .stores_landed_i,
      .signal_valid_o,
      .signal_ready_i,
      .signal_token_o,
      .empty_o(signals_empty)
  );

endmodule
