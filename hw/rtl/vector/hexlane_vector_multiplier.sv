// The instructions of the multiply and wide multiply classes. Combinational. The output is zero without
// `valid_i`; its high half means nothing unless the result is a pair.
module hexlane_vector_multiplier #(
    parameter int Bytes = 32
) (
    input  logic                 valid_i,
    input  logic [         11:0] op_i,
    input  logic [  Bytes*8-1:0] u_i,
    input  logic [  Bytes*8-1:0] v_i,
    input  logic [2*Bytes*8-1:0] x_i,
    input  logic [         31:0] s_i,
    output logic [2*Bytes*8-1:0] d_o
);

  logic [hexlane_vector_multiplier_pkg::ControlBits-1:0] control;

  assign control = hexlane_vector_multiplier_pkg::decode(op_i);

  for (genvar i = 0; i < Bytes / 4; i++) begin : g_word
    logic [63:0] result;

    hexlane_vector_multiplier_word u_word (
        .valid_i,
        .control_i(control),
        .u_i      (u_i[32*i+:32]),
        .v_i      (v_i[32*i+:32]),
        .x_i      ({x_i[Bytes*8+32*i+:32], x_i[32*i+:32]}),
        .s_i,
        .d_o      (result)
    );

    always_comb begin
      d_o[32*i+:32] = result[31:0];
      d_o[Bytes*8+32*i+:32] = result[63:32];
    end
  end

endmodule
