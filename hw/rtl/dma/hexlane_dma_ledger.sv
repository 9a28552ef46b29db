// Numbers the bursts, and follows how many have landed with none missing before them. That frees their places,
// and lets the signals go.
module hexlane_dma_ledger #(
    parameter int Outstanding = 2,
    parameter int Signals = 2
) (
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       issue_i,
    output logic       room_o,
    input  logic       written_i,
    input  logic       beat_sent_i,     // To DRAM, where it has not landed until it is acknowledged.
    input  logic       acknowledged_i,
    input  logic       request_valid_i,
    output logic       request_ready_o,
    input  logic [5:0] request_token_i,
    output logic       signal_valid_o,
    input  logic       signal_ready_i,
    output logic [5:0] signal_token_o,
    output logic       empty_o
);

  localparam int NumberBits = $clog2(Outstanding) + 3;

  logic [NumberBits-1:0] issued_q, written_q, oldest_sent, in_flight, issued_before, issued_since;
  logic awaits_dram, has_signal;
  logic [1:0] unused_levels;

  hexlane_fifo #(
      .Width(NumberBits),
      .Depth(2 * Outstanding)
  ) u_sent (
      .clk_i,
      .rst_ni,
      .write_valid_i(beat_sent_i),
      .write_ready_o(unused_levels[0]),
      .write_data_i (written_q),
      .read_valid_o (awaits_dram),
      .read_ready_i (acknowledged_i),
      .read_data_o  (oldest_sent),
      .empty_o      (unused_levels[1])
  );

  hexlane_dma_buffer #(
      .Width(6 + NumberBits),
      .Depth(Signals)
  ) u_signals (
      .clk_i,
      .rst_ni,
      .write_valid_i(request_valid_i),
      .write_ready_o(request_ready_o),
      .write_data_i ({request_token_i, issued_q}),
      .read_valid_o (has_signal),
      .read_ready_i (signal_valid_o && signal_ready_i),
      .read_data_o  ({signal_token_o, issued_before})
  );

  assign in_flight = issued_q - (awaits_dram ? oldest_sent : written_q);
  assign issued_since = issued_q - issued_before;
  assign signal_valid_o = has_signal && in_flight <= issued_since;
  assign empty_o = in_flight == '0 && !has_signal;

  // A signal that is refused for long stops the bursts before their numbers wrap.
  assign room_o = in_flight != NumberBits'(Outstanding) && !(has_signal && issued_since[NumberBits-1]);

  always_ff @(posedge clk_i) begin
    issued_q  <= rst_ni ? issued_q + NumberBits'(issue_i) : '0;
    written_q <= rst_ni ? written_q + NumberBits'(written_i) : '0;
  end

endmodule
