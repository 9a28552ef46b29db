// The matrix unit. docs/rtl-matrix.md describes it, and docs/rtl-blocks.md the protocol of its ports.
module hexlane_matrix #(
    parameter int OutputPorts = hexlane_machine_pkg::MatrixOutputPorts,
    parameter int FeedPorts   = hexlane_machine_pkg::MatrixFeedPorts,
    parameter int LineBytes   = hexlane_machine_pkg::TcmBankBytes,
    parameter int Ports       = OutputPorts + FeedPorts
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic        cmd_valid_i,
    output logic        cmd_ready_o,
    input  logic [11:0] cmd_op_i,
    input  logic [ 5:0] cmd_selector_i,
    input  logic [63:0] cmd_value0_i,
    input  logic [63:0] cmd_value1_i,
    input  logic [63:0] cmd_value2_i,

    output logic        wait_valid_o,
    input  logic        wait_ready_i,
    output logic [ 5:0] wait_token_o,
    output logic [63:0] wait_count_o,

    output logic       signal_valid_o,
    input  logic       signal_ready_i,
    output logic [5:0] signal_token_o,

    output logic idle_o,
    output logic busy_o,

    // In order of priority: the results' ports, the column table's, and the feed's.
    output logic [            Ports-1:0] tcm_req_o,
    output logic [            Ports-1:0] tcm_we_o,
    output logic [         Ports*32-1:0] tcm_line_o,
    output logic [  Ports*LineBytes-1:0] tcm_be_o,
    output logic [Ports*LineBytes*8-1:0] tcm_wdata_o,
    input  logic [            Ports-1:0] tcm_gnt_i,
    input  logic [            Ports-1:0] tcm_rvalid_i,
    input  logic [Ports*LineBytes*8-1:0] tcm_rdata_i
);

  localparam int M = hexlane_machine_pkg::MatrixM;
  localparam int N = hexlane_machine_pkg::MatrixN;
  localparam int K = hexlane_machine_pkg::MatrixK;
  localparam int MaxRows = hexlane_machine_pkg::MatrixAccumulatorTiles * M;
  localparam int MaxColumns = hexlane_machine_pkg::MatrixAccumulatorTiles * N;
  localparam int WritePorts = OutputPorts - FeedPorts;
  localparam int LineBits = LineBytes * 8;

  // A chunk is a line of A's row, rounded up to whole steps.
  localparam int ByteDepth = (LineBytes + K - 1) / K * K;
  localparam int WordDepth = (LineBytes / 2 + K - 1) / K * K;

  // What a pass takes: bits of a 16-bit integer, or float products.
  localparam int SliceBits = (15 + hexlane_machine_pkg::MatrixPasses16bit) / hexlane_machine_pkg::MatrixPasses16bit;
  localparam int FloatK = (K - 1 + hexlane_machine_pkg::MatrixPassesFp16) / hexlane_machine_pkg::MatrixPassesFp16;

  hexlane_matrix_pkg::registers_t registers;
  hexlane_matrix_pkg::store_t store;
  hexlane_matrix_pkg::chunk_t chunk;
  hexlane_matrix_pkg::step_t step;
  hexlane_matrix_pkg::update_t update;
  hexlane_matrix_pkg::serial_t chunks_fed, chunks_issued, chunks_summed, stores_drained, stores_landed;
  logic product_valid, product_opens, feeding, store_valid, store_ready, chunk_valid, chunk_ready;
  logic commands_idle, drain;
  logic [31:0] product_a, product_b;
  logic [FeedPorts-1:0] arrived;
  logic [FeedPorts*hexlane_matrix_pkg::PlaceBits-1:0] places;
  logic [FeedPorts*LineBits-1:0] data;
  logic [MaxRows-1:0] chunk_inside;
  logic [M-1:0] step_inside;
  logic [M*K*hexlane_matrix_pkg::OperandBits-1:0] a;
  logic [N*K*hexlane_matrix_pkg::OperandBits-1:0] b;
  logic [N*32-1:0] scales;
  logic [15:0] drain_row, drain_column, drain_columns;
  logic [(hexlane_machine_pkg::MatrixOutputLanes+1)*hexlane_matrix_pkg::LaneBits-1:0] lanes;
  logic [WritePorts*LineBytes-1:0] write_be;
  logic [WritePorts*LineBits-1:0] write_data;
  logic unused_inputs;

  assign idle_o = commands_idle && chunks_summed == chunks_fed;
  assign tcm_we_o = Ports'({WritePorts{1'b1}});
  assign tcm_be_o = (Ports * LineBytes)'(write_be);
  assign tcm_wdata_o = (Ports * LineBits)'(write_data);
  assign unused_inputs = ^{cmd_value1_i[63:32], cmd_value2_i, tcm_rvalid_i[WritePorts-1:0],
                           tcm_rdata_i[WritePorts*LineBits-1:0]};

  hexlane_matrix_commands u_commands (
      .clk_i,
      .rst_ni,
      .cmd_valid_i,
      .cmd_ready_o,
      .cmd_op_i,
      .cmd_selector_i,
      .cmd_value0_i,
      .cmd_value1_i   (cmd_value1_i[31:0]),
      .wait_valid_o,
      .wait_ready_i,
      .wait_token_o,
      .wait_count_o,
      .signal_valid_o,
      .signal_ready_i,
      .signal_token_o,
      .registers_o    (registers),
      .product_valid_o(product_valid),
      .product_a_o    (product_a),
      .product_b_o    (product_b),
      .product_opens_o(product_opens),
      .feeding_i      (feeding),
      .store_valid_o  (store_valid),
      .store_ready_i  (store_ready),
      .store_o        (store),
      .chunks_fed_i   (chunks_fed),
      .chunks_issued_i(chunks_issued),
      .stores_landed_i(stores_landed),
      .idle_o         (commands_idle)
  );

  hexlane_matrix_feed #(
      .MaxRows  (MaxRows),
      .ByteDepth(ByteDepth),
      .WordDepth(WordDepth)
  ) u_feed (
      .clk_i,
      .rst_ni,
      .registers_i    (registers),
      .product_valid_i(product_valid),
      .product_a_i    (product_a),
      .product_b_i    (product_b),
      .product_opens_i(product_opens),
      .feeding_o      (feeding),
      .arrived_o      (arrived),
      .places_o       (places),
      .data_o         (data),
      .chunk_valid_o  (chunk_valid),
      .chunk_ready_i  (chunk_ready),
      .chunk_o        (chunk),
      .chunk_inside_o (chunk_inside),
      .chunks_fed_o   (chunks_fed),
      .req_o          (tcm_req_o[OutputPorts+:FeedPorts]),
      .line_o         (tcm_line_o[OutputPorts*32+:FeedPorts*32]),
      .gnt_i          (tcm_gnt_i[OutputPorts+:FeedPorts]),
      .rvalid_i       (tcm_rvalid_i[OutputPorts+:FeedPorts]),
      .rdata_i        (tcm_rdata_i[OutputPorts*LineBits+:FeedPorts*LineBits])
  );

  hexlane_matrix_sequencer #(
      .MaxRows  (MaxRows),
      .SliceBits(SliceBits),
      .FloatK   (FloatK)
  ) u_sequencer (
      .clk_i,
      .rst_ni,
      .chunk_valid_i   (chunk_valid),
      .chunk_ready_o   (chunk_ready),
      .chunk_i         (chunk),
      .chunk_inside_i  (chunk_inside),
      .stores_drained_i(stores_drained),
      .chunks_issued_o (chunks_issued),
      .issues_o        (busy_o),
      .step_o          (step),
      .inside_o        (step_inside),
      .update_o        (update)
  );

  hexlane_matrix_operands #(
      .MaxRows   (MaxRows),
      .MaxColumns(MaxColumns),
      .ByteDepth (ByteDepth),
      .WordDepth (WordDepth),
      .SliceBits (SliceBits)
  ) u_operands (
      .clk_i,
      .rst_ni,
      .arrived_i(arrived),
      .places_i (places),
      .data_i   (data),
      .valid_i  (busy_o),
      .step_i   (step),
      .inside_i (step_inside),
      .a_o      (a),
      .b_o      (b),
      .scales_o (scales)
  );

  hexlane_matrix_array #(
      .SliceBits(SliceBits),
      .FloatK   (FloatK)
  ) u_array (
      .clk_i,
      .rst_ni,
      .issues_i       (busy_o),
      .update_i       (update),
      .a_i            (a),
      .b_i            (b),
      .scales_i       (scales),
      .chunks_summed_o(chunks_summed),
      .drain_i        (drain),
      .drain_buffer_i (stores_drained[0]),
      .drain_row_i    (drain_row),
      .drain_column_i (drain_column),
      .drain_columns_i(drain_columns),
      .lanes_o        (lanes)
  );

  hexlane_matrix_output #(
      .MaxColumns(MaxColumns),
      .WritePorts(WritePorts)
  ) u_output (
      .clk_i,
      .rst_ni,
      .store_valid_i   (store_valid),
      .store_ready_o   (store_ready),
      .store_i         (store),
      .chunks_summed_i (chunks_summed),
      .stores_drained_o(stores_drained),
      .stores_landed_o (stores_landed),
      .drain_o         (drain),
      .drain_row_o     (drain_row),
      .drain_column_o  (drain_column),
      .drain_columns_o (drain_columns),
      .lanes_i         (lanes),
      .write_req_o     (tcm_req_o[0+:WritePorts]),
      .write_line_o    (tcm_line_o[0+:WritePorts*32]),
      .write_be_o      (write_be),
      .write_data_o    (write_data),
      .write_gnt_i     (tcm_gnt_i[0+:WritePorts]),
      .table_req_o     (tcm_req_o[WritePorts+:FeedPorts]),
      .table_line_o    (tcm_line_o[WritePorts*32+:FeedPorts*32]),
      .table_gnt_i     (tcm_gnt_i[WritePorts+:FeedPorts]),
      .table_rvalid_i  (tcm_rvalid_i[WritePorts+:FeedPorts]),
      .table_rdata_i   (tcm_rdata_i[WritePorts*LineBits+:FeedPorts*LineBits])
  );

endmodule
