// A run of pipeline stages whose entries come at least `Spacing` cycles apart. Only the valid bit moves from
// stage to stage, and the data stays in a ring. With no stages it is a wire.
module hexlane_vector_stages #(
    parameter int Width   = 1,
    parameter int Stages  = 1,
    parameter int Spacing = 1
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             valid_i,
    input  logic [Width-1:0] data_i,
    output logic             valid_o,
    output logic [Width-1:0] data_o,
    output logic             empty_o
);

  if (Stages <= 0) begin : gen_wire
    logic unused_clock;
    assign unused_clock = clk_i ^ rst_ni;
    assign valid_o = valid_i;
    assign data_o = data_i;
    assign empty_o = 1'b1;
  end else begin : gen_stages
    logic [Stages-1:0] valid_q;
    logic unused_room, unused_valid;

    always_ff @(posedge clk_i) valid_q <= rst_ni ? Stages'({valid_q, valid_i}) : '0;
    assign valid_o = valid_q[Stages-1];

    hexlane_fifo #(
        .Width(Width),
        .Depth(Stages / Spacing + 1)
    ) u_ring (
        .clk_i,
        .rst_ni,
        .write_valid_i(valid_i),
        .write_ready_o(unused_room),
        .write_data_i (data_i),
        .read_valid_o (unused_valid),
        .read_ready_i (valid_o),
        .read_data_o  (data_o),
        .empty_o
    );
  end

endmodule
