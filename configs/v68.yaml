# Like the NPU of the QCS6490 under QNN, fitted to published latencies.
#
# docs/silicon.md has the method and the error. Keys that are not here are inferred: they are base's.
version: 1
extends: base
toolchain: qnn
cores: 1 # inferred: one matrix unit
clock_mhz: 814 # fitted
launch_us: 400 # fitted

vector:
  bytes: 128 # documented
  contexts: 2 # documented
  issue_interval: 2 # inferred: as v73

matrix:
  m: 32 # documented: the side of a tile
  n: 32 # documented
  k: 3 # fitted
  output_lanes: 80 # inferred: as v73
  passes_16bit: 2 # inferred
  passes_fp16: 4 # inferred: as base, since no float network was measured on this chip

tcm:
  kib: 2048 # documented

dram:
  gb_per_s: 25.6 # fitted
