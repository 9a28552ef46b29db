// The bursts that have been issued, and their data. It offers each in order, from byte 0, once that has come.
// There is room for all that can be outstanding, so neither TCM nor DRAM is ever held up.
module hexlane_dma_in_flight #(
    parameter int BurstBytes = 32,
    parameter int Depth = 2
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic issue_i,
    input  hexlane_dma_pkg::burst_t burst_i,
    input  logic tcm_valid_i,
    input  logic [8*BurstBytes-1:0] tcm_data_i,
    input  logic dram_valid_i,
    input  logic [8*BurstBytes-1:0] dram_data_i,

    output logic valid_o,
    input  logic written_i,
    output logic [47:0] destination_o,
    output logic [7:0] bytes_o,
    output logic [8*BurstBytes-1:0] data_o
);

  hexlane_dma_pkg::burst_t burst;
  logic has_burst, has_tcm_data, has_dram_data;
  logic [8*BurstBytes-1:0] tcm_data, dram_data;
  logic [4:0] unused_levels;

  hexlane_fifo #(
      .Width(hexlane_dma_pkg::BurstBits),
      .Depth(Depth)
  ) u_bursts (
      .clk_i,
      .rst_ni,
      .write_valid_i(issue_i),
      .write_ready_o(unused_levels[0]),
      .write_data_i (burst_i),
      .read_valid_o (has_burst),
      .read_ready_i (written_i),
      .read_data_o  (burst),
      .empty_o      (unused_levels[1])
  );

  hexlane_dma_buffer #(
      .Width(8 * BurstBytes),
      .Depth(Depth)
  ) u_from_tcm (
      .clk_i,
      .rst_ni,
      .write_valid_i(tcm_valid_i),
      .write_ready_o(unused_levels[2]),
      .write_data_i (tcm_data_i),
      .read_valid_o (has_tcm_data),
      .read_ready_i (written_i && burst.from_tcm),
      .read_data_o  (tcm_data)
  );

  hexlane_fifo #(
      .Width(8 * BurstBytes),
      .Depth(Depth)
  ) u_from_dram (
      .clk_i,
      .rst_ni,
      .write_valid_i(dram_valid_i),
      .write_ready_o(unused_levels[3]),
      .write_data_i (dram_data_i),
      .read_valid_o (has_dram_data),
      .read_ready_i (written_i && burst.from_dram),
      .read_data_o  (dram_data),
      .empty_o      (unused_levels[4])
  );

  assign valid_o = has_burst && (has_tcm_data || !burst.from_tcm) && (has_dram_data || !burst.from_dram);
  assign destination_o = burst.destination;
  assign bytes_o = burst.bytes;

  always_comb begin
    if (burst.uses_pattern) data_o = {(BurstBytes / 8) {burst.pattern}};
    else if (burst.from_dram) data_o = dram_data >> {burst.lane, 3'b0};
    else data_o = tcm_data;
  end

endmodule
