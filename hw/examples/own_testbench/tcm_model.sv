// A TCM with no banks, which refuses requests at random.
module tcm_model #(
    parameter int Ports = 1,
    parameter int LineBytes = 32,
    parameter int Latency = 1
) (
    input  logic                         clk_i,
    input  logic                         rst_ni,
    input  logic [            Ports-1:0] req_i,
    input  logic [            Ports-1:0] we_i,
    input  logic [         32*Ports-1:0] line_i,
    input  logic [  Ports*LineBytes-1:0] be_i,
    input  logic [8*Ports*LineBytes-1:0] wdata_i,
    output logic [            Ports-1:0] gnt_o,
    output logic [            Ports-1:0] rvalid_o,
    output logic [8*Ports*LineBytes-1:0] rdata_o
);
  logic [Ports-1:0] willing_q = '0;
  logic [Ports+8*Ports*LineBytes-1:0] answers[$];

  assign gnt_o = req_i & willing_q;

  always @(posedge clk_i) begin
    automatic logic [8*Ports*LineBytes-1:0] rdata = '0;
    automatic logic [Ports-1:0] willing;
    for (int port = 0; port < Ports; port++) begin
      for (int i = 0; gnt_o[port] && i < LineBytes; i++) begin
        automatic longint address = longint'(line_i[32*port+:32]) * LineBytes + longint'(i);
        automatic int lane = port * LineBytes + i;
        if (!we_i[port]) rdata[8*lane+:8] = memory_pkg::read_byte(address);
        else if (be_i[lane]) memory_pkg::write_byte(address, wdata_i[8*lane+:8]);
      end
      willing[port] = rst_ni && !memory_pkg::stalls();
    end
    willing_q <= willing;
    answers.push_back({gnt_o & ~we_i, rdata});
    if (answers.size() == Latency) begin
      automatic logic [Ports+8*Ports*LineBytes-1:0] answer = answers.pop_front();
      {rvalid_o, rdata_o} <= answer;
    end
  end

endmodule
