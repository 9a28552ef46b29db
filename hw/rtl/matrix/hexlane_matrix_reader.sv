// Reads a beat: the lines on offer, up to the first that needs a second line of a bank. Offers of the same
// line share the first one's port. Each line comes back with the place that it was offered with.
module hexlane_matrix_reader #(
    parameter int Ports     = hexlane_machine_pkg::MatrixFeedPorts,
    parameter int Banks     = hexlane_machine_pkg::TcmBanks,
    parameter int LineBits  = hexlane_machine_pkg::TcmBankBytes * 8,
    parameter int Latency   = hexlane_machine_pkg::TcmLatency,
    parameter int PlaceBits = hexlane_matrix_pkg::PlaceBits
) (
    input logic clk_i,
    input logic rst_ni,

    // These hold until done_o, when the first `taken_o` of them have been granted.
    input  logic [          Ports-1:0] offered_i,
    input  logic [       Ports*32-1:0] lines_i,
    input  logic [Ports*PlaceBits-1:0] places_i,
    output logic [               15:0] taken_o,
    output logic                       done_o,

    output logic [          Ports-1:0] arrived_o,
    output logic [Ports*PlaceBits-1:0] places_o,
    output logic [ Ports*LineBits-1:0] data_o,

    output logic [         Ports-1:0] req_o,
    input  logic [         Ports-1:0] gnt_i,
    input  logic [         Ports-1:0] rvalid_i,
    input  logic [Ports*LineBits-1:0] rdata_i
);

  localparam int PortBits = Ports > 1 ? $clog2(Ports) : 1;

  logic [Ports-1:0] in_beat, leads, granted, served, returning;
  logic [Ports*PortBits-1:0] port_of, returning_port_of;
  logic returns;

  always_comb begin : choose_ports
    logic fits;
    logic [Ports*32-1:0] banks;
    fits = 1'b1;
    banks = '0;
    taken_o = '0;
    for (int slot = 0; slot < Ports; slot++) begin
      banks[slot*32+:32] = hexlane_matrix_pkg::bank_of(lines_i[slot*32+:32], Banks);
      fits = fits && offered_i[slot];
      port_of[slot*PortBits+:PortBits] = PortBits'(slot);
      for (int earlier = slot - 1; earlier >= 0; earlier--) begin
        if (lines_i[earlier*32+:32] == lines_i[slot*32+:32]) port_of[slot*PortBits+:PortBits] = PortBits'(earlier);
        else if (banks[earlier*32+:32] == banks[slot*32+:32]) fits = 1'b0;
      end
      in_beat[slot] = fits;
      leads[slot] = fits && port_of[slot*PortBits+:PortBits] == PortBits'(slot);
      taken_o = taken_o + 16'(fits);
    end
  end

  hexlane_matrix_claim #(
      .Ports(Ports)
  ) u_claim (
      .clk_i,
      .rst_ni,
      .wanted_i(leads),
      .done_o,
      .req_o,
      .gnt_i
  );

  assign granted = req_o & gnt_i;
  always_comb begin
    for (int slot = 0; slot < Ports; slot++) served[slot] = in_beat[slot] && granted[port_of[slot*PortBits+:PortBits]];
  end

  // The places travel beside the reads, through as many stages as TCM has.
  hexlane_delay #(
      .Width (Ports * (1 + PortBits)),
      .Stages(Latency)
  ) u_ports (
      .clk_i,
      .rst_ni,
      .valid_i(granted != '0),
      .data_i ({served, port_of}),
      .valid_o(returns),
      .data_o ({returning, returning_port_of})
  );

  logic unused_valid;
  hexlane_delay #(
      .Width (Ports * PlaceBits),
      .Stages(Latency)
  ) u_places (
      .clk_i,
      .rst_ni,
      .valid_i(offered_i[0]),
      .data_i (places_i),
      .valid_o(unused_valid),
      .data_o (places_o)
  );

  always_comb begin
    data_o = rdata_i;
    for (int slot = 0; slot < Ports; slot++) begin
      arrived_o[slot] = returns && returning[slot] && rvalid_i[returning_port_of[slot*PortBits+:PortBits]];
      if (arrived_o[slot] && returning_port_of[slot*PortBits+:PortBits] != PortBits'(slot)) begin
        data_o[slot*LineBits+:LineBits] = rdata_i[returning_port_of[slot*PortBits+:PortBits]*LineBits+:LineBits];
      end
    end
  end

endmodule
