// Stands in for the rest of the chip. It sends the exported commands, answers waits, takes signals, and tells
// the scoreboards what to expect: one from writes.txt, the other from the C interface.
module player (
    input  logic        clk_i,
    input  logic        rst_ni,
    output logic        cmd_valid_o,
    input  logic        cmd_ready_i,
    output logic [11:0] cmd_op_o,
    output logic [ 5:0] cmd_selector_o,
    output logic [63:0] cmd_value0_o,
    output logic [63:0] cmd_value1_o,
    output logic [63:0] cmd_value2_o,
    input  logic        wait_valid_i,
    output logic        wait_ready_o,
    input  logic [ 5:0] wait_token_i,
    input  logic [63:0] wait_count_i,
    input  logic        signal_valid_i,
    output logic        signal_ready_o,
    input  logic [ 5:0] signal_token_i,
    input  logic        idle_i
);
  import hexlane_semantics_pkg::*;
  import export_pkg::*;
  import memory_pkg::*;

  localparam int Patience = 100_000;

  lines_by_step memory = new, updates = new, writes = new;
  chandle semantics;
  int next_step = 0;
  int waits[$];  // The steps of those that have been sent and have not passed.
  int signals_seen = 0;
  int quiet_cycles = 0;
  longint bytes_at_last_edge = 0;

  function automatic void must(int status);
    if (status != HexlaneOk) $fatal(1, "the C interface: %s", hexlane_message());
  endfunction

  function automatic void tell_semantics(line_t line);
    must(hexlane_write_memory(semantics, line.address, line.bytes, line.data));
  endfunction

  initial begin
    string folder;
    int steps;
    if (!$value$plusargs("export=%s", folder)) $fatal(1, "usage: +export=DIR [+stall=PERCENT]");
    if (!$value$plusargs("stall=%d", stall_percent)) stall_percent = 25;
    if (hexlane_semantics_version() != HexlaneSemanticsVersion) $fatal(1, "the library has another version");
    steps = read_manifest({folder, "/manifest.txt"});
    read_commands({folder, "/commands.txt"});
    if (commands.size() != steps) $fatal(1, "commands.txt does not have the manifest's %0d steps", steps);
    read_signals({folder, "/signals.txt"});
    memory.read({folder, "/memory.txt"}, 1'b0);
    updates.read({folder, "/updates.txt"}, 1'b1);
    writes.read({folder, "/writes.txt"}, 1'b1);
    exported = new("writes.txt");
    computed = new("the C interface");
    must(hexlane_create({folder, "/machine.yaml"}, "", semantics));
    for (int i = 0; i < memory.size(0); i++) begin
      load(memory.lines[0][i]);
      tell_semantics(memory.lines[0][i]);
    end
  end

  function automatic void expect_step(int step, command_t command);
    int count;
    for (int i = 0; i < writes.size(step); i++) exported.add(step, writes.lines[step][i]);
    for (int i = 0; i < updates.size(step); i++) tell_semantics(updates.lines[step][i]);
    must(hexlane_execute_command(semantics, int'(command.op), int'(command.selector), command.value0,
                                 command.value1, command.value2));
    must(hexlane_count_writes(semantics, count));
    for (int i = 0; i < count; i++) begin
      longint address;
      int bytes;
      hexlane_data_t data;
      must(hexlane_get_write(semantics, i, address, bytes, data));
      computed.add(step, {address, bytes, data});
    end
  endfunction

  function automatic void apply_updates(int step);
    for (int i = 0; i < updates.size(step); i++) load(updates.lines[step][i]);
  endfunction

  function automatic void check_landed_before(int step);
    exported.check_landed_before(step);
    computed.check_landed_before(step);
  endfunction

  // A wait is sent at once and held where the engine asks for its token; any other command is held here.
  task automatic offer_command();
    command_t command = commands[next_step];
    bit is_wait = command.op == hexlane_isa_pkg::OpDmaWait;
    if (!is_wait && signals_seen < command.after) return;
    if (is_wait) waits.push_back(next_step);
    else apply_updates(next_step);
    expect_step(next_step, command);
    next_step++;
    cmd_valid_o <= 1'b1;
    {cmd_op_o, cmd_selector_o} <= {command.op, command.selector};
    {cmd_value0_o, cmd_value1_o, cmd_value2_o} <= {command.value0, command.value1, command.value2};
  endtask

  task automatic answer_wait();
    command_t command;
    if (waits.size() == 0) $fatal(1, "the RTL waits, but was sent no wait");
    command = commands[waits[0]];
    if (wait_token_i != command.selector || wait_count_i != command.value0)
      $fatal(1, "step 0x%0h: the RTL waits for another token or count", waits[0]);
    if (wait_ready_o) begin
      waits.delete(0);
    end else if (signals_seen >= command.after && !stalls()) begin
      apply_updates(waits[0]);
      wait_ready_o <= 1'b1;
    end
  endtask

  function automatic void take_signal();
    signal_t due;
    if (signals_seen == signals.size()) $fatal(1, "the RTL signals more often than signals.txt");
    due = signals[signals_seen];
    if (due.step >= first_held_step) $fatal(1, "step 0x%0h: the RTL signals too early", due.step);
    if (signal_token_i != due.token)
      $fatal(1, "step 0x%0h: signals.txt has t%0d, the RTL gave t%0d", due.step, due.token, signal_token_i);
    check_landed_before(due.step);
    signals_seen++;
  endfunction

  function automatic void conclude();
    check_landed_before(next_step);
    if (signals_seen < signals.size() || waits.size() > 0) $fatal(1, "the RTL is idle, but owes a handshake");
    $display("PASS: %0d commands, %0d signals and %0d bytes agree with the export and the C interface",
             next_step, signals_seen, bytes_checked);
    hexlane_destroy(semantics);
    $finish;
  endfunction

  always @(posedge clk_i) begin
    if (!rst_ni || cmd_ready_i) cmd_valid_o <= 1'b0;
    wait_ready_o   <= 1'b0;
    signal_ready_o <= rst_ni && !stalls();
    if (rst_ni) begin
      if (signal_valid_i && signal_ready_o) take_signal();
      if (wait_valid_i) answer_wait();
      if (next_step == commands.size()) begin
        if (!cmd_valid_o && idle_i) conclude();
      end else if (!cmd_valid_o || cmd_ready_i) begin
        if (!stalls()) offer_command();
      end
      first_held_step = waits.size() > 0 ? waits[0] : next_step;

      quiet_cycles = bytes_checked != bytes_at_last_edge || cmd_valid_o && cmd_ready_i ? 0 : quiet_cycles + 1;
      bytes_at_last_edge = bytes_checked;
      if (quiet_cycles > Patience) $fatal(1, "the RTL hangs, after %0d commands were offered", next_step);
    end
  end

endmodule
