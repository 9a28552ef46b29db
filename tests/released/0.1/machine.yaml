version: 1
cores: 1
clock_mhz: 500
launch_us: 0
area:
  thread_um2: 29300
  lane_um2_per_byte: 1950
  register_um2_per_byte: 4.8
  mac_um2: 168
  output_lane_um2: 4440
  tcm_mm2_per_mib: 0.875
  tcm_port_um2_per_byte: 200
  dram_mm2_per_gb_per_s: 0.145
dma:
  engines: 1
  queue_depth: 8
  burst_bytes: 32
  outstanding: 34
  setup_cycles: 4
  descriptor_cache: 8
dram:
  gb_per_s: 4
  latency_ns: 80
  row_miss_ns: 30
  channels: 1
  banks: 16
  row_bytes: 2048
  stripe_bytes: 256
  burst_bytes: 32
  outstanding: 34
energy:
  instruction_pj: 8.5
  register_pj_per_byte: 0.072
  lane_add_pj_per_byte: 0.0075
  lane_multiply_pj_per_byte: 0.17
  mac_pj: 0.1
  fp16_mac_pj: 0.72
  matrix_result_pj: 1.51
  tcm_pj_per_byte: 1.75
  tcm_size_exponent: 0.144
  dram_pj_per_byte: 64
  leakage_mw_per_mm2: 12.6
interconnect:
  latency: 6
  bytes_per_cycle: 32
matrix:
  m: 8
  n: 8
  k: 4
  accumulator_tiles: 4
  feed_bytes: 64
  staging_buffers: 2
  output_lanes: 16
  output_latency: 4
  queue_depth: 8
  passes_16bit: 2
  passes_fp16: 4
scalar:
  threads: 5
  issue_interval: 1
  multiply_latency: 3
  load_latency: 4
  branch_penalty: 2
sync:
  token_latency: 4
  command_latency: 2
  barrier_latency: 40
tcm:
  kib: 256
  banks: 8
  bank_bytes: 32
  latency: 2
vector:
  bytes: 32
  contexts: 3
  issue_interval: 2
  early_distance: 2
  load_extra_cycles: 0
  extract_latency: 16
  gather_cycles: 12
  gather_latency: 84
  least_pixel_bytes: 1
