# One step of the array, from an empty pipeline to the result in TCM. With pitches of 0 every row is
# the same line, so no bank is wanted twice.
#
#   the mx.mac is the fourth packet, and reaches the unit in cycle     5
#   (32 + 16) rows through 8 ports take 6 cycles; the last read is in  10
#   its data is at the array 2 later                                   12
#   32 x 32 x 16 takes 1 cycle                                         13
#   fill: 5 to spread the operands, 1 to multiply, 4 to add            23
#   1,024 results at 256 a cycle                                       27
#   the output stage is 4 deep                                         31
# cycles: 31
.version 1
  mx.set rows, matrix.m
  mx.set columns, matrix.n
  mx.set depth, matrix.k
  { mx.mac r0, r0; mov r3, 4096 }
  mx.set out_pitch, matrix.n
  mx.raw r3
  halt
