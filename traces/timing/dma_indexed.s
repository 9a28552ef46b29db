# Indexed DMA takes a cycle to read each index, and then the row's bursts, whatever the indices are. This picks
# 32 rows of 32 bytes. The table is line 0, the indices line 1 and the result lines 8 to 15, so no bank is shared.
#
#   dma.start is the third packet, and reaches the engine in cycle                4
#   the descriptor comes from DRAM in 155, as in dma_contiguous.s                 159
#   set-up takes 4, and TCM's latency 2, so the first index is read in            165
#   indices and rows take turns, so the last row is read 63 later                 228
#   it is written 2 later, and has landed 1 after that                            231
#
# set: clock_mhz=1000 dram.gb_per_s=16 dram.channels=1
# cycles: 231
.version 1
.data pick
  .descriptor indexed=1, src=0, dst=1024, bytes=32, count0=32, src_stride0=32, dst_stride0=32
.code
  { mov r3, pick; mov r4, 128; mov r5, i32; mov r6, 4 }
  dma.index e0, r4, r5, r6
  dma.start e0, r3, r0, r0
  halt
