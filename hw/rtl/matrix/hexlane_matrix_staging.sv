// One section of the staging buffers. A row keeps its lines as they came from TCM, and is aligned when it is
// read: a read gives, a cycle later, the same window of bytes from each of several rows.
module hexlane_matrix_staging #(
    parameter logic [2:0] Section     = 3'd0,
    parameter int         Buffers     = hexlane_machine_pkg::MatrixStagingBuffers,
    parameter int         Rows        = 1,
    parameter int         LastStart   = 0,  // Of a window, in bytes from the start of its row.
    parameter int         Windows     = 1,
    parameter int         WindowBytes = 1,
    parameter int         Ports       = hexlane_machine_pkg::MatrixFeedPorts,
    parameter int         LineBytes   = hexlane_machine_pkg::TcmBankBytes,
    parameter int         PlaceBits   = hexlane_matrix_pkg::PlaceBits
) (
    input logic clk_i,

    input logic [            Ports-1:0] arrived_i,
    input logic [  Ports*PlaceBits-1:0] places_i,
    input logic [Ports*LineBytes*8-1:0] data_i,

    input  logic                             read_i,
    input  logic [                      3:0] buffer_i,
    input  logic [                     15:0] first_row_i,
    input  logic [                     15:0] start_i,
    output logic [Windows*WindowBytes*8-1:0] windows_o
);

  localparam int LineBits = LineBytes * 8;
  localparam int WindowBits = WindowBytes * 8;
  localparam int LinesInRow = (LastStart + WindowBytes + 2 * LineBytes - 2) / LineBytes;
  localparam int IndexBits = Buffers * Rows > 1 ? $clog2(Buffers * Rows) : 1;
  localparam int OffsetBits = $clog2(LineBytes);

  logic [LinesInRow*LineBits-1:0] rows_q[Buffers*Rows];
  logic [OffsetBits-1:0] offsets_q[Buffers*Rows];

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    logic [3:0] buffer;
    logic [2:0] section;
    logic [15:0] row, line, offset;
    logic [IndexBits-1:0] index;
    logic unused_offset;

    assign {buffer, section, row, line, offset} = places_i[port*PlaceBits+:PlaceBits];
    assign index = IndexBits'(32'(buffer) * Rows + 32'(row));
    assign unused_offset = ^offset;

    always_ff @(posedge clk_i) begin
      if (arrived_i[port] && section == Section) begin
        rows_q[index][line*LineBits+:LineBits] <= data_i[port*LineBits+:LineBits];
        offsets_q[index] <= OffsetBits'(offset);
      end
    end
  end

  function automatic logic [Windows*WindowBits-1:0] windows_from(input logic [IndexBits-1:0] first);
    logic [IndexBits-1:0] index;
    for (int window = 0; window < Windows; window++) begin
      index = first + IndexBits'(window);
      windows_from[window*WindowBits+:WindowBits] = rows_q[index][(32'(offsets_q[index])+32'(start_i))*8+:WindowBits];
    end
  endfunction

  always_ff @(posedge clk_i) begin
    if (read_i) windows_o <= windows_from(IndexBits'(32'(buffer_i) * Rows + 32'(first_row_i)));
  end

endmodule
