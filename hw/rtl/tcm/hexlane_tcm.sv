// The tightly coupled memory: single-ported banks behind a crossbar. docs/rtl-blocks.md has its protocol.
module hexlane_tcm #(
    parameter int Ports     = hexlane_machine_pkg::TcmPorts,
    parameter int Banks     = hexlane_machine_pkg::TcmBanks,
    parameter int LineBytes = hexlane_machine_pkg::TcmBankBytes,
    parameter int Kib       = hexlane_machine_pkg::TcmKib,
    parameter int Latency   = hexlane_machine_pkg::TcmLatency
) (
    input  logic                         clk_i,
    input  logic                         rst_ni,
    input  logic [            Ports-1:0] req_i,
    input  logic [            Ports-1:0] we_i,
    input  logic [         Ports*32-1:0] line_i,
    input  logic [  Ports*LineBytes-1:0] be_i,
    input  logic [Ports*LineBytes*8-1:0] wdata_i,
    output logic [            Ports-1:0] gnt_o,
    output logic [            Ports-1:0] rvalid_o,
    output logic [Ports*LineBytes*8-1:0] rdata_o
);

  localparam int LineBits = LineBytes * 8;
  localparam int Rows = (Kib * (1024 / LineBytes) + Banks - 1) / Banks;
  localparam int RowBits = Rows > 1 ? $clog2(Rows) : 1;
  localparam int BankBits = Banks > 1 ? $clog2(Banks) : 1;
  localparam int PortBits = $clog2(Ports);

  logic [Ports*BankBits-1:0] bank_of_port;
  logic [Banks-1:0] taken;
  logic [Banks*PortBits-1:0] winner;
  logic [LineBits-1:0] bank_data[Banks];

  hexlane_tcm_arbiter #(
      .Ports(Ports),
      .PortBits(PortBits),
      .Banks(Banks),
      .BankBits(BankBits)
  ) u_arbiter (
      .req_i,
      .bank_i  (bank_of_port),
      .gnt_o,
      .taken_o (taken),
      .winner_o(winner)
  );

  for (genvar bank = 0; bank < Banks; bank++) begin : gen_bank
    logic [PortBits-1:0] port;
    assign port = winner[bank*PortBits+:PortBits];

    hexlane_tcm_bank #(
        .Rows(Rows),
        .RowBits(RowBits),
        .LineBytes(LineBytes)
    ) u_bank (
        .clk_i,
        .req_i  (taken[bank]),
        .we_i   (we_i[port]),
        .row_i  (RowBits'(line_i[port*32+:32] >> $clog2(Banks))),
        .be_i   (be_i[port*LineBytes+:LineBytes]),
        .wdata_i(wdata_i[port*LineBits+:LineBits]),
        .rdata_o(bank_data[bank])
    );
  end

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    logic [31:0] line;
    logic read_q;
    logic [BankBits-1:0] bank_q;

    // Each pass over the banks starts one further on, so that power-of-two strides spread out.
    assign line = line_i[port*32+:32];
    assign bank_of_port[port*BankBits+:BankBits] = BankBits'((line + (line >> $clog2(Banks))) & (Banks - 1));

    always_ff @(posedge clk_i) begin
      read_q <= rst_ni && gnt_o[port] && !we_i[port];
      bank_q <= bank_of_port[port*BankBits+:BankBits];
    end

    hexlane_delay #(
        .Width (LineBits),
        .Stages(Latency - 1)
    ) u_return (
        .clk_i,
        .rst_ni,
        .valid_i(read_q),
        .data_i (bank_data[bank_q]),
        .valid_o(rvalid_o[port]),
        .data_o (rdata_o[port*LineBits+:LineBits])
    );
  end

endmodule
