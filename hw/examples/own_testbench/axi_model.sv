// An AXI4 memory for INCR bursts, which answers in order and stalls each channel at random. A write takes
// effect only with its response, so an engine that signals before that is caught.
module axi_model #(
    parameter int BusBytes = 32
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  awvalid_i,
    output logic                  awready_o,
    input  logic [           3:0] awid_i,
    input  logic [          63:0] awaddr_i,
    input  logic [           7:0] awlen_i,
    input  logic [           2:0] awsize_i,
    input  logic [           1:0] awburst_i,
    input  logic                  wvalid_i,
    output logic                  wready_o,
    input  logic [8*BusBytes-1:0] wdata_i,
    input  logic [  BusBytes-1:0] wstrb_i,
    input  logic                  wlast_i,
    output logic                  bvalid_o,
    input  logic                  bready_i,
    output logic [           3:0] bid_o,
    input  logic                  arvalid_i,
    output logic                  arready_o,
    input  logic [           3:0] arid_i,
    input  logic [          63:0] araddr_i,
    input  logic [           7:0] arlen_i,
    input  logic [           2:0] arsize_i,
    input  logic [           1:0] arburst_i,
    output logic                  rvalid_o,
    input  logic                  rready_i,
    output logic [           3:0] rid_o,
    output logic [8*BusBytes-1:0] rdata_o,
    output logic                  rlast_o
);
  localparam logic [1:0] Incr = 2'b01;
  localparam longint Latency = 20;

  // One beat of a burst. It covers the bytes from `from` up to `to`.
  typedef struct packed {
    longint due;
    longint from;
    longint to;
    logic [3:0] id;
    logic last;
  } beat_t;

  typedef struct packed {
    logic [8*BusBytes-1:0] data;
    logic [BusBytes-1:0] strobes;
    logic last;
  } write_data_t;

  beat_t reads[$];
  beat_t writes[$];
  write_data_t write_data[$];
  longint cycle_q = 0;

  function automatic void accept(bit is_write, logic [3:0] id, longint address, logic [7:0] len,
                                 logic [2:0] size, logic [1:0] burst);
    longint bytes = longint'(1) << size;
    longint from = address;
    if (burst != Incr || bytes > longint'(BusBytes)) $fatal(1, "AXI: a burst is not INCR, or is too wide");
    for (int i = 0; i <= len; i++) begin
      longint to = (from & -bytes) + bytes;
      beat_t beat = {cycle_q + Latency, from, to, id, i == int'(len)};
      if (from >> 12 != address >> 12) $fatal(1, "AXI: the burst at 0x%0h crosses 4 KiB", address);
      if (is_write) writes.push_back(beat);
      else reads.push_back(beat);
      from = to;
    end
  endfunction

  function automatic logic [8*BusBytes-1:0] read_beat(longint from, longint to);
    logic [8*BusBytes-1:0] data = '0;
    for (longint address = from; address < to; address++)
      data[8*int'(address%longint'(BusBytes))+:8] = memory_pkg::read_byte(address);
    return data;
  endfunction

  function automatic void write_beat(longint from, longint to, logic last, write_data_t given);
    if (given.last != last) $fatal(1, "AXI: wlast is wrong in the beat at 0x%0h", from);
    for (int lane = 0; lane < BusBytes; lane++) begin
      longint address = (from & -longint'(BusBytes)) + longint'(lane);
      if (!given.strobes[lane]) continue;
      if (address < from || address >= to) $fatal(1, "AXI: a strobe is outside the beat at 0x%0h", from);
      memory_pkg::write_byte(address, given.data[8*lane+:8]);
    end
  endfunction

  function automatic bit is_due(longint due);
    return due <= cycle_q && !memory_pkg::stalls();
  endfunction

  always @(posedge clk_i) begin
    automatic beat_t beat;
    cycle_q   <= cycle_q + 1;
    awready_o <= rst_ni && !memory_pkg::stalls();
    wready_o  <= rst_ni && !memory_pkg::stalls();
    arready_o <= rst_ni && !memory_pkg::stalls();
    if (awvalid_i && awready_o) accept(1'b1, awid_i, awaddr_i, awlen_i, awsize_i, awburst_i);
    if (wvalid_i && wready_o) write_data.push_back({wdata_i, wstrb_i, wlast_i});
    if (arvalid_i && arready_o) accept(1'b0, arid_i, araddr_i, arlen_i, arsize_i, arburst_i);

    if (!rst_ni || rready_i) rvalid_o <= 1'b0;
    if ((!rvalid_o || rready_i) && reads.size() > 0) begin
      beat = reads[0];
      if (is_due(beat.due)) begin
        reads.delete(0);
        {rvalid_o, rid_o, rlast_o} <= {1'b1, beat.id, beat.last};
        rdata_o <= read_beat(beat.from, beat.to);
      end
    end

    if (!rst_ni || bready_i) bvalid_o <= 1'b0;
    if ((!bvalid_o || bready_i) && writes.size() > 0 && write_data.size() > 0) begin
      beat = writes[0];
      if (is_due(beat.due)) begin
        writes.delete(0);
        write_beat(beat.from, beat.to, beat.last, write_data[0]);
        write_data.delete(0);
        {bvalid_o, bid_o} <= {beat.last, beat.id};
      end
    end
  end

endmodule
