// Loads and stores of consecutive bytes. An aligned store has the upper half of the ports, so that it can
// share a packet with an aligned load; any other access starts at port 0.
module hexlane_vector_load_store #(
    parameter  int Bytes       = 32,
    parameter  int LineBytes   = 32,
    parameter  int TcmLatency  = 1,
    parameter  int LoadLatency = 1,   // From the last grant to the result, if TCM is that fast.
    parameter  int Interval    = 1,
    parameter  int LabelBits   = 1,
    localparam int Width       = Bytes * 8,
    localparam int LineBits    = LineBytes * 8,
    localparam int Lines       = (Bytes + LineBytes - 1) / LineBytes,
    localparam int Ports       = 2 * Lines,
    localparam int LengthBits  = $clog2(Bytes) + 1
) (
    input  logic                       clk_i,
    input  logic                       rst_ni,
    // These hold until done_o.
    input  logic                       load_i,
    input  logic [               31:0] load_address_i,
    input  logic [     LengthBits-1:0] load_length_i,
    input  logic [      LabelBits-1:0] load_label_i,
    input  logic                       store_i,
    input  logic                       store_is_aligned_i,
    input  logic [               31:0] store_address_i,
    input  logic [     LengthBits-1:0] store_length_i,
    input  logic [          Bytes-1:0] store_enables_i,
    input  logic [          Width-1:0] store_data_i,
    output logic                       done_o,
    output logic                       loaded_o,
    output logic [      LabelBits-1:0] loaded_label_o,
    output logic [          Width-1:0] loaded_data_o,
    output logic                       idle_o,
    output logic [          Ports-1:0] req_o,
    output logic [          Ports-1:0] we_o,
    output logic [       Ports*32-1:0] line_o,
    output logic [Ports*LineBytes-1:0] be_o,
    output logic [ Ports*LineBits-1:0] wdata_o,
    input  logic [          Ports-1:0] gnt_i,
    input  logic [            Lines:0] rvalid_i,
    input  logic [(Lines+1)*LineBits-1:0] rdata_i
);

  localparam int OffsetBits = $clog2(LineBytes);
  localparam int PortBytes = Ports * LineBytes;

  logic [31:0] load_line, store_line, load_end, store_begin, store_end;
  logic [Ports-1:0] loads, stores, granted_q, load_waits;

  // The beginnings and ends count bytes across the ports.
  assign load_line = load_address_i >> OffsetBits;
  assign store_line = store_address_i >> OffsetBits;
  assign load_end = 32'(load_address_i[OffsetBits-1:0]) + 32'(load_length_i);
  assign store_begin = 32'(store_address_i[OffsetBits-1:0]) + (store_is_aligned_i ? Lines * LineBytes : 0);
  assign store_end = store_begin + 32'(store_length_i);

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    assign loads[port] = load_i && port * LineBytes < load_end;
    assign stores[port] = store_i && port * LineBytes < store_end && (port + 1) * LineBytes > store_begin;
    assign line_o[port*32+:32] =
        stores[port] ? store_line + port - (store_is_aligned_i ? Lines : 0) : load_line + port;
  end

  // A load sees memory before its packet's store, so a line is written only after it has been read.
  assign load_waits = load_line == store_line ? loads & ~granted_q : '0;
  assign req_o = (loads | stores & ~(load_waits << Lines)) & ~granted_q;
  assign we_o = stores;
  assign done_o = ((loads | stores) & ~granted_q & ~(req_o & gnt_i)) == '0;

  always_ff @(posedge clk_i) granted_q <= !rst_ni || done_o ? '0 : granted_q | req_o & gnt_i;

  logic [Bytes-1:0] enables;
  assign enables = store_enables_i & ~({Bytes{1'b1}} << store_length_i);

  always_comb begin
    if (store_i) begin
      be_o = PortBytes'(enables) << store_begin;
      wdata_o = (PortBytes * 8)'(store_data_i) << store_begin * 8;
    end else begin
      be_o = '0;
      wdata_o = (PortBytes * 8)'(0);
    end
  end

  logic arrives, none_in_tcm, none_in_stages;
  logic [LabelBits-1:0] label;
  logic [OffsetBits-1:0] offset;
  logic [LengthBits-1:0] length;

  hexlane_vector_stages #(
      .Width  (LabelBits + OffsetBits + LengthBits),
      .Stages (TcmLatency),
      .Spacing(Interval)
  ) u_beside_tcm (
      .clk_i,
      .rst_ni,
      .valid_i(load_i && done_o),
      .data_i ({load_label_i, load_address_i[OffsetBits-1:0], load_length_i}),
      .valid_o(arrives),
      .data_o ({label, offset, length}),
      .empty_o(none_in_tcm)
  );

  // Lines that were granted sooner wait here for the last.
  logic [(Lines+1)*LineBits-1:0] lines_d, lines_q;
  logic [Width-1:0] aligned;

  always_comb begin
    lines_d = lines_q;
    for (int port = 0; port <= Lines; port++) begin
      if (rvalid_i[port]) lines_d[port*LineBits+:LineBits] = rdata_i[port*LineBits+:LineBits];
    end
    aligned = '0;
    if (arrives) aligned = lines_d[offset*8+:Width] & ~({Width{1'b1}} << length * 8);
  end

  always_ff @(posedge clk_i) lines_q <= lines_d;

  hexlane_vector_stages #(
      .Width  (LabelBits + Width),
      .Stages (LoadLatency - TcmLatency),
      .Spacing(Interval)
  ) u_return (
      .clk_i,
      .rst_ni,
      .valid_i(arrives),
      .data_i ({label, aligned}),
      .valid_o(loaded_o),
      .data_o ({loaded_label_o, loaded_data_o}),
      .empty_o(none_in_stages)
  );

  assign idle_o = none_in_tcm && none_in_stages;

endmodule
