# Blocks of 24 along a depth of 64, with a scale and a zero point for each block and column. With pitches
# of 0 every row is the same line, so no bank is wanted twice.
#
#   the mx.mac is the ninth packet, and reaches the unit in cycle             10
#   (32 + 64) rows, and 3 of each plane, through 8 ports take 13 cycles       22
#   the last read's data is at the array 2 later                              24
#   a step of 16 ends with its block, so 24 + 24 + 16 take 2 + 2 + 1 cycles   29
#   fill 10, 1,024 results at 256 a cycle, output stage 4                     47
# cycles: 47
.version 1
  mx.set rows, matrix.m
  mx.set columns, matrix.n
  mx.set depth, 64
  mx.set b_type, i4
  mx.set block_depth, 24
  mx.set scales, 0
  mx.set scales_type, u16
  mx.set zeros, 0
  { mx.mac r0, r0; mov r3, 4096 }
  mx.set out_pitch, matrix.n
  mx.raw r3
  halt
