// A run of pipeline registers, with no back-pressure. With no stages it is a wire.
module hexlane_delay #(
    parameter int Width  = 1,
    parameter int Stages = 1
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             valid_i,
    input  logic [Width-1:0] data_i,
    output logic             valid_o,
    output logic [Width-1:0] data_o
);

  if (Stages == 0) begin : gen_wire
    logic unused_clock;
    assign unused_clock = clk_i ^ rst_ni;
    assign valid_o = valid_i;
    assign data_o = data_i;
  end else begin : gen_stages
    for (genvar stage = 0; stage < Stages; stage++) begin : gen_stage
      logic valid_d, valid_q;
      logic [Width-1:0] data_d, data_q;

      if (stage == 0) begin : gen_first
        assign valid_d = valid_i;
        assign data_d  = data_i;
      end else begin : gen_later
        assign valid_d = gen_stage[stage-1].valid_q;
        assign data_d  = gen_stage[stage-1].data_q;
      end

      always_ff @(posedge clk_i) begin
        valid_q <= rst_ni && valid_d;
        if (valid_d) data_q <= data_d;
      end
    end
    assign valid_o = gen_stage[Stages-1].valid_q;
    assign data_o  = gen_stage[Stages-1].data_q;
  end

endmodule
