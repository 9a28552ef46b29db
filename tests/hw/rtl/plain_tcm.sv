// A TCM as a user might write it: one array, which serves every port at once. It builds in seconds.
module plain_tcm #(
    parameter int Ports   = hexlane_machine_pkg::TcmPorts,
    parameter int Bytes   = hexlane_machine_pkg::TcmBankBytes,
    parameter int Latency = hexlane_machine_pkg::TcmLatency
) (
    input  logic                     clk_i,
    input  logic                     rst_ni,
    input  logic [        Ports-1:0] req_i,
    input  logic [        Ports-1:0] we_i,
    input  logic [     Ports*32-1:0] line_i,
    input  logic [  Ports*Bytes-1:0] be_i,
    input  logic [Ports*Bytes*8-1:0] wdata_i,
`ifndef NO_GRANT
    output logic [        Ports-1:0] gnt_o,
`endif
    output logic [        Ports-1:0] rvalid_o,
    output logic [Ports*Bytes*8-1:0] rdata_o
);
  `include "flip.svh"

  logic [7:0] memory[hexlane_machine_pkg::TcmKib*1024];
  logic [Ports*Bytes*8-1:0] data;
  logic [Ports-1:0] reads;
  logic gives_up;

`ifndef NO_GRANT
  assign gnt_o = req_i;
`endif
  initial gives_up = $test$plusargs("give_up");
  final $display("plain_tcm has finished");

  always @(posedge clk_i) begin
    reads <= req_i & ~we_i;
    if (gives_up && |req_i) $fatal(1, "given up");
    for (int port = 0; port < Ports; port++) begin
      for (int lane = 0; req_i[port] && lane < Bytes; lane++) begin
        automatic int address = line_i[port*32+:32] * Bytes + lane;
        automatic int at = port * Bytes + lane;
        if (we_i[port] && be_i[at]) memory[address] = wdata_i[at*8+:8];
        data[at*8+:8] <= memory[address] ^ Flip;
      end
    end
  end

  hexlane_delay #(
      .Width (Ports * (Bytes * 8 + 1)),
      .Stages(Latency - 1)
  ) u_return (
      .clk_i,
      .rst_ni,
      .valid_i(1'b1),
      .data_i ({reads, data}),
      .valid_o(),
      .data_o ({rvalid_o, rdata_o})
  );
endmodule
