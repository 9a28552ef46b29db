.version 1
.made_for "machine"
.require cores, 1
.require dma.engines, 1
.require matrix.accumulator_tiles, 4
.require matrix.m, 8
.require matrix.n, 8
.require scalar.threads, 5
.require tcm.kib, 256
.require vector.bytes, 32
.require vector.contexts, 3
.assume "64-bit integers are computed in 32 bits."
.entry thread0, core=0, thread=0
.entry thread4, core=0, thread=4
.layer "Gather_0", macs=0, matrix_macs=0, least_dram_bytes=128, nodes=["Gather_0"], tiling="1 tile [1, 8, 8] of [1, 8, 8] on DMA, into DRAM"
.layer "Add_1", macs=0, matrix_macs=0, least_dram_bytes=128, nodes=["Add_1"], tiling="1 tile [1, 1] of [1, 1] on 3 contexts, into DRAM"

.code
.layer
.line
.layer 1  # "Add_1"
kernel0:
  { vld v0, [r1]; mov r9, -4; mov r10, -4; mov r11, 31 }
  { vld v1, [r1 + 32]; mov r12, -4 }
  vld v2, [r2]
  { vdeal v5:4, v1, v0, r9; vld v3, [r2 + 32] }
  vdeal v7:6, v3, v2, r10
  vadd.w v8, v4, v6
  vasr.w v9, v8, r11
  vshuff v11:10, v9, v8, r12
  vst [r3], v10
  { vst [r3 + 32], v11; ret r31 }
thread0:
  { wait t4, 5; mov r1, 128; mov r2, 192 }
  { mov r3, 256; call r31, kernel0 }
  signal t0
  halt
.layer 0  # "Gather_0"
thread4:
  { mov r9, 0x40000500; mov r10, 0x40000000; mov r11, 5; mov r12, 3 }
  { dma.start e0, r9, r10, r0; mov r13, 0x40000540; mov r14, 0x40000400 }
  { dma.signal e0, t4; mov r15, 64; mov r16, 0x40000500 }
  { dma.wait e0, t4, 1; mov r17, 64; mov r18, 0x40000200 }
  dma.index e0, r0, r11, r12
  dma.start e0, r13, r14, r15
  dma.signal e0, t4
  dma.wait e0, t4, 2
  dma.start e0, r16, r17, r18
  dma.signal e0, t4
.layer 1  # "Add_1"
  { mov r19, 0x40000500; mov r20, 0x40000000; mov r21, 128; mov r22, 0x40000500 }
  { dma.start e0, r19, r20, r21; mov r23, 0x40000100; mov r9, 192 }
  { dma.signal e0, t4; mov r10, 0x40000500; mov r11, 256 }
  { dma.start e0, r22, r23, r9; mov r12, 0x40000300 }
  dma.signal e0, t4
  dma.wait e0, t0, 1
  dma.start e0, r10, r11, r12
  dma.signal e0, t4
  halt

.input "ids", i64, [8], at=0x40000000, limits=[3], narrow=1
.input "offsets", i64, [8], at=0x40000100, narrow=1
.output "rows", f32, [8, 2], at=0x40000200
.output "sums", i64, [8], at=0x40000300
.data "table#4", at=0x40000400
  .hex "0000803f0000004000004040000080400000a0400000c040"
.data "#descriptors", at=0x40000500
  .hex "00000000000000000000000000000000000000000000000040000000010000000000000000000000010000000000000000000000010000000000000000000000"
  .hex "02000000000000000000000000000000000000000000000008000000080000000800000008000000010000000000000000000000010000000000000000000000"
.tapped "rows", 64
.tapped "sums", 64
.tap 0, 0, 4, 2, 64, 0, 64
.tap 1, 0, 0, 1, 256, 0, 64
