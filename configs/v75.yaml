# Like the NPU of the Snapdragon 8 Gen 3 under QNN, fitted to published latencies.
#
# docs/silicon.md has the method and the error. Keys that are not here are inferred: they are base's.
version: 1
extends: base
toolchain: qnn
cores: 1 # measured: one matrix unit
clock_mhz: 1591 # fitted
launch_us: 56 # fitted

vector:
  bytes: 128 # documented
  contexts: 4 # measured
  issue_interval: 2 # inferred: as v73

matrix:
  m: 32 # documented: the side of a tile
  n: 32 # documented
  k: 8 # fitted
  output_lanes: 80 # inferred: as v73
  passes_16bit: 2 # inferred
  passes_fp16: 3 # fitted

tcm:
  kib: 8192 # documented

dram:
  gb_per_s: 76.8 # fitted
