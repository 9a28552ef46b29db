// What the parts of a DMA engine hand to each other. Addresses have 48 bits, and their sums wrap.
package hexlane_dma_pkg;

  // Without a declaration that survives optimisation, Verilator 5.006 drops a package's coverage points.
  typedef logic keeps_coverage_t  /*verilator public*/;

  parameter int Axes = 3;
  parameter int DescriptorBytes = 64;

  parameter logic [3:0] DataId = 4'd0;
  parameter logic [3:0] DescriptorId = 4'd1;
  parameter logic [1:0] BurstIncr = 2'b01;

  // A descriptor with its chain's offsets added. Each axis has 32 bits of the last three fields.
  typedef struct packed {
    logic        fills;
    logic        indexed;
    logic [63:0] source;
    logic [47:0] destination;
    logic [31:0] run_bytes;
    logic [95:0] counts;
    logic [95:0] source_strides;
    logic [95:0] destination_strides;
  } transfer_t;
  parameter int TransferBits = 434;

  // What the write side needs to know of a burst.
  typedef struct packed {
    logic        from_tcm;
    logic        from_dram;
    logic [6:0]  lane;          // Of its first byte, in a beat from DRAM.
    logic        uses_pattern;  // In place of whatever was read.
    logic [63:0] pattern;
    logic [47:0] destination;
    logic [7:0]  bytes;
  } burst_t;
  parameter int BurstBits = 130;

  function automatic logic is_dram(input logic [47:0] address);
    is_dram = {16'b0, address} >= hexlane_isa_pkg::DramBase;
  endfunction

  function automatic logic [47:0] widen(input logic [31:0] stride);
    widen = {{16{stride[31]}}, stride};
  endfunction

endpackage
