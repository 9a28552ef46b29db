// log2(Bytes) exchange stages, from the shortest distance to the longest or the reverse. A transposition uses
// the stages whose bits are set in `levels_i`; a delta is steered by `control_i`.
module hexlane_vector_network #(
    parameter int Bytes  = 32,
    parameter bit Rising = 1'b1
) (
    input  logic                     valid_i,
    input  logic                     transposes_i,
    input  logic [$clog2(Bytes)-1:0] levels_i,
    input  logic [      Bytes*8-1:0] control_i,
    input  logic [    2*Bytes*8-1:0] pair_i,
    output logic [    2*Bytes*8-1:0] pair_o
);

  localparam int Stages = $clog2(Bytes);

  for (genvar stage = 0; stage < Stages; stage++) begin : g_stage
    localparam int Level = Rising ? stage : Stages - 1 - stage;

    logic [2*Bytes*8-1:0] entering, leaving;

    if (stage == 0) begin : g_first
      assign entering = pair_i;
    end else begin : g_later
      assign entering = g_stage[stage-1].leaving;
    end

    hexlane_vector_exchange #(
        .Bytes(Bytes),
        .Level(Level)
    ) u_exchange (
        .valid_i,
        .delta_i     (!transposes_i),
        .transposes_i(transposes_i && levels_i[Level]),
        .control_i,
        .pair_i      (entering),
        .pair_o      (leaving)
    );
  end

  assign pair_o = g_stage[Stages-1].leaving;

endmodule
