// A single-ported memory with byte enables, whose read data follows a cycle later. An implementation
// puts its SRAM macro here.
module hexlane_tcm_bank #(
    parameter int Rows      = 2,
    parameter int RowBits   = 1,
    parameter int LineBytes = 16
) (
    input  logic                   clk_i,
    input  logic                   req_i,
    input  logic                   we_i,
    input  logic [    RowBits-1:0] row_i,
    input  logic [  LineBytes-1:0] be_i,
    input  logic [LineBytes*8-1:0] wdata_i,
    output logic [LineBytes*8-1:0] rdata_o
);

  logic [LineBytes*8-1:0] rows_q[Rows];

  function automatic logic [LineBytes*8-1:0] merged(input logic [LineBytes*8-1:0] old);
    merged = old;
    for (int at = 0; at < LineBytes; at++) begin
      if (be_i[at]) merged[at*8+:8] = wdata_i[at*8+:8];
    end
  endfunction

  always_ff @(posedge clk_i) begin
    if (req_i && we_i) rows_q[row_i] <= merged(rows_q[row_i]);
    if (req_i && !we_i) rdata_o <= rows_q[row_i];
  end

endmodule
