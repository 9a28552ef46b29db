// A register file, with the write-back stages that lead to it. A result is in the first stage while it is
// on its bus, and in the file `Stages` cycles later. Until then only a port that bypasses can see it.
module hexlane_vector_file #(
    parameter  int Width        = 8,
    parameter  int Registers    = 2,
    parameter  int Stages       = 1,
    parameter  int Buses        = 1,
    parameter  int LatchedPorts = 1,  // These keep what they read until they read again.
    parameter  int DirectPorts  = 1,  // These give it in the same cycle, and always bypass.
    localparam int NumberBits   = $clog2(Registers)
) (
    input  logic                               clk_i,
    input  logic                               rst_ni,
    input  logic                               preset_i,
    input  logic [             NumberBits-1:0] preset_number_i,
    input  logic [                  Width-1:0] preset_data_i,
    input  logic [                  Buses-1:0] write_i,
    input  logic [       Buses*NumberBits-1:0] write_number_i,
    input  logic [            Buses*Width-1:0] write_data_i,
    output logic [              Registers-1:0] in_stages_o,
    input  logic [           LatchedPorts-1:0] latch_i,
    input  logic [           LatchedPorts-1:0] latch_bypasses_i,
    input  logic [LatchedPorts*NumberBits-1:0] latch_number_i,
    output logic [     LatchedPorts*Width-1:0] latched_o,
    input  logic [            DirectPorts-1:0] read_i,
    input  logic [ DirectPorts*NumberBits-1:0] read_number_i,
    output logic [      DirectPorts*Width-1:0] read_data_o
);

  localparam int Entries = Stages * Buses;  // The youngest come first.
  localparam int EntryBits = $clog2(Entries);

  logic [Width-1:0] registers_q[Registers];
  logic [Entries-1:0] valid;
  logic [Entries*NumberBits-1:0] numbers;
  logic [Width-1:0] data[Entries];

  for (genvar entry = 0; entry < Entries; entry++) begin : gen_entry
    logic stage_valid;
    logic [NumberBits-1:0] stage_number;
    logic [Width-1:0] stage_data;

    if (entry < Buses) begin : gen_bus
      assign stage_valid  = write_i[entry];
      assign stage_number = write_number_i[entry*NumberBits+:NumberBits];
      assign stage_data   = write_data_i[entry*Width+:Width];
    end else begin : gen_register
      always_ff @(posedge clk_i) begin
        stage_valid <= rst_ni && valid[entry-Buses];
        if (valid[entry-Buses]) begin
          stage_number <= numbers[(entry-Buses)*NumberBits+:NumberBits];
          stage_data   <= data[entry-Buses];
        end
      end
    end

    assign valid[entry] = stage_valid;
    assign numbers[entry*NumberBits+:NumberBits] = stage_number;
    assign data[entry] = stage_data;

    if (entry >= Entries - Buses) begin : gen_write
      always_ff @(posedge clk_i) begin
        if (stage_valid) registers_q[stage_number] <= stage_data;
      end
    end
  end

  if (Stages == 1) begin : gen_no_state
    logic unused_reset;
    assign unused_reset = rst_ni;
  end

  always_ff @(posedge clk_i) begin
    if (preset_i) registers_q[preset_number_i] <= preset_data_i;
  end

  always_comb begin
    in_stages_o = '0;
    for (int entry = 0; entry < Entries; entry++) begin
      if (valid[entry]) in_stages_o = in_stages_o | Registers'(1) << numbers[entry*NumberBits+:NumberBits];
    end
  end

  function automatic logic [EntryBits-1:0] youngest(input logic [NumberBits-1:0] number);
    youngest = '0;
    for (int entry = Entries - 1; entry >= 0; entry--) begin
      if (valid[entry] && numbers[entry*NumberBits+:NumberBits] == number) youngest = EntryBits'(entry);
    end
  endfunction

  for (genvar port = 0; port < LatchedPorts; port++) begin : gen_latched_port
    logic [NumberBits-1:0] number;
    logic bypasses;
    assign number   = latch_number_i[port*NumberBits+:NumberBits];
    assign bypasses = latch_bypasses_i[port] && in_stages_o[number];

    always_ff @(posedge clk_i) begin
      if (latch_i[port]) begin
        if (bypasses) latched_o[port*Width+:Width] <= data[youngest(number)];
        else latched_o[port*Width+:Width] <= registers_q[number];
      end
    end
  end

  for (genvar port = 0; port < DirectPorts; port++) begin : gen_direct_port
    logic [NumberBits-1:0] number;
    logic [Width-1:0] value;
    assign number = read_number_i[port*NumberBits+:NumberBits];
    assign read_data_o[port*Width+:Width] = value;

    always_comb begin
      if (!read_i[port]) value = '0;
      else if (in_stages_o[number]) value = data[youngest(number)];
      else value = registers_q[number];
    end
  end

endmodule
