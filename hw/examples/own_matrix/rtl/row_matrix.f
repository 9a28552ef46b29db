// Paths are relative to this list.
+incdir+include
row_matrix_lanes.sv
row_matrix.sv
