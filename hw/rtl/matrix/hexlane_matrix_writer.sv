// Writes a beat: shifts each piece to its place in its line, and merges those that share one.
module hexlane_matrix_writer #(
    parameter int Ports      = 2,
    parameter int ResultBits = 64,
    parameter int LineBytes  = hexlane_machine_pkg::TcmBankBytes,
    parameter int PieceBits  = hexlane_matrix_pkg::PieceBits
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       valid_i,
    output logic                       ready_o,
    input  logic [Ports*PieceBits-1:0] pieces_i,
    input  logic [     ResultBits-1:0] results_i,

    output logic [            Ports-1:0] req_o,
    output logic [         Ports*32-1:0] line_o,
    output logic [  Ports*LineBytes-1:0] be_o,
    output logic [Ports*LineBytes*8-1:0] wdata_o,
    input  logic [            Ports-1:0] gnt_i
);

  localparam int LineBits = LineBytes * 8;

  logic [Ports-1:0] wanted;
  logic [ResultBits+LineBits-1:0] padded;

  assign padded = {{LineBits{1'b0}}, results_i};

  always_comb begin : place_pieces
    logic [15:0] offset, bytes, start, port;
    logic [LineBytes-1:0] enables;
    logic [LineBits-1:0] data;
    {offset, bytes, start, port} = '0;
    enables = '0;
    data = '0;
    wanted = '0;
    line_o = '0;
    be_o = '0;
    wdata_o = (Ports * LineBits)'(0);
    if (valid_i) begin
      for (int piece = 0; piece < Ports; piece++) begin
        {line_o[piece*32+:32], offset, bytes, start, port} = pieces_i[piece*PieceBits+:PieceBits];
        wanted[piece] = bytes != '0 && port == 16'(piece);
        enables = ~({LineBytes{1'b1}} << bytes) << offset;
        data = (padded[start*8+:LineBits] & ~({LineBits{1'b1}} << 32'(bytes) * 8)) << 32'(offset) * 8;
        for (int shared = 0; shared <= piece; shared++) begin
          if (port == 16'(shared)) begin
            be_o[shared*LineBytes+:LineBytes]  = be_o[shared*LineBytes+:LineBytes] | enables;
            wdata_o[shared*LineBits+:LineBits] = wdata_o[shared*LineBits+:LineBits] | data;
          end
        end
      end
    end
  end

  hexlane_matrix_claim #(
      .Ports(Ports)
  ) u_claim (
      .clk_i,
      .rst_ni,
      .wanted_i(wanted),
      .done_o  (ready_o),
      .req_o,
      .gnt_i
  );

endmodule
