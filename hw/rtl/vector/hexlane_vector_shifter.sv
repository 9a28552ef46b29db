// The instructions of the shift class. Combinational. The output is zero without `valid_i`.
module hexlane_vector_shifter #(
    parameter int Bytes = 32
) (
    input  logic                 valid_i,
    input  logic [         11:0] op_i,
    input  logic [  Bytes*8-1:0] u_i,
    input  logic [  Bytes*8-1:0] v_i,
    input  logic [         31:0] s_i,
    output logic [2*Bytes*8-1:0] d_o
);

  logic [hexlane_vector_shifter_pkg::ControlBits-1:0] control;
  logic unused_scalar;

  assign control = hexlane_vector_shifter_pkg::decode(op_i);
  assign unused_scalar = ^s_i[31:5];

  for (genvar i = 0; i < Bytes / 4; i++) begin : g_word
    logic [63:0] result;

    hexlane_vector_shifter_word u_word (
        .valid_i,
        .control_i(control),
        .u_i      (u_i[32*i+:32]),
        .v_i      (v_i[32*i+:32]),
        .s_i      (s_i[4:0]),
        .d_o      (result)
    );

    always_comb begin
      d_o[32*i+:32] = result[31:0];
      d_o[Bytes*8+32*i+:32] = result[63:32];
    end
  end

endmodule
