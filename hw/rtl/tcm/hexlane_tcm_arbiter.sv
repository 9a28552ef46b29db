// Gives each bank to the port of the lowest number that asks for it, in the same cycle.
module hexlane_tcm_arbiter #(
    parameter int Ports    = 2,
    parameter int PortBits = 1,
    parameter int Banks    = 2,
    parameter int BankBits = 1
) (
    input  logic [         Ports-1:0] req_i,
    input  logic [Ports*BankBits-1:0] bank_i,
    output logic [         Ports-1:0] gnt_o,
    output logic [         Banks-1:0] taken_o,
    output logic [Banks*PortBits-1:0] winner_o
);

  always_comb begin
    gnt_o = '0;
    taken_o = '0;
    winner_o = '0;
    for (int port = 0; port < Ports; port++) begin
      if (req_i[port] && !taken_o[bank_i[port*BankBits+:BankBits]]) begin
        gnt_o[port] = 1'b1;
        taken_o[bank_i[port*BankBits+:BankBits]] = 1'b1;
        winner_o[bank_i[port*BankBits+:BankBits]*PortBits+:PortBits] = PortBits'(port);
      end
    end
  end

endmodule
