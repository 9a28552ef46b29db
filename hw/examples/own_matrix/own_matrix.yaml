# tiny, with the matrix unit of this folder.
version: 1
extends: tiny
rtl:
  matrix:
    top: row_matrix
    files: [rtl/row_matrix.f]
    defines: {ROW_MATRIX_CHECKS: 1}
    parameters: {Lanes: 32}
    opcodes: [mx.set, mx.mac, mx.raw, mx.signal, mx.wait]
