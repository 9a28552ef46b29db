// Cuts a store into beats. A piece is what a row has in one line. A beat takes pieces until the lanes or the
// ports are full, or one needs a second line of a bank, or goes back within a line that the beat writes.
module hexlane_matrix_beats #(
    parameter int Ports     = 2,
    parameter int Lanes     = hexlane_machine_pkg::MatrixOutputLanes,
    parameter int Banks     = hexlane_machine_pkg::TcmBanks,
    parameter int LineBytes = hexlane_machine_pkg::TcmBankBytes,
    parameter int PieceBits = hexlane_matrix_pkg::PieceBits
) (
    input logic clk_i,
    input logic rst_ni,

    // A beat goes in each cycle in which this is high.
    input logic                       valid_i,
    input hexlane_matrix_pkg::store_t store_i,

    output logic [               15:0] row_o,      // Of its first result.
    output logic [               15:0] column_o,
    output logic [Ports*PieceBits-1:0] pieces_o,
    output logic                       is_last_o
);

  // All are back at zero when a store ends. The position is in bytes along the row.
  logic [15:0] row_d, in_group_d, in_group_q, position_d, position_q;
  logic [31:0] group_offset_d, group_offset_q, row_offset_d, row_offset_q;
  logic [15:0] row_bytes, width, into_element;
  logic [2:0] shift;
  logic unused_store;

  assign shift = hexlane_matrix_pkg::size_of(store_i.conversion.out_type) - 3'd1;
  assign row_bytes = store_i.columns << shift;
  assign width = 16'(Lanes) << shift;
  assign column_o = position_q >> shift;
  assign into_element = position_q - (column_o << shift);
  assign is_last_o = row_d == store_i.rows;
  assign unused_store = ^store_i;

  always_comb begin : take_pieces
    logic [Ports*32-1:0] lines, banks;
    logic [Ports*16-1:0] ends;
    logic [31:0] address;
    logic [15:0] offset, bytes, load, port;
    logic fits;
    row_d = row_o;
    in_group_d = in_group_q;
    position_d = position_q;
    group_offset_d = group_offset_q;
    row_offset_d = row_offset_q;
    lines = '0;
    banks = '0;
    ends = '0;
    address = '0;
    offset = '0;
    bytes = '0;
    load = '0;
    port = '0;
    pieces_o = '0;
    fits = valid_i;
    for (int piece = 0; piece < Ports; piece++) begin
      if (fits) begin
        address = store_i.out + row_offset_d + 32'(position_d);
        offset = 16'(address % LineBytes);
        bytes = row_bytes - position_d;
        if (bytes > 16'(LineBytes) - offset) bytes = 16'(LineBytes) - offset;
        if (bytes > width) bytes = width;
        lines[piece*32+:32] = address / LineBytes;
        banks[piece*32+:32] = hexlane_matrix_pkg::bank_of(address / LineBytes, Banks);
        ends[piece*16+:16] = offset + bytes;
        fits = row_d != store_i.rows && bytes <= width - load;
        port = 16'(piece);
        for (int earlier = piece - 1; earlier >= 0; earlier--) begin
          if (banks[earlier*32+:32] == banks[piece*32+:32]) begin
            fits = fits && lines[earlier*32+:32] == lines[piece*32+:32] && ends[earlier*16+:16] <= offset;
            port = 16'(earlier);
          end
        end
      end
      if (fits) begin
        pieces_o[piece*PieceBits+:PieceBits] = {lines[piece*32+:32], offset, bytes, into_element + load, port};
        load = load + bytes;
        position_d = position_d + bytes;
      end
      if (position_d == row_bytes) begin
        position_d = '0;
        row_d = row_d + 16'd1;
        in_group_d = in_group_d + 16'd1 == store_i.rows_in_group ? 16'd0 : in_group_d + 16'd1;
        if (in_group_d == '0) group_offset_d = group_offset_d + store_i.pitch_y;
        row_offset_d = in_group_d == '0 ? group_offset_d : row_offset_d + store_i.pitch;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (valid_i && is_last_o)) begin
      row_o <= '0;
      in_group_q <= '0;
      position_q <= '0;
      group_offset_q <= '0;
      row_offset_q <= '0;
    end else if (valid_i) begin
      row_o <= row_d;
      in_group_q <= in_group_d;
      position_q <= position_d;
      group_offset_q <= group_offset_d;
      row_offset_q <= row_offset_d;
    end
  end

endmodule
