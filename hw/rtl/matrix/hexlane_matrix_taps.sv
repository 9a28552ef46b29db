// Where each row of A is for one tap, and which rows are not in the padding.
module hexlane_matrix_taps #(
    parameter int MaxRows = 2
) (
    input logic valid_i,
    input hexlane_matrix_pkg::registers_t registers_i,
    input logic [31:0] base_i,
    input logic [8:0] tap_x_i,
    input logic [8:0] tap_y_i,
    output logic [MaxRows-1:0] inside_o,
    output logic [MaxRows*32-1:0] addresses_o
);

  // An origin, 256 taps and 4,096 rows fit, so as unsigned numbers the negative positions are the greatest.
  localparam int PositionBits = 38;

  logic [PositionBits-1:0] first_x, first_y;
  logic [31:0] first_address, row_bytes, group_bytes;
  logic unused_registers;

  assign first_x = {{(PositionBits - 32) {registers_i.origin_x[31]}}, registers_i.origin_x} +
      PositionBits'(tap_x_i) * PositionBits'(registers_i.dilation_x);
  assign first_y = {{(PositionBits - 32) {registers_i.origin_y[31]}}, registers_i.origin_y} +
      PositionBits'(tap_y_i) * PositionBits'(registers_i.dilation_y);
  assign first_address = base_i + first_y[31:0] * registers_i.a_pitch_y + first_x[31:0] * registers_i.a_pitch;
  assign row_bytes = 32'(registers_i.stride_x) * registers_i.a_pitch;
  assign group_bytes = 32'(registers_i.stride_y) * registers_i.a_pitch_y;
  assign unused_registers = ^registers_i;

  always_comb begin : walk
    logic [PositionBits-1:0] x, y;
    logic [31:0] address, group_address;
    logic [15:0] in_group, group;
    logic wraps;
    x = first_x;
    y = first_y;
    address = first_address;
    group_address = first_address;
    in_group = '0;
    group = '0;
    wraps = 1'b0;
    inside_o = '0;
    addresses_o = (MaxRows * 32)'(0);
    if (valid_i) begin
      for (int row = 0; row < MaxRows; row++) begin
        inside_o[row] = group < registers_i.rows_y && x < PositionBits'(registers_i.a_width) &&
            y < PositionBits'(registers_i.a_height);
        addresses_o[row*32+:32] = address;
        wraps = in_group + 16'd1 == registers_i.rows;
        in_group = wraps ? 16'd0 : in_group + 16'd1;
        group = group + 16'(wraps);
        x = wraps ? first_x : x + PositionBits'(registers_i.stride_x);
        y = wraps ? y + PositionBits'(registers_i.stride_y) : y;
        group_address = wraps ? group_address + group_bytes : group_address;
        address = wraps ? group_address : address + row_bytes;
      end
    end
  end

endmodule
