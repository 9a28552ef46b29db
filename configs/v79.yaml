# Like the NPU of the Snapdragon 8 Elite under QNN, fitted to published latencies.
#
# docs/silicon.md has the method and the error. Keys that are not here are inferred: they are base's.
version: 1
extends: base
toolchain: qnn
cores: 1 # measured: one matrix unit
clock_mhz: 1690 # fitted
launch_us: 26 # fitted

vector:
  bytes: 128 # documented
  contexts: 6 # measured
  issue_interval: 2 # inferred: as v73

matrix:
  m: 32 # documented: the side of a tile
  n: 32 # documented
  k: 10 # fitted
  output_lanes: 110 # measured: about 9 cycles for a tile
  passes_16bit: 2 # inferred
  passes_fp16: 3 # fitted

tcm:
  kib: 8192 # documented

dram:
  gb_per_s: 84.8 # fitted
