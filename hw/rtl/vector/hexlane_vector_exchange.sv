// One stage of a permutation network, in which a byte may take the one 2^Level places away. A delta does so
// within the low vector, as `control_i` says. A transposition takes it from the other vector of the pair.
module hexlane_vector_exchange #(
    parameter int Bytes = 32,
    parameter int Level = 0
) (
    input  logic                 valid_i,
    input  logic                 delta_i,
    input  logic                 transposes_i,
    input  logic [  Bytes*8-1:0] control_i,
    input  logic [2*Bytes*8-1:0] pair_i,
    output logic [2*Bytes*8-1:0] pair_o
);

  localparam int High = Bytes * 8;
  localparam int Step = 1 << Level;

  always_comb begin
    pair_o = '0;
    if (valid_i) begin
      for (int i = 0; i < Bytes; i++) begin
        pair_o[8*i+:8] = transposes_i && (i & Step) != 0 ? pair_i[High+8*(i^Step)+:8] :
            delta_i && control_i[8*i+Level] ? pair_i[8*(i^Step)+:8] : pair_i[8*i+:8];
        pair_o[High+8*i+:8] = transposes_i && (i & Step) == 0 ? pair_i[8*(i^Step)+:8] : pair_i[High+8*i+:8];
      end
    end
  end

endmodule
