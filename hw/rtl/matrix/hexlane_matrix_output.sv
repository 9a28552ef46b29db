// The output stage. Once a store's sums are complete it fetches the column table, and then sends a beat a
// cycle down a pipeline: read the sums, meet the table, convert, write. The pipeline never stalls, because a
// beat starts only if the queue at its end has a place for it.
module hexlane_matrix_output #(
    parameter int MaxColumns = 2,
    parameter int WritePorts = 2,
    parameter int Stores     = hexlane_machine_pkg::MatrixStagingBuffers + 2,
    parameter int Latency    = hexlane_machine_pkg::MatrixOutputLatency,
    // One more than the results in a beat, which may begin and end within an element.
    parameter int Lanes      = hexlane_machine_pkg::MatrixOutputLanes + 1,
    parameter int TablePorts = hexlane_machine_pkg::MatrixFeedPorts,
    parameter int LineBytes  = hexlane_machine_pkg::TcmBankBytes,
    parameter int TcmLatency = hexlane_machine_pkg::TcmLatency,
    parameter int LaneBits   = hexlane_matrix_pkg::LaneBits
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       store_valid_i,
    output logic                       store_ready_o,
    input  hexlane_matrix_pkg::store_t store_i,

    input  hexlane_matrix_pkg::serial_t chunks_summed_i,
    output hexlane_matrix_pkg::serial_t stores_drained_o,
    output hexlane_matrix_pkg::serial_t stores_landed_o,

    output logic                      drain_o,
    output logic [              15:0] drain_row_o,
    output logic [              15:0] drain_column_o,
    output logic [              15:0] drain_columns_o,
    input  logic [Lanes*LaneBits-1:0] lanes_i,

    output logic [            WritePorts-1:0] write_req_o,
    output logic [         WritePorts*32-1:0] write_line_o,
    output logic [  WritePorts*LineBytes-1:0] write_be_o,
    output logic [WritePorts*LineBytes*8-1:0] write_data_o,
    input  logic [            WritePorts-1:0] write_gnt_i,

    output logic [            TablePorts-1:0] table_req_o,
    output logic [         TablePorts*32-1:0] table_line_o,
    input  logic [            TablePorts-1:0] table_gnt_i,
    input  logic [            TablePorts-1:0] table_rvalid_i,
    input  logic [TablePorts*LineBytes*8-1:0] table_rdata_i
);

  localparam int SumBits = hexlane_matrix_pkg::SumBits;
  localparam int BeatBits = 1 + WritePorts * hexlane_matrix_pkg::PieceBits;
  localparam int QueueStages = Latency > TcmLatency + 2 ? Latency - TcmLatency - 1 : 1;
  localparam int Places = TcmLatency + QueueStages + 2;

  hexlane_matrix_pkg::store_t store;
  hexlane_matrix_pkg::conversion_t meeting_conversion, conversion_q;
  logic has_store, is_due, needs_table, table_done, has_table_q, is_last;
  logic drained_q, meets_table, converts_q, writes, written;
  logic [9:0] in_flight_q;
  logic [BeatBits-2:0] pieces;
  logic [BeatBits-1:0] meeting_beat, converting_beat_q, writing_beat;  // {is the last, pieces}
  logic [MaxColumns*128-1:0] records;
  logic [Lanes*LaneBits-1:0] lanes;
  wire [63:0] results[Lanes];
  logic [Lanes*64-1:0] packed_results, writing_results;
  logic [2:0] result_size;
  logic [6:0] unused_flags;

  hexlane_fifo #(
      .Width($bits(store)),
      .Depth(Stores)
  ) u_stores (
      .clk_i,
      .rst_ni,
      .write_valid_i(store_valid_i),
      .write_ready_o(store_ready_o),
      .write_data_i (store_i),
      .read_valid_o (has_store),
      .read_ready_i (drain_o && is_last),
      .read_data_o  (store),
      .empty_o      (unused_flags[0])
  );

  assign is_due = has_store && hexlane_matrix_pkg::has_reached(chunks_summed_i, store.chunks_before);
  assign needs_table = !store.conversion.raw && !has_table_q;
  assign drain_o = is_due && !needs_table && in_flight_q != 10'(Places);
  assign drain_columns_o = store.columns;

  // A store's last beat meets the table before a line of the next store's can arrive.
  hexlane_matrix_table #(
      .MaxColumns(MaxColumns)
  ) u_table (
      .clk_i,
      .rst_ni,
      .fetch_i  (is_due && needs_table),
      .address_i(store.column_table),
      .columns_i(store.columns),
      .done_o   (table_done),
      .read_i   (meets_table && !meeting_conversion.raw),
      .records_o(records),
      .req_o    (table_req_o),
      .line_o   (table_line_o),
      .gnt_i    (table_gnt_i),
      .rvalid_i (table_rvalid_i),
      .rdata_i  (table_rdata_i)
  );

  hexlane_matrix_beats #(
      .Ports(WritePorts)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .valid_i  (drain_o),
      .store_i  (store),
      .row_o    (drain_row_o),
      .column_o (drain_column_o),
      .pieces_o (pieces),
      .is_last_o(is_last)
  );

  hexlane_delay #(
      .Width ($bits(conversion_q) + BeatBits),
      .Stages(TcmLatency)
  ) u_to_table (
      .clk_i,
      .rst_ni,
      .valid_i(drain_o),
      .data_i ({store.conversion, is_last, pieces}),
      .valid_o(meets_table),
      .data_o ({meeting_conversion, meeting_beat})
  );

  hexlane_delay #(
      .Width (Lanes * LaneBits),
      .Stages(TcmLatency)
  ) u_to_lanes (
      .clk_i,
      .rst_ni,
      .valid_i(drained_q),
      .data_i (lanes_i),
      .valid_o(unused_flags[1]),
      .data_o (lanes)
  );

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    hexlane_matrix_lane #(
        .MaxColumns(MaxColumns)
    ) u_lane (
        .valid_i     (converts_q),
        .conversion_i(conversion_q),
        .sum_i       (lanes[lane*LaneBits+:SumBits]),
        .column_i    (lanes[lane*LaneBits+SumBits+:16]),
        .records_i   (records),
        .result_o    (results[lane])
    );
  end

  // The results of a beat, one after another, are the bytes of its pieces.
  assign result_size = hexlane_matrix_pkg::size_of(conversion_q.out_type);
  always_comb begin
    packed_results = (Lanes * 64)'(0);
    if (converts_q) begin
      case (result_size)
        3'd1: for (int lane = 0; lane < Lanes; lane++) packed_results[lane*8+:8] = results[lane][7:0];
        3'd2: for (int lane = 0; lane < Lanes; lane++) packed_results[lane*16+:16] = results[lane][15:0];
        3'd3: for (int lane = 0; lane < Lanes; lane++) packed_results[lane*32+:32] = results[lane][31:0];
        default: for (int lane = 0; lane < Lanes; lane++) packed_results[lane*64+:64] = results[lane];
      endcase
    end
  end

  hexlane_fifo #(
      .Width  (BeatBits),
      .Depth  (Places),
      .Latency(QueueStages)
  ) u_beat_queue (
      .clk_i,
      .rst_ni,
      .write_valid_i(converts_q),
      .write_ready_o(unused_flags[2]),
      .write_data_i (converting_beat_q),
      .read_valid_o (writes),
      .read_ready_i (written),
      .read_data_o  (writing_beat),
      .empty_o      (unused_flags[3])
  );

  hexlane_fifo #(
      .Width(Lanes * 64),
      .Depth(Places)
  ) u_result_queue (
      .clk_i,
      .rst_ni,
      .write_valid_i(converts_q),
      .write_ready_o(unused_flags[4]),
      .write_data_i (packed_results),
      .read_valid_o (unused_flags[5]),
      .read_ready_i (written),
      .read_data_o  (writing_results),
      .empty_o      (unused_flags[6])
  );

  hexlane_matrix_writer #(
      .Ports(WritePorts),
      .ResultBits(Lanes * 64)
  ) u_writer (
      .clk_i,
      .rst_ni,
      .valid_i  (writes),
      .ready_o  (written),
      .pieces_i (writing_beat[BeatBits-2:0]),
      .results_i(writing_results),
      .req_o    (write_req_o),
      .line_o   (write_line_o),
      .be_o     (write_be_o),
      .wdata_o  (write_data_o),
      .gnt_i    (write_gnt_i)
  );

  always_ff @(posedge clk_i) begin
    if (meets_table) begin
      conversion_q <= meeting_conversion;
      converting_beat_q <= meeting_beat;
    end
    if (!rst_ni) begin
      has_table_q <= 1'b0;
      drained_q <= 1'b0;
      converts_q <= 1'b0;
      in_flight_q <= '0;
      stores_drained_o <= '0;
      stores_landed_o <= '0;
    end else begin
      has_table_q <= table_done || (has_table_q && !(drain_o && is_last));
      drained_q <= drain_o;
      converts_q <= meets_table;
      in_flight_q <= in_flight_q + 10'(drain_o) - 10'(written);
      stores_drained_o <= stores_drained_o + 32'(drain_o && is_last);
      stores_landed_o <= stores_landed_o + 32'(written && writing_beat[BeatBits-1]);
    end
  end

endmodule
