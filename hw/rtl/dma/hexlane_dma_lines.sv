// Asks for the lines that a range of TCM lies in, one on each port, and keeps those that it has won.
module hexlane_dma_lines #(
    parameter int Ports = 2,
    parameter int LineBytes = 32
) (
    input  logic                clk_i,
    input  logic                rst_ni,
    input  logic                valid_i,
    input  logic [        31:0] address_i,
    input  logic [         7:0] bytes_i,
    output logic                granted_o,  // The last of them is won in this cycle.
    output logic [   Ports-1:0] req_o,
    output logic [32*Ports-1:0] line_o,
    input  logic [   Ports-1:0] gnt_i
);

  logic [Ports-1:0] won_q;
  logic [31:0] first, last;

  assign first = address_i >> $clog2(LineBytes);
  assign last  = (address_i + {24'b0, bytes_i} - 1'b1) >> $clog2(LineBytes);

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    assign line_o[32*port+:32] = first + 32'(port);
    assign req_o[port] = valid_i && !won_q[port] && first + 32'(port) <= last;
  end

  assign granted_o = valid_i && (req_o & ~gnt_i) == '0;

  always_ff @(posedge clk_i) won_q <= !rst_ni || granted_o ? '0 : won_q | (req_o & gnt_i);

endmodule
