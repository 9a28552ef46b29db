// The bytes behind both memory models, and the check of each write to them.
package memory_pkg;
  import export_pkg::line_t;

  // The values that each byte has still to be given, oldest first, according to one reference.
  class scoreboard;
    string name;
    bit [39:0] owed[longint][$];  // The step, and the value.
    int owed_in_step[int];

    function new(string title);
      name = title;
    endfunction

    function void add(int step, line_t line);
      for (int i = 0; i < line.bytes; i++) owed[line.address+longint'(i)].push_back({step, line.data[8*i+:8]});
      if (owed_in_step.exists(step) == 0) owed_in_step[step] = 0;
      owed_in_step[step] += line.bytes;
    endfunction

    // Steps from `held_from` on are behind a wait.
    function void land(longint address, bit [7:0] value, int held_from);
      bit [39:0] oldest;
      int step;
      if (owed.exists(address) == 0) $fatal(1, "%s has no write to address 0x%0h", name, address);
      oldest = owed[address].pop_front();
      step   = oldest[39:8];
      if (value != oldest[7:0])
        $fatal(1, "step 0x%0h, address 0x%0h: %s has 0x%h, the RTL wrote 0x%h", step, address, name,
               oldest[7:0], value);
      if (step >= held_from) $fatal(1, "step 0x%0h writes before the wait in step 0x%0h", step, held_from);
      if (owed[address].size() == 0) owed.delete(address);
      owed_in_step[step] -= 1;
      if (owed_in_step[step] == 0) owed_in_step.delete(step);
    endfunction

    function void check_landed_before(int step);
      // verilator lint_off UNDRIVEN
      int oldest;  // first() sets it, which Verilator 5.006 does not see.
      // verilator lint_on UNDRIVEN
      if (owed_in_step.first(oldest) != 0 && oldest < step)
        $fatal(1, "step 0x%0h: %s has %0d more bytes than the RTL wrote", oldest, name, owed_in_step[oldest]);
    endfunction
  endclass

  bit [7:0] contents[longint];
  scoreboard exported;
  scoreboard computed;
  int first_held_step;
  longint bytes_checked;
  int unsigned stall_percent;

  function automatic bit stalls();
    return $urandom_range(99) < stall_percent;
  endfunction

  function automatic void load(line_t line);
    for (int i = 0; i < line.bytes; i++) contents[line.address+longint'(i)] = line.data[8*i+:8];
  endfunction

  // No result may depend on a byte that the export leaves out, so those read as noise.
  function automatic bit [7:0] read_byte(longint address);
    return contents.exists(address) != 0 ? contents[address] : 8'($urandom);
  endfunction

  function automatic void write_byte(longint address, bit [7:0] value);
    computed.land(address, value, first_held_step);
    exported.land(address, value, first_held_step);
    contents[address] = value;
    bytes_checked++;
  endfunction

endpackage
