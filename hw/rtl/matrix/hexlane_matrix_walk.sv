// Lists the next lines of a chunk, one for each port: A's rows, B's, the scales' and the zero points'.
module hexlane_matrix_walk #(
    parameter int MaxRows   = 2,
    parameter int Ports     = hexlane_machine_pkg::MatrixFeedPorts,
    parameter int LineBytes = hexlane_machine_pkg::TcmBankBytes,
    parameter int PlaceBits = hexlane_matrix_pkg::PlaceBits
) (
    input logic clk_i,
    input logic rst_ni,
    input logic valid_i,
    input logic [3:0] buffer_i,

    input logic [   MaxRows-1:0] a_inside_i,
    input logic [MaxRows*32-1:0] a_addresses_i,

    // By section. A's rows are the above, so its address, pitch and rows here mean nothing.
    input logic [4*32-1:0] addresses_i,
    input logic [4*32-1:0] pitches_i,
    input logic [4*16-1:0] rows_i,
    input logic [4*16-1:0] row_bytes_i,

    output logic [          Ports-1:0] offered_o,
    output logic [       Ports*32-1:0] lines_o,
    output logic [Ports*PlaceBits-1:0] places_o,
    input  logic [               15:0] taken_i,
    input  logic                       advance_i,
    output logic                       is_last_o   // Whether the lines taken end the chunk.
);

  // {section, row, line of the row}, before each port's line and after the last.
  localparam int CursorBits = 3 + 16 + 16;
  logic [(Ports+1)*CursorBits-1:0] cursors;
  logic [CursorBits-1:0] cursor_d, cursor_q;

  // MaxRows if there is none.
  function automatic logic [15:0] first_inside(input logic [15:0] from);
    logic [MaxRows-1:0] later;
    later = a_inside_i >> from << from;
    first_inside = 16'(MaxRows);
    for (int row = MaxRows - 1; row >= 0; row--) first_inside = later[row] ? 16'(row) : first_inside;
  endfunction

  always_comb begin : list_lines
    logic [2:0] section;
    logic [15:0] row, line, offset;
    logic [31:0] address;
    logic ends_row;
    {section, row, line} = cursor_q;
    address = '0;
    offset = '0;
    ends_row = 1'b0;
    cursors = '0;
    offered_o = '0;
    lines_o = '0;
    places_o = '0;
    if (valid_i) begin
      for (int slot = 0; slot <= Ports; slot++) begin
        if (section == hexlane_matrix_pkg::SectionA) begin
          row = first_inside(row);
          if (row == 16'(MaxRows)) {section, row} = {hexlane_matrix_pkg::SectionB, 16'd0};
        end
        for (int later = 1; later < 4; later++) begin
          if (section == 3'(later) && row == rows_i[later*16+:16]) {section, row} = {section + 3'd1, 16'd0};
        end
        cursors[slot*CursorBits+:CursorBits] = {section, row, line};
        if (slot < Ports) begin
          address = section == hexlane_matrix_pkg::SectionA ? a_addresses_i[row*32+:32] :
              addresses_i[section[1:0]*32+:32] + 32'(row) * pitches_i[section[1:0]*32+:32];
          offset = 16'(address % LineBytes);
          offered_o[slot] = section != hexlane_matrix_pkg::SectionEnd;
          lines_o[slot*32+:32] = address / LineBytes + 32'(line);
          places_o[slot*PlaceBits+:PlaceBits] = {buffer_i, section, row, line, offset};
          ends_row = (line + 16'd1) * 16'(LineBytes) >= offset + row_bytes_i[section[1:0]*16+:16];
          row = row + 16'(ends_row);
          line = ends_row ? 16'd0 : line + 16'd1;
        end
      end
    end
  end

  assign cursor_d  = cursors[taken_i*CursorBits+:CursorBits];
  assign is_last_o = cursor_d[CursorBits-1-:3] == hexlane_matrix_pkg::SectionEnd;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (advance_i && is_last_o)) cursor_q <= '0;
    else if (advance_i) cursor_q <= cursor_d;
  end

endmodule
