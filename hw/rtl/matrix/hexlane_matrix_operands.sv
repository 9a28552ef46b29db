// The staging buffers, and the two stages that take a step's operands from them: one reads, and one unpacks,
// subtracts the zero points and picks the pass's slice. Operands are valid three cycles after their step.
module hexlane_matrix_operands #(
    parameter int MaxRows     = 2,
    parameter int MaxColumns  = 2,
    parameter int ByteDepth   = 2,
    parameter int WordDepth   = 2,
    parameter int SliceBits   = 8,
    parameter int M           = hexlane_machine_pkg::MatrixM,
    parameter int N           = hexlane_machine_pkg::MatrixN,
    parameter int K           = hexlane_machine_pkg::MatrixK,
    parameter int Slices      = hexlane_machine_pkg::MatrixPasses16bit,
    parameter int Ports       = hexlane_machine_pkg::MatrixFeedPorts,
    parameter int LineBits    = hexlane_machine_pkg::TcmBankBytes * 8,
    parameter int PlaceBits   = hexlane_matrix_pkg::PlaceBits,
    parameter int OperandBits = hexlane_matrix_pkg::OperandBits
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [          Ports-1:0] arrived_i,
    input logic [Ports*PlaceBits-1:0] places_i,
    input logic [ Ports*LineBits-1:0] data_i,

    input logic                              valid_i,
    input hexlane_matrix_pkg::step_t         step_i,
    input logic                      [M-1:0] inside_i,

    output logic [M*K*OperandBits-1:0] a_o,      // By row, then depth.
    output logic [N*K*OperandBits-1:0] b_o,      // By column, then depth.
    output logic [           N*32-1:0] scales_o  // Integers, or binary32.
);

  // B is staged as it lies in TCM, so a row of it runs along either the columns or the depth.
  localparam int BSide = N > K ? N : K;
  localparam int BRows = MaxColumns > ByteDepth ? MaxColumns : ByteDepth;
  localparam int BWindowBytes = 2 * BSide + 1;

  hexlane_matrix_pkg::step_t read_q, unpack_q;
  logic [M-1:0] read_inside_q, unpack_inside_q;
  logic reads_q, unpacks_q, floats, b_starts_in_byte_q;
  logic [16:0] b_start;  // In halves of a byte.
  logic [2:0] a_size, b_size, scale_size, zero_size;
  logic [3:0] zero_type;
  logic [M*K*16-1:0] a_windows;
  logic [BSide*BWindowBytes*8-1:0] b_windows;
  logic [N*32-1:0] scale_window;
  logic [N*16-1:0] zero_window;
  logic unused_step;

  always_ff @(posedge clk_i) begin
    reads_q   <= rst_ni && valid_i;
    unpacks_q <= rst_ni && reads_q;
    if (valid_i) {read_q, read_inside_q} <= {step_i, inside_i};
    if (reads_q) {unpack_q, unpack_inside_q, b_starts_in_byte_q} <= {read_q, read_inside_q, b_start[0]};
  end

  assign b_start = {1'b0, read_q.format.transposed ? read_q.first + 16'(read_q.starts_in_byte) : read_q.first_column} <<
      hexlane_matrix_pkg::size_of(read_q.format.b_type);

  hexlane_matrix_staging #(
      .Section(hexlane_matrix_pkg::SectionA),
      .Rows(MaxRows),
      .LastStart(2 * WordDepth),
      .Windows(M),
      .WindowBytes(2 * K)
  ) u_a (
      .clk_i,
      .arrived_i,
      .places_i,
      .data_i,
      .read_i(reads_q),
      .buffer_i(read_q.buffer),
      .first_row_i(read_q.first_row),
      .start_i(hexlane_matrix_pkg::bytes_of(read_q.format.a_type, read_q.first)),
      .windows_o(a_windows)
  );

  hexlane_matrix_staging #(
      .Section(hexlane_matrix_pkg::SectionB),
      .Rows(BRows),
      .LastStart(2 * BRows),
      .Windows(BSide),
      .WindowBytes(BWindowBytes)
  ) u_b (
      .clk_i,
      .arrived_i,
      .places_i,
      .data_i,
      .read_i(reads_q),
      .buffer_i(read_q.buffer),
      .first_row_i(read_q.format.transposed ? read_q.first_column : read_q.first),
      .start_i(b_start[16:1]),
      .windows_o(b_windows)
  );

  hexlane_matrix_staging #(
      .Section(hexlane_matrix_pkg::SectionScales),
      .Rows(ByteDepth),
      .LastStart(4 * (MaxColumns - N)),
      .WindowBytes(4 * N)
  ) u_scales (
      .clk_i,
      .arrived_i,
      .places_i,
      .data_i,
      .read_i(reads_q && read_q.format.has_scales),
      .buffer_i(read_q.buffer),
      .first_row_i(read_q.block),
      .start_i(hexlane_matrix_pkg::bytes_of(read_q.format.scales_type, read_q.first_column)),
      .windows_o(scale_window)
  );

  hexlane_matrix_staging #(
      .Section(hexlane_matrix_pkg::SectionZeros),
      .Rows(ByteDepth),
      .LastStart(2 * (MaxColumns - N)),
      .WindowBytes(2 * N)
  ) u_zeros (
      .clk_i,
      .arrived_i,
      .places_i,
      .data_i,
      .read_i(reads_q && read_q.format.has_zeros),
      .buffer_i(read_q.buffer),
      .first_row_i(read_q.block),
      .start_i(hexlane_matrix_pkg::bytes_of(hexlane_matrix_pkg::zero_point_type(read_q.format.b_type), read_q.first_column)),
      .windows_o(zero_window)
  );

  assign floats = hexlane_matrix_pkg::sums_floats(unpack_q.format.a_type, unpack_q.format.b_type);
  assign zero_type = hexlane_matrix_pkg::zero_point_type(unpack_q.format.b_type);
  assign a_size = hexlane_matrix_pkg::size_of(unpack_q.format.a_type);
  assign b_size = hexlane_matrix_pkg::size_of(unpack_q.format.b_type);
  assign scale_size = hexlane_matrix_pkg::size_of(unpack_q.format.scales_type);
  assign zero_size = hexlane_matrix_pkg::size_of(zero_type);
  assign unused_step = ^unpack_q;

  // The top slice of a 16-bit integer keeps the sign, and the others are unsigned.
  function automatic logic [16:0] operand(input logic [3:0] data_type, input logic [15:0] bits,
                                          input logic [16:0] zero, input logic is_sliced, input logic [5:0] slice);
    logic signed [16:0] value, sliced;
    value = hexlane_matrix_pkg::widen(data_type, bits) - zero;
    sliced = value >>> 32'(slice) * SliceBits;
    operand = data_type == hexlane_isa_pkg::TypeF16 ?
        {bits[15:11], bits[10] || bits[14:10] == '0, bits[14:10] != '0, bits[9:0]} :
        floats ? {value[16], 5'd25, value[16] ? -value[10:0] : value[10:0]} :
        !is_sliced ? value : slice == 6'(Slices - 1) ? sliced : sliced & 17'((1 << SliceBits) - 1);
  endfunction

  function automatic logic [M*K*OperandBits-1:0] unpack_a(input logic [15:0] products);
    logic [16:0] value;
    for (int row = 0; row < M; row++) begin
      for (int at = 0; at < K; at++) begin
        value = operand(unpack_q.format.a_type, a_windows[row*K*16+(at*4<<a_size)+:16], unpack_q.format.a_zero,
                        a_size == 3'd2, unpack_q.a_slice);
        unpack_a[(row*K+at)*OperandBits+:OperandBits] = unpack_inside_q[row] && 16'(at) < products ? value : '0;
      end
    end
  endfunction

  function automatic logic [N*K*OperandBits-1:0] unpack_b(input logic [15:0] products);
    logic [16:0] zero, value;
    logic [31:0] position;
    for (int column = 0; column < N; column++) begin
      zero = hexlane_matrix_pkg::widen(zero_type, zero_window[column*4<<zero_size+:16]);
      zero = unpack_q.format.has_zeros ? zero : unpack_q.format.b_zero;
      for (int at = 0; at < K; at++) begin
        position = unpack_q.format.transposed ? column * BWindowBytes * 8 + (at * 4 << b_size) :
            at * BWindowBytes * 8 + (column * 4 << b_size);
        value = operand(unpack_q.format.b_type, b_windows[position+4*b_starts_in_byte_q+:16], zero, b_size == 3'd2,
                        unpack_q.b_slice);
        unpack_b[(column*K+at)*OperandBits+:OperandBits] = 16'(at) < products ? value : '0;
      end
    end
  endfunction

  function automatic logic [N*32-1:0] unpack_scales(input logic [3:0] data_type);
    logic [31:0] bits;
    for (int column = 0; column < N; column++) begin
      bits = scale_window[column*4<<scale_size+:32];
      unpack_scales[column*32+:32] = data_type == hexlane_isa_pkg::TypeF32 ? bits :
          data_type == hexlane_isa_pkg::TypeF16 ? hexlane_float_pkg::f32_from_f16(bits[15:0]) :
          {{16{data_type == hexlane_isa_pkg::TypeI16 && bits[15]}}, bits[15:0]};
    end
  endfunction

  always_ff @(posedge clk_i) if (unpacks_q) a_o <= unpack_a(unpack_q.products);
  always_ff @(posedge clk_i) if (unpacks_q) b_o <= unpack_b(unpack_q.products);
  always_ff @(posedge clk_i) begin
    if (unpacks_q && unpack_q.format.has_scales) scales_o <= unpack_scales(unpack_q.format.scales_type);
  end

endmodule
