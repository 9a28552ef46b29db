// The instructions of the ALU, pair ALU and splat classes. Combinational. The outputs are zero without
// `valid_i`, and only the one that the instruction writes means anything.
module hexlane_vector_alu #(
    parameter int Bytes = 32
) (
    input  logic                 valid_i,
    input  logic [         11:0] op_i,
    input  logic [  Bytes*8-1:0] u_i,
    input  logic [  Bytes*8-1:0] v_i,
    input  logic [    Bytes-1:0] qu_i,
    input  logic [    Bytes-1:0] qv_i,
    input  logic [         31:0] s_i,
    output logic [2*Bytes*8-1:0] d_o,
    output logic [    Bytes-1:0] q_o
);

  logic [hexlane_vector_alu_pkg::ControlBits-1:0] control;

  assign control = hexlane_vector_alu_pkg::decode(op_i);

  for (genvar i = 0; i < Bytes / 4; i++) begin : g_word
    logic [63:0] result;

    hexlane_vector_alu_word u_word (
        .valid_i,
        .control_i(control),
        .u_i      (u_i[32*i+:32]),
        .v_i      (v_i[32*i+:32]),
        .qu_i     (qu_i[4*i+:4]),
        .qv_i     (qv_i[4*i+:4]),
        .s_i,
        .d_o      (result)
    );

    always_comb begin
      d_o[32*i+:32] = result[31:0];
      d_o[Bytes*8+32*i+:32] = result[63:32];
      q_o[4*i+:4] = result[3:0];
    end
  end

endmodule
