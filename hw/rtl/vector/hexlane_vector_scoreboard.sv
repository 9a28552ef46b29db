// Knows which vectors a load or a gather has yet to bring, and whether a packet's operands can be read.
// A pipeline's result needs no entry, as it is on its bus by the time that the next packet can issue.
module hexlane_vector_scoreboard #(
    parameter  bit EarlyReadsBypass = 1'b0,
    localparam int Vectors          = hexlane_vector_pkg::Vectors,
    localparam int Registers        = Vectors + hexlane_vector_pkg::Predicates,
    localparam int PacketBits       = hexlane_vector_pkg::PacketBits
) (
    input  logic                    clk_i,
    input  logic                    rst_ni,
    input  logic [   Registers-1:0] reads_i,
    input  logic [   Registers-1:0] early_reads_i,
    input  logic [   Registers-1:0] in_stages_i,
    output logic                    hazard_o,
    input  logic                    issue_i,
    input  logic [  PacketBits-1:0] packet_i,
    input  logic [     Vectors-1:0] writes_i,
    input  logic                    fetches_i,
    input  logic [             4:0] fetched_number_i,
    // From the load unit and the gather unit. A result is kept unless a later packet has written its vector.
    input  logic [             1:0] arrives_i,
    input  logic [2*PacketBits-1:0] arriving_packet_i,
    input  logic [         2*5-1:0] arriving_number_i,
    output logic [             1:0] keeps_o
);

  logic [Vectors-1:0] awaited_q, still_awaited, awaited_d;
  logic [PacketBits-1:0] fetcher_q[Vectors];
  logic [2*Vectors-1:0] arriving;

  for (genvar source = 0; source < 2; source++) begin : gen_source
    logic [4:0] number;
    assign number = arriving_number_i[source*5+:5];
    assign keeps_o[source] = arrives_i[source] && awaited_q[number] &&
        fetcher_q[number] == arriving_packet_i[source*PacketBits+:PacketBits];
    assign arriving[source*Vectors+:Vectors] = Vectors'(keeps_o[source]) << number;
  end

  assign still_awaited = awaited_q & ~arriving[0+:Vectors] & ~arriving[Vectors+:Vectors];
  assign hazard_o = (reads_i & Registers'(still_awaited)) != '0 ||
      (!EarlyReadsBypass && (early_reads_i & in_stages_i) != '0);
  assign awaited_d =
      issue_i ? still_awaited & ~writes_i | Vectors'(fetches_i) << fetched_number_i : still_awaited;

  always_ff @(posedge clk_i) begin
    awaited_q <= rst_ni ? awaited_d : '0;
    if (issue_i && fetches_i) fetcher_q[fetched_number_i] <= packet_i;
  end

endmodule
