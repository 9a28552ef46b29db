// One 32-bit slice of hexlane_vector_multiplier.
module hexlane_vector_multiplier_word (
    input  logic [hexlane_vector_multiplier_pkg::ControlBits-1:0] control_i,
    input  logic        valid_i,
    input  logic [31:0] u_i,
    input  logic [31:0] v_i,
    input  logic [63:0] x_i,
    input  logic [31:0] s_i,
    output logic [63:0] d_o
);

  always_comb begin
    d_o = '0;
    if (valid_i) d_o = hexlane_vector_multiplier_pkg::execute(control_i, u_i, v_i, x_i, s_i);
  end

endmodule
