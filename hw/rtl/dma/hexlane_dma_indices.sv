// Holds what dma.index sets, and reads an indexed transfer's indices far enough ahead to hide TCM's latency.
module hexlane_dma_indices #(
    parameter int TcmLatency = 1
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic set_i,
    input  logic [31:0] list_i,
    input  logic [3:0] type_i,
    input  logic [30:0] rows_i,

    input  logic begin_i,
    input  logic [95:0] counts_i,

    input  logic may_read_i,
    output logic read_o,
    output logic [31:0] address_o,
    input  logic granted_i,
    input  logic index_valid_i,
    input  logic [31:0] index_i,

    output logic row_valid_o,
    input  logic row_ready_i,
    output logic [30:0] row_o,  // 0 if it is out of range.
    output logic row_exists_o
);

  // A run takes two cycles or more.
  localparam int Ahead = (TcmLatency + 1) / 2 + 1;
  localparam int CountBits = $clog2(Ahead + 1);

  logic [31:0] list_q, address_q, index, row;
  logic [30:0] rows_q;
  logic signed_q, wide_q, more_q, reads, last, unused_ready;
  logic [CountBits-1:0] ahead_q;
  logic [1:0] axis;

  assign read_o = may_read_i && more_q && ahead_q != CountBits'(Ahead);
  assign address_o = address_q;
  assign reads = read_o && granted_i;

  hexlane_dma_axes u_axes (
      .clk_i,
      .clear_i(begin_i),
      .step_i (reads),
      .counts_i,
      .axis_o (axis),
      .last_o (last)
  );

  hexlane_dma_buffer #(
      .Width(32),
      .Depth(Ahead)
  ) u_arrived (
      .clk_i,
      .rst_ni,
      .write_valid_i(index_valid_i),
      .write_ready_o(unused_ready),
      .write_data_i (index_i),
      .read_valid_o (row_valid_o),
      .read_ready_i (row_ready_i),
      .read_data_o  (index)
  );

  assign row = signed_q && index[31] ? index + {1'b0, rows_q} : index;
  assign row_exists_o = row < {1'b0, rows_q};
  assign row_o = row_exists_o ? row[30:0] : '0;

  always_ff @(posedge clk_i) begin
    if (set_i) begin
      list_q   <= list_i;
      rows_q   <= rows_i;
      signed_q <= type_i != hexlane_isa_pkg::TypeU32;
      wide_q   <= type_i == hexlane_isa_pkg::TypeI64;
    end
    if (begin_i || (reads && axis != 2'd0)) address_q <= list_q;
    else if (reads) address_q <= address_q + (wide_q ? 32'd8 : 32'd4);
    if (!rst_ni) begin
      more_q  <= 1'b0;
      ahead_q <= '0;
    end else begin
      more_q  <= begin_i || (more_q && !(reads && last));
      ahead_q <= ahead_q + CountBits'(reads) - CountBits'(row_valid_o && row_ready_i);
    end
  end

endmodule
