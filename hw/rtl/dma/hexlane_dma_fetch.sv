// Follows a chain: gets each descriptor from TCM, the cache or DRAM, once the one before it has been issued.
module hexlane_dma_fetch #(
    parameter int BeatBytes = 32,
    parameter int CacheEntries = 1
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic start_i,
    input  logic [47:0] first_i,
    input  logic issued_i,  // The present descriptor's last burst goes in this cycle.
    output logic active_o,

    output logic [47:0] address_o,
    output logic tcm_read_o,
    input  logic tcm_granted_i,
    input  logic tcm_valid_i,
    input  logic [511:0] tcm_data_i,
    output logic dram_read_o,
    input  logic dram_granted_i,
    input  logic beat_valid_i,
    input  logic [8*BeatBytes-1:0] beat_i,
    input  logic beat_last_i,
    input  logic beat_read_only_i,

    output logic valid_o,
    output logic [511:0] descriptor_o
);

  logic active_q, wants_q, wants, in_dram, continues;
  logic [47:0] address_q;
  logic gathered_q, read_only_q, hit;
  logic [511:0] beats_d, beats_q, cached;

  assign wants = start_i || wants_q;
  assign address_o = start_i ? first_i : address_q;
  assign in_dram = hexlane_dma_pkg::is_dram(address_o);
  assign tcm_read_o = wants && !in_dram;
  assign dram_read_o = wants && in_dram && !hit;
  assign active_o = active_q;
  assign continues = address_q != '0;

  assign valid_o = tcm_valid_i || hit || gathered_q;
  assign descriptor_o = tcm_valid_i ? tcm_data_i : hit ? cached : beats_q;

  if (BeatBytes < hexlane_dma_pkg::DescriptorBytes) begin : gen_several_beats
    assign beats_d = {beat_i, beats_q[511:8*BeatBytes]};
  end else if (BeatBytes == hexlane_dma_pkg::DescriptorBytes) begin : gen_one_beat
    assign beats_d = beat_i;
  end else begin : gen_half_a_beat
    assign beats_d = address_q[6] ? beat_i[1023:512] : beat_i[511:0];
  end

  // Nothing tells the cache of a write, so it keeps only what cannot be written.
  if (CacheEntries > 0) begin : gen_cache
    hexlane_dma_cache #(
        .Entries(CacheEntries)
    ) u_cache (
        .clk_i,
        .rst_ni,
        .tag_i   (address_o[47:6]),
        .lookup_i(wants && in_dram),
        .hit_o   (hit),
        .data_o  (cached),
        .fill_i  (gathered_q && read_only_q),
        .data_i  (beats_q)
    );
  end else begin : gen_no_cache
    logic unused_read_only;
    assign unused_read_only = read_only_q;
    assign hit = 1'b0;
    assign cached = '0;
  end

  always_ff @(posedge clk_i) begin
    if (valid_o) address_q <= {descriptor_o[47:6], 6'b0};
    else if (start_i) address_q <= first_i;
    if (wants) read_only_q <= 1'b1;
    if (beat_valid_i) begin
      beats_q <= beats_d;
      read_only_q <= read_only_q && beat_read_only_i;
    end
    if (!rst_ni) begin
      active_q <= 1'b0;
      wants_q <= 1'b0;
      gathered_q <= 1'b0;
    end else begin
      active_q <= issued_i ? continues : active_q || start_i;
      wants_q <= issued_i ? continues : (tcm_read_o && !tcm_granted_i) || (dram_read_o && !dram_granted_i);
      gathered_q <= beat_valid_i && beat_last_i;
    end
  end

endmodule
