localparam int LineBytes = hexlane_machine_pkg::TcmBankBytes;
localparam int MaxRows = hexlane_machine_pkg::MatrixAccumulatorTiles * hexlane_machine_pkg::MatrixM;
localparam int MaxColumns = hexlane_machine_pkg::MatrixAccumulatorTiles * hexlane_machine_pkg::MatrixN;
localparam int RowBits = $clog2(MaxRows);
localparam int ColumnBits = $clog2(MaxColumns);
localparam int OffsetBits = $clog2(LineBytes);
