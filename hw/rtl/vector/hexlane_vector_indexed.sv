// Gathers and scatters. The offsets enter at `Step` bytes a cycle. In each round, every port takes the line
// of the lowest byte that has entered and whose bank is free, and with it all such bytes of that line. So a
// lane that loses a bank catches up in a later round, and writes to one address keep the order of the lanes.
module hexlane_vector_indexed #(
    parameter  int Bytes         = 32,
    parameter  int LineBytes     = 32,
    parameter  int Banks         = 8,
    parameter  int Ports         = 2,
    parameter  int Step          = 4,
    parameter  int TcmLatency    = 1,
    parameter  int GatherLatency = 1,   // From the last round to the result, if TCM is that fast.
    parameter  int LabelBits     = 1,
    localparam int Width         = Bytes * 8,
    localparam int LineBits      = LineBytes * 8
) (
    input  logic                       clk_i,
    input  logic                       rst_ni,
    // These hold until done_o.
    input  logic                       valid_i,
    input  logic                       scatters_i,
    input  logic                       has_words_i,
    input  logic [               31:0] base_i,
    input  logic [               31:0] length_i,
    input  logic [          Width-1:0] offsets_i,
    input  logic [          Width-1:0] values_i,
    input  logic [      LabelBits-1:0] label_i,
    output logic                       entering_o,
    output logic                       done_o,
    output logic                       gathered_o,
    output logic [      LabelBits-1:0] gathered_label_o,
    output logic [          Width-1:0] gathered_data_o,
    output logic                       idle_o,
    output logic [          Ports-1:0] req_o,
    output logic [       Ports*32-1:0] line_o,
    output logic [Ports*LineBytes-1:0] be_o,
    output logic [ Ports*LineBits-1:0] wdata_o,
    input  logic [          Ports-1:0] gnt_i,
    input  logic [ Ports*LineBits-1:0] rdata_i
);

  localparam int OffsetBits = $clog2(LineBytes);
  localparam int PortBits = $clog2(Ports);
  localparam int PlaceBits = PortBits + OffsetBits;  // A byte's port, and where it is in that port's line.
  localparam int PortBytes = Ports * LineBytes;
  localparam int CountBits = $clog2(Bytes) + 2;

  // A round's requests have to hold until they are granted, so it sees no offset that enters after it began.
  logic [CountBits-1:0] entered_d, entered_q, visible_q;
  logic [Bytes-1:0] moved_q, waiting, in_round, moving;
  logic [Ports-1:0] used, granted_q;
  logic [Bytes*PlaceBits-1:0] places;

  logic [31:0] last_in_lane, offset, address, line;
  logic [Banks-1:0] bank, banks;
  logic [PortBits-1:0] carrier;
  logic opens, joins;

  // Written without branches, which would take Yosys minutes.
  always_comb begin
    {waiting, in_round, used} = '0;
    {offset, address, line, bank, banks, carrier, opens, joins} = '0;
    line_o = '0;
    places = '0;
    last_in_lane = has_words_i ? 3 : 1;
    if (valid_i) begin
      for (int at = 0; at < Bytes; at++) begin
        offset = has_words_i ? offsets_i[at/4*32+:32] : 32'(offsets_i[at/2*16+:16]);
        waiting[at] = !moved_q[at] && (at | last_in_lane) < 32'(visible_q) &&
            33'(offset) + 33'(last_in_lane) < 33'(length_i);
        address = base_i + offset + (at & last_in_lane);
        line = address >> OffsetBits;
        bank = Banks'(1) << ((line + (line >> $clog2(Banks))) & (Banks - 1));
        for (int port = 0; port < Ports; port++) begin
          opens = waiting[at] && !used[port] && (banks & bank) == '0;
          used[port] = used[port] || opens;
          line_o[port*32+:32] = opens ? line : line_o[port*32+:32];
          banks = opens ? banks | bank : banks;
          joins = waiting[at] && used[port] && line_o[port*32+:32] == line;
          in_round[at] = in_round[at] || joins;
          carrier = joins ? PortBits'(port) : carrier;
        end
        places[at*PlaceBits+:PlaceBits] = {carrier, address[OffsetBits-1:0]};
      end
    end
  end

  logic [PlaceBits-1:0] place;

  always_comb begin
    place = '0;
    be_o = PortBytes'(0);
    wdata_o = (PortBytes * 8)'(0);
    if (valid_i && scatters_i) begin
      for (int at = 0; at < Bytes; at++) begin
        place = places[at*PlaceBits+:PlaceBits];
        be_o = be_o | PortBytes'(in_round[at]) << place;
        wdata_o = wdata_o & ~((PortBytes * 8)'({8{in_round[at]}}) << place * 8) |
            (PortBytes * 8)'({values_i[at*8+:8] & {8{in_round[at]}}}) << place * 8;
      end
    end
  end

  logic ends_round;
  logic [Ports-1:0] grants;
  assign req_o = used & ~granted_q;
  assign grants = req_o & gnt_i;
  assign ends_round = grants == req_o;
  assign entering_o = valid_i && entered_q < CountBits'(Bytes);
  assign entered_d = entering_o ? entered_q + CountBits'(Step) : entered_q;
  assign done_o = valid_i && ends_round && visible_q >= CountBits'(Bytes) && in_round == waiting;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || done_o) begin
      entered_q <= CountBits'(Step);
      visible_q <= CountBits'(Step);
      moved_q   <= '0;
      granted_q <= '0;
    end else if (valid_i) begin
      entered_q <= entered_d;
      granted_q <= ends_round ? '0 : granted_q | grants;
      if (ends_round) begin
        visible_q <= entered_d;
        moved_q   <= moved_q | in_round;
      end
    end
  end

  always_comb begin
    moving = '0;
    if (grants != '0) begin
      for (int at = 0; at < Bytes; at++) begin
        moving[at] = in_round[at] && grants[places[at*PlaceBits+OffsetBits+:PortBits]];
      end
    end
  end

  logic arrives, is_last, none_in_tcm, none_in_stages;
  logic [LabelBits-1:0] label;
  logic [Bytes-1:0] arriving;
  logic [Bytes*PlaceBits-1:0] arriving_places;

  hexlane_vector_stages #(
      .Width (1 + LabelBits + Bytes + Bytes * PlaceBits),
      .Stages(TcmLatency)
  ) u_beside_tcm (
      .clk_i,
      .rst_ni,
      .valid_i(valid_i && !scatters_i),
      .data_i ({done_o, label_i, moving, places}),
      .valid_o(arrives),
      .data_o ({is_last, label, arriving, arriving_places}),
      .empty_o(none_in_tcm)
  );

  // It starts as zeros, which is what a lane outside the region gives.
  logic [Width-1:0] vector_d, vector_q;

  always_comb begin
    vector_d = vector_q;
    if (arrives) begin
      for (int at = 0; at < Bytes; at++) begin
        vector_d[at*8+:8] =
            arriving[at] ? rdata_i[arriving_places[at*PlaceBits+:PlaceBits]*8+:8] : vector_q[at*8+:8];
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (arrives && is_last)) vector_q <= '0;
    else if (arrives) vector_q <= vector_d;
  end

  hexlane_vector_stages #(
      .Width  (LabelBits + Width),
      .Stages (GatherLatency - TcmLatency),
      .Spacing((Bytes + Step - 1) / Step)
  ) u_return (
      .clk_i,
      .rst_ni,
      .valid_i(arrives && is_last),
      .data_i ({label, vector_d}),
      .valid_o(gathered_o),
      .data_o ({gathered_label_o, gathered_data_o}),
      .empty_o(none_in_stages)
  );

  assign idle_o = none_in_tcm && none_in_stages;

endmodule
