// The registers that mx.set writes.
module hexlane_matrix_registers (
    input logic clk_i,
    input logic rst_ni,
    input logic write_i,
    input logic [5:0] number_i,
    input logic [31:0] value_i,
    output hexlane_matrix_pkg::registers_t registers_o
);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      registers_o.rows <= 16'(hexlane_isa_pkg::MxResetRows);
      registers_o.rows_y <= 16'(hexlane_isa_pkg::MxResetRowsY);
      registers_o.columns <= 16'(hexlane_isa_pkg::MxResetColumns);
      registers_o.depth <= 24'(hexlane_isa_pkg::MxResetDepth);
      registers_o.taps_x <= 9'(hexlane_isa_pkg::MxResetTapsX);
      registers_o.taps_y <= 9'(hexlane_isa_pkg::MxResetTapsY);
      registers_o.a_type <= 4'(hexlane_isa_pkg::MxResetAType);
      registers_o.a_zero <= 17'(hexlane_isa_pkg::MxResetAZero);
      registers_o.a_pitch <= hexlane_isa_pkg::MxResetAPitch;
      registers_o.a_pitch_y <= hexlane_isa_pkg::MxResetAPitchY;
      registers_o.stride_x <= 24'(hexlane_isa_pkg::MxResetStrideX);
      registers_o.stride_y <= 24'(hexlane_isa_pkg::MxResetStrideY);
      registers_o.dilation_x <= 24'(hexlane_isa_pkg::MxResetDilationX);
      registers_o.dilation_y <= 24'(hexlane_isa_pkg::MxResetDilationY);
      registers_o.origin_x <= hexlane_isa_pkg::MxResetOriginX;
      registers_o.origin_y <= hexlane_isa_pkg::MxResetOriginY;
      registers_o.a_width <= hexlane_isa_pkg::MxResetAWidth;
      registers_o.a_height <= hexlane_isa_pkg::MxResetAHeight;
      registers_o.b_type <= 4'(hexlane_isa_pkg::MxResetBType);
      registers_o.b_zero <= 17'(hexlane_isa_pkg::MxResetBZero);
      registers_o.b_pitch <= hexlane_isa_pkg::MxResetBPitch;
      registers_o.b_tap_pitch <= hexlane_isa_pkg::MxResetBTapPitch;
      registers_o.b_transposed <= 1'(hexlane_isa_pkg::MxResetBTransposed);
      registers_o.out_type <= 4'(hexlane_isa_pkg::MxResetOutType);
      registers_o.out_pitch <= hexlane_isa_pkg::MxResetOutPitch;
      registers_o.out_pitch_y <= hexlane_isa_pkg::MxResetOutPitchY;
      registers_o.out_zero <= hexlane_isa_pkg::MxResetOutZero;
      registers_o.out_min <= hexlane_isa_pkg::MxResetOutMin;
      registers_o.out_max <= hexlane_isa_pkg::MxResetOutMax;
      registers_o.rounding <= 2'(hexlane_isa_pkg::MxResetRounding);
      registers_o.block_depth <= 24'(hexlane_isa_pkg::MxResetBlockDepth);
      registers_o.scales <= hexlane_isa_pkg::MxResetScales;
      registers_o.scales_type <= 4'(hexlane_isa_pkg::MxResetScalesType);
      registers_o.scales_pitch <= hexlane_isa_pkg::MxResetScalesPitch;
      registers_o.zeros <= hexlane_isa_pkg::MxResetZeros;
      registers_o.zeros_pitch <= hexlane_isa_pkg::MxResetZerosPitch;
    end else if (write_i) begin
      case (number_i)
        hexlane_isa_pkg::MxRows: registers_o.rows <= value_i[15:0];
        hexlane_isa_pkg::MxRowsY: registers_o.rows_y <= value_i[15:0];
        hexlane_isa_pkg::MxColumns: registers_o.columns <= value_i[15:0];
        hexlane_isa_pkg::MxDepth: registers_o.depth <= value_i[23:0];
        hexlane_isa_pkg::MxTapsX: registers_o.taps_x <= value_i[8:0];
        hexlane_isa_pkg::MxTapsY: registers_o.taps_y <= value_i[8:0];
        hexlane_isa_pkg::MxAType: registers_o.a_type <= value_i[3:0];
        hexlane_isa_pkg::MxAZero: registers_o.a_zero <= value_i[16:0];
        hexlane_isa_pkg::MxAPitch: registers_o.a_pitch <= value_i;
        hexlane_isa_pkg::MxAPitchY: registers_o.a_pitch_y <= value_i;
        hexlane_isa_pkg::MxStrideX: registers_o.stride_x <= value_i[23:0];
        hexlane_isa_pkg::MxStrideY: registers_o.stride_y <= value_i[23:0];
        hexlane_isa_pkg::MxDilationX: registers_o.dilation_x <= value_i[23:0];
        hexlane_isa_pkg::MxDilationY: registers_o.dilation_y <= value_i[23:0];
        hexlane_isa_pkg::MxOriginX: registers_o.origin_x <= value_i;
        hexlane_isa_pkg::MxOriginY: registers_o.origin_y <= value_i;
        hexlane_isa_pkg::MxAWidth: registers_o.a_width <= value_i;
        hexlane_isa_pkg::MxAHeight: registers_o.a_height <= value_i;
        hexlane_isa_pkg::MxBType: registers_o.b_type <= value_i[3:0];
        hexlane_isa_pkg::MxBZero: registers_o.b_zero <= value_i[16:0];
        hexlane_isa_pkg::MxBPitch: registers_o.b_pitch <= value_i;
        hexlane_isa_pkg::MxBTapPitch: registers_o.b_tap_pitch <= value_i;
        hexlane_isa_pkg::MxBTransposed: registers_o.b_transposed <= value_i[0];
        hexlane_isa_pkg::MxOutType: registers_o.out_type <= value_i[3:0];
        hexlane_isa_pkg::MxOutPitch: registers_o.out_pitch <= value_i;
        hexlane_isa_pkg::MxOutPitchY: registers_o.out_pitch_y <= value_i;
        hexlane_isa_pkg::MxOutZero: registers_o.out_zero <= value_i;
        hexlane_isa_pkg::MxOutMin: registers_o.out_min <= value_i;
        hexlane_isa_pkg::MxOutMax: registers_o.out_max <= value_i;
        hexlane_isa_pkg::MxRounding: registers_o.rounding <= value_i[1:0];
        hexlane_isa_pkg::MxBlockDepth: registers_o.block_depth <= value_i[23:0];
        hexlane_isa_pkg::MxScales: registers_o.scales <= value_i;
        hexlane_isa_pkg::MxScalesType: registers_o.scales_type <= value_i[3:0];
        hexlane_isa_pkg::MxScalesPitch: registers_o.scales_pitch <= value_i;
        hexlane_isa_pkg::MxZeros: registers_o.zeros <= value_i;
        hexlane_isa_pkg::MxZerosPitch: registers_o.zeros_pitch <= value_i;
        default: ;
      endcase
    end
  end

endmodule
