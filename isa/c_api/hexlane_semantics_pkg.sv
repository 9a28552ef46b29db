// What hexlane's instructions do, free of time. Link with libhexlane_semantics; hexlane/semantics.h
// declares the same functions for C, and says what each does.
package hexlane_semantics_pkg;

  // verilator lint_off UNUSEDPARAM
  // A testbench uses only some of these.
  localparam int HexlaneSemanticsVersion = 1;

  localparam int HexlaneOk = 0;
  localparam int HexlaneFault = 1;
  localparam int HexlaneBadInput = 2;
  localparam int HexlaneInternalError = 3;

  localparam int HexlaneV0 = 0;
  localparam int HexlaneQ0 = 32;
  localparam int HexlaneExtracted = 36;
  localparam int HexlaneM0 = 64;
  // verilator lint_on UNUSEDPARAM

  // Byte i is data[8 * i +: 8].
  localparam int HexlaneDataBytes = 256;
  typedef bit [8*HexlaneDataBytes-1:0] hexlane_data_t;

  import "DPI-C" function int hexlane_semantics_version();
  import "DPI-C" function string hexlane_message();

  import "DPI-C" function int hexlane_create(input string config_name, input string settings,
                                             output chandle state);
  import "DPI-C" function void hexlane_destroy(input chandle state);

  import "DPI-C" function int hexlane_read_memory(input chandle state, input longint address, input int bytes,
                                                  output hexlane_data_t data);
  import "DPI-C" function int hexlane_write_memory(input chandle state, input longint address,
                                                   input int bytes, input hexlane_data_t data);

  import "DPI-C" function int hexlane_read_register(input chandle state, input int number,
                                                    output hexlane_data_t data);
  import "DPI-C" function int hexlane_write_register(input chandle state, input int number,
                                                     input hexlane_data_t data);

  import "DPI-C" function int hexlane_execute_vector(input chandle state, input longint word, input longint s,
                                                     input longint n);
  import "DPI-C" function int hexlane_execute_command(input chandle state, input int opcode,
                                                      input int selector, input longint value0,
                                                      input longint value1, input longint value2);

  import "DPI-C" function int hexlane_count_writes(input chandle state, output int count);
  import "DPI-C" function int hexlane_get_write(input chandle state, input int index, output longint address,
                                                output int bytes, output hexlane_data_t data);

endpackage
