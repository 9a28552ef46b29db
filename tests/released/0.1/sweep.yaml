version: 1
models:
  - {model: conv.hlx, name: conv, inputs: {image: image.npy}, weight: 3}
  - gemm.s
config: machine.yaml
set: {clock_mhz: 1000}
points:
  - {tcm.banks: 4}
  - {tcm.banks: 8}
grid:
  dram.gb_per_s: {from: 2, to: 8, times: 4}
constraints:
  - area_mm2 <= 25
