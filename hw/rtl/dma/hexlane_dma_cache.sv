// The descriptors that were used last. It is fully associative, and answers in the same cycle.
module hexlane_dma_cache #(
    parameter int Entries = 1
) (
    input  logic         clk_i,
    input  logic         rst_ni,
    input  logic [ 41:0] tag_i,
    input  logic         lookup_i,
    output logic         hit_o,
    output logic [511:0] data_o,
    input  logic         fill_i,    // Never with a lookup, and only after a miss.
    input  logic [511:0] data_i
);

  localparam int IndexBits = Entries > 1 ? $clog2(Entries) : 1;

  logic [511:0] data_q[Entries];
  logic [41:0] tags_q[Entries];
  logic [Entries-1:0] valid_q;
  logic [Entries*IndexBits-1:0] ages_q;  // A permutation; 0 is the latest.
  logic [IndexBits-1:0] chosen;

  always_comb begin
    hit_o  = 1'b0;
    chosen = '0;
    for (int entry = 0; entry < Entries; entry++) begin
      if (lookup_i && valid_q[entry] && tags_q[entry] == tag_i) begin
        hit_o  = 1'b1;
        chosen = IndexBits'(entry);
      end
      if (fill_i && ages_q[entry*IndexBits+:IndexBits] == IndexBits'(Entries - 1)) chosen = IndexBits'(entry);
    end
  end
  assign data_o = data_q[chosen];

  always_ff @(posedge clk_i) begin
    if (fill_i) begin
      data_q[chosen]  <= data_i;
      tags_q[chosen]  <= tag_i;
      valid_q[chosen] <= 1'b1;
    end
    if (!rst_ni) begin
      valid_q <= '0;
      for (int entry = 0; entry < Entries; entry++) ages_q[entry*IndexBits+:IndexBits] <= IndexBits'(entry);
    end else if (hit_o || fill_i) begin
      for (int entry = 0; entry < Entries; entry++) begin
        if (IndexBits'(entry) == chosen) begin
          ages_q[entry*IndexBits+:IndexBits] <= '0;
        end else if (ages_q[entry*IndexBits+:IndexBits] < ages_q[chosen*IndexBits+:IndexBits]) begin
          ages_q[entry*IndexBits+:IndexBits] <= ages_q[entry*IndexBits+:IndexBits] + 1'b1;
        end
      end
    end
  end

endmodule
