# motion = max(|after - before| - threshold, 0), on stored values.
#
# r1, r2 and r3 point into TCM, at `rows` elements of before, after and motion. They may have any alignment.
.version 1

  { mov r9, threshold; mov r10, rows; mov r11, vector.bytes }
  { vsplat.b v3, r9; loop0 (rows + vector.bytes - 1) / vector.bytes }
  { min r12, r10, r11; sub r10, r10, r11 }           # The last vector may be a part of one.
  { vldn v0, [r1], r12; mov r1, r1 + vector.bytes }
  { vldn v1, [r2], r12; mov r2, r2 + vector.bytes }
  vabsdiff.ub v2, v0, v1
  vsub.ub.sat v2, v2, v3
  { vstn [r3], v2, r12; mov r3, r3 + vector.bytes }:endloop0
  ret r31
