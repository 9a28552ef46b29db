// Cuts a transfer into bursts. An indexed run begins with a cycle that multiplies its row by the pitch.
module hexlane_dma_walker #(
    parameter int BurstBytes = 32
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic load_i,
    input  hexlane_dma_pkg::transfer_t transfer_i,
    output logic [95:0] counts_o,

    output logic wants_row_o,
    input  logic row_valid_i,
    input  logic [30:0] row_i,
    input  logic row_exists_i,

    output logic valid_o,
    input  logic issue_i,
    output logic [47:0] source_o,
    output hexlane_dma_pkg::burst_t burst_o,
    output logic last_o
);

  localparam int LaneBits = $clog2(BurstBytes);

  hexlane_dma_pkg::transfer_t transfer_q;
  logic valid_q, wants_row_q, blank_q, ends_run, last_run, from_dram;
  logic [47:0] row_offset_q, destination, next_source, next_destination;
  logic [143:0] sources_q, destinations_q;  // For each axis, where its present step began.
  logic [95:0] given_strides, source_strides, destination_strides;
  logic [63:0] pattern;
  logic [31:0] done_q, left;
  logic [7:0] to_boundary, bytes;
  logic [LaneBits-1:0] cut_lane;
  logic [1:0] axis;

  hexlane_dma_axes u_axes (
      .clk_i,
      .clear_i (load_i),
      .step_i  (issue_i && ends_run),
      .counts_i(transfer_q.counts),
      .axis_o  (axis),
      .last_o  (last_run)
  );

  assign source_o = sources_q[47:0] + row_offset_q + {16'b0, done_q};
  assign destination = destinations_q[47:0] + {16'b0, done_q};
  assign from_dram = !transfer_q.fills && hexlane_dma_pkg::is_dram(source_o);
  assign cut_lane = from_dram ? source_o[LaneBits-1:0] : destination[LaneBits-1:0];
  assign to_boundary = 8'(BurstBytes) - 8'(cut_lane);
  assign left = transfer_q.run_bytes - done_q;
  assign ends_run = left <= {24'b0, to_boundary};
  assign bytes = ends_run ? left[7:0] : to_boundary;
  assign pattern = 64'({2{transfer_q.source}} >> {done_q[2:0], 3'b0});

  assign counts_o = transfer_q.counts;
  assign wants_row_o = wants_row_q;
  assign valid_o = valid_q;
  assign last_o = ends_run && last_run;
  assign burst_o.from_tcm = !transfer_q.fills && !from_dram;
  assign burst_o.from_dram = from_dram;
  assign burst_o.lane = 7'(source_o[LaneBits-1:0]);
  assign burst_o.uses_pattern = transfer_q.fills || blank_q;
  assign burst_o.pattern = blank_q ? 64'b0 : pattern;
  assign burst_o.destination = destination;
  assign burst_o.bytes = bytes;

  logic unused_start;
  assign unused_start = ^transfer_q.destination;

  // The row takes the place of an indexed transfer's first axis.
  assign given_strides = transfer_q.source_strides;
  assign source_strides = {given_strides[95:32], transfer_q.indexed ? 32'b0 : given_strides[31:0]};
  assign destination_strides = transfer_q.destination_strides;
  assign next_source = sources_q[48*axis+:48] + hexlane_dma_pkg::widen(source_strides[32*axis+:32]);
  assign next_destination =
      destinations_q[48*axis+:48] + hexlane_dma_pkg::widen(destination_strides[32*axis+:32]);

  always_ff @(posedge clk_i) begin
    if (load_i) begin
      transfer_q <= transfer_i;
      sources_q <= {3{48'(transfer_i.source)}};
      destinations_q <= {3{transfer_i.destination}};
      row_offset_q <= '0;
      blank_q <= 1'b0;
      done_q <= '0;
    end else if (row_valid_i) begin
      row_offset_q <= {17'b0, row_i} * hexlane_dma_pkg::widen(given_strides[31:0]);
      blank_q <= !row_exists_i;
    end else if (issue_i && ends_run) begin
      done_q <= '0;
      for (int inner = 0; inner < hexlane_dma_pkg::Axes; inner++) begin
        if (2'(inner) <= axis) begin
          sources_q[48*inner+:48] <= next_source;
          destinations_q[48*inner+:48] <= next_destination;
        end
      end
    end else if (issue_i) begin
      done_q <= done_q + {24'b0, bytes};
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      valid_q <= 1'b0;
      wants_row_q <= 1'b0;
    end else if (load_i) begin
      valid_q <= !transfer_i.indexed;
      wants_row_q <= transfer_i.indexed;
    end else if (row_valid_i) begin
      valid_q <= 1'b1;
      wants_row_q <= 1'b0;
    end else if (issue_i && ends_run) begin
      valid_q <= !last_run && !transfer_q.indexed;
      wants_row_q <= !last_run && transfer_q.indexed;
    end
  end

endmodule
