# With all eight accumulator tiles in use, a chunk of depth 128 takes 24 cycles to feed and 64 to
# multiply, so after the first chunk the array never waits. The thread waits for room in the queue.
#
#   the first mx.mac is the fifth packet, and reaches the unit in cycle  6
#   (64 + 128) rows through 8 ports; the last read is in                 29
#   its data is at the array in                                          31
#   100 x (64 x 128 x 512) MACs at 16,384 a cycle take 25,600            25,631
#   fill 10, 8,192 results at 256 a cycle, output stage 4                25,677
# cycles: 25677
# stall: queue_full
.version 1
  mx.set rows, 2 * matrix.m
  mx.set columns, matrix.accumulator_tiles / 2 * matrix.n
  mx.set depth, 512
  { loop0 100; mov r3, 4096 }
  { mx.mac r0, r0 }:endloop0
  mx.set out_pitch, matrix.accumulator_tiles / 2 * matrix.n
  mx.raw r3
  halt
