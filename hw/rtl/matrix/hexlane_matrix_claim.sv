// Asks for a beat's banks, keeps those that it wins, and asks for the others again.
module hexlane_matrix_claim #(
    parameter int Ports = 2
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic [Ports-1:0] wanted_i,
    output logic             done_o,
    output logic [Ports-1:0] req_o,
    input  logic [Ports-1:0] gnt_i
);

  logic [Ports-1:0] won_q;

  assign req_o  = wanted_i & ~won_q;
  assign done_o = wanted_i != '0 && (req_o & ~gnt_i) == '0;

  always_ff @(posedge clk_i) won_q <= !rst_ni || done_o ? '0 : won_q | (req_o & gnt_i);

endmodule
