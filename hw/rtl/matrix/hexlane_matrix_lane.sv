// Turns one sum into a result, in the low bytes.
module hexlane_matrix_lane #(
    parameter int MaxColumns = 2,
    parameter int SumBits    = hexlane_matrix_pkg::SumBits
) (
    input  logic                                                 valid_i,
    input  hexlane_matrix_pkg::conversion_t                      conversion_i,
    input  logic                            [       SumBits-1:0] sum_i,
    input  logic                            [              15:0] column_i,
    input  logic                            [MaxColumns*128-1:0] records_i,
    output logic                            [              63:0] result_o
);

  always_comb begin
    result_o = '0;
    if (valid_i) begin
      result_o = hexlane_matrix_result_pkg::result(
          sum_i, conversion_i.floats, conversion_i.raw, records_i[column_i*128+:48],
          records_i[column_i*128+64+:32], records_i[column_i*128+96+:6], records_i[column_i*128+104+:5],
          records_i[column_i*128+112+:16], conversion_i.rounding, conversion_i.out_type, conversion_i.zero,
          conversion_i.low, conversion_i.high);
    end
  end

endmodule
