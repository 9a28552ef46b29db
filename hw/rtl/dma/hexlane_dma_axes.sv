// Counts a transfer's runs along its three axes.
module hexlane_dma_axes (
    input  logic        clk_i,
    input  logic        clear_i,
    input  logic        step_i,
    input  logic [95:0] counts_i,
    output logic [ 1:0] axis_o,    // The one that the next step moves along. Those inside it start again.
    output logic        last_o
);

  logic [95:0] places_q;
  logic [ 2:0] at_end;

  for (genvar axis = 0; axis < hexlane_dma_pkg::Axes; axis++) begin : gen_axis
    logic [31:0] after;
    assign after = places_q[32*axis+:32] + 1'b1;
    assign at_end[axis] = after == counts_i[32*axis+:32];

    always_ff @(posedge clk_i) begin
      if (clear_i) places_q[32*axis+:32] <= '0;
      else if (step_i && &at_end[axis:0]) places_q[32*axis+:32] <= '0;
      else if (step_i && axis_o == 2'(axis)) places_q[32*axis+:32] <= after;
    end
  end

  assign axis_o = !at_end[0] ? 2'd0 : !at_end[1] ? 2'd1 : 2'd2;
  assign last_o = &at_end;

endmodule
