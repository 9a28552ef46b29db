// Reads what `hexlane rtl export --block dma` wrote; docs/testbench.md has the formats.
package export_pkg;
  import hexlane_semantics_pkg::hexlane_data_t;

  typedef struct packed {
    int after;
    bit [11:0] op;
    bit [5:0] selector;
    longint value0;
    longint value1;
    longint value2;
  } command_t;

  typedef struct packed {
    longint address;
    int bytes;
    hexlane_data_t data;
  } line_t;

  typedef struct packed {
    int step;
    bit [5:0] token;
  } signal_t;

  // A file of lines of memory, by step. Those of memory.txt count as step 0's.
  class lines_by_step;
    line_t lines[int][$];

    function void read(string path, bit has_steps);
      int file = open(path);
      int step = 0;
      longint address;
      int bytes;
      hexlane_data_t data;
      forever begin
        if (has_steps) begin
          if ($fscanf(file, "%h %h %h %h", step, address, bytes, data) != 4) break;
        end else if ($fscanf(file, "%h %h %h", address, bytes, data) != 3) break;
        lines[step].push_back({address, bytes, data});
      end
      close(file, path);
    endfunction

    function int size(int step);
      return lines.exists(step) != 0 ? lines[step].size() : 0;
    endfunction
  endclass

  command_t commands[$];
  signal_t  signals [$];

  function automatic int open(string path);
    int file;
    file = $fopen(path, "r");
    if (file == 0) $fatal(1, "%s: cannot read", path);
    return file;
  endfunction

  function automatic void close(int file, string path);
    if ($feof(file) == 0) $fatal(1, "%s: a line is malformed", path);
    $fclose(file);
  endfunction

  // Returns the number of steps.
  function automatic int read_manifest(string path);
    int file = open(path);
    int version, steps;
    string block;
    if ($fscanf(file, "hexlane-export %h block %s instance %*h steps %h", version, block, steps) < 3)
      $fatal(1, "%s: this is not a manifest", path);
    if (version != 1 || block != "dma") $fatal(1, "%s: expected version 1 and block dma", path);
    $fclose(file);
    return steps;
  endfunction

  function automatic void read_commands(string path);
    int file = open(path);
    int after;
    bit [11:0] op;
    bit [5:0] selector;
    longint value0, value1, value2;
    while ($fscanf(file, "%*h %*h %h %h %h %h %h %h", after, op, selector, value0, value1, value2) >= 6)
      commands.push_back({after, op, selector, value0, value1, value2});
    close(file, path);
  endfunction

  function automatic void read_signals(string path);
    int file = open(path);
    int step;
    bit [5:0] token;
    while ($fscanf(file, "%h %h", step, token) == 2) signals.push_back({step, token});
    close(file, path);
  endfunction

endpackage
