// The pipeline from a descriptor's bytes to a transfer. The walker's registers are the last of its `Stages`.
module hexlane_dma_setup #(
    parameter int Stages = 1
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic start_i,  // Of a chain, with its offsets.
    input  logic [47:0] source_offset_i,
    input  logic [47:0] destination_offset_i,
    input  logic valid_i,
    input  logic [511:0] descriptor_i,
    output logic valid_o,
    output hexlane_dma_pkg::transfer_t transfer_o
);

  localparam int CaptureStages = Stages > 1 ? 1 : 0;

  logic captured, unused_fields;
  logic [511:0] fields;
  logic [95:0] offsets_d, offsets_q, counts, source_strides, destination_strides;
  hexlane_dma_pkg::transfer_t relocated;

  assign offsets_d = start_i ? {destination_offset_i, source_offset_i} : offsets_q;
  always_ff @(posedge clk_i) offsets_q <= offsets_d;

  hexlane_delay #(
      .Width (512),
      .Stages(CaptureStages)
  ) u_capture (
      .clk_i,
      .rst_ni,
      .valid_i,
      .data_i (descriptor_i),
      .valid_o(captured),
      .data_o (fields)
  );

  for (genvar axis = 0; axis < hexlane_dma_pkg::Axes; axis++) begin : gen_axis
    assign counts[32*axis+:32] = fields[224+96*axis+:32];
    assign source_strides[32*axis+:32] = fields[256+96*axis+:32];
    assign destination_strides[32*axis+:32] = fields[288+96*axis+:32];
  end

  assign unused_fields = ^{fields[191:176], fields[63:2]};
  assign relocated.fills = fields[0];
  assign relocated.indexed = fields[1];
  assign relocated.source = fields[0] ? fields[127:64] : {16'b0, fields[111:64] + offsets_d[47:0]};
  assign relocated.destination = fields[175:128] + offsets_d[95:48];
  assign relocated.run_bytes = fields[223:192];
  assign relocated.counts = counts;
  assign relocated.source_strides = source_strides;
  assign relocated.destination_strides = destination_strides;

  hexlane_delay #(
      .Width (hexlane_dma_pkg::TransferBits),
      .Stages(Stages - 1 - CaptureStages)
  ) u_relocate (
      .clk_i,
      .rst_ni,
      .valid_i(captured),
      .data_i (relocated),
      .valid_o,
      .data_o (transfer_o)
  );

endmodule
