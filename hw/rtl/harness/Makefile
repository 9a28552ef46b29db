# hexlane runs this in a scratch folder, in which hw/rtl and verilator are links. Every path is relative,
# so that ccache knows a file again in another folder.
HARNESS := hw/rtl/harness
VPATH := $(HARNESS) verilator/include
CXX := c++
OPTIMISE := -O1
COMPILE = $(CCACHE) $(CXX) -std=gnu++17 -fPIC -w -fcf-protection=none -fno-strict-aliasing $(OPTIMISE) \
  -I. -Iverilator/include -Iverilator/include/vltstd -DVL_TIME_CONTEXT $(FLAGS)

%.o: %.cpp
	$(COMPILE) -c $< -o $@

# Standard output is for the report, so $display goes to standard error.
runtime.so: FLAGS = -fno-semantic-interposition -DVL_USER_FATAL -DVL_USER_STOP -DVL_USER_FINISH \
  '-DVL_PRINTF(...)=fprintf(stderr, __VA_ARGS__)'
runtime.so: verilated.o verilated_fst_c.o verilated_cov.o verilated_dpi.o verilated_threads.o runtime.o
	$(CXX) -shared -Wl,-soname,$(SONAME) -Wl,-Bsymbolic-functions $^ -lz -pthread -o $@

-include Vblock_classes.mk
SMALL := Vblock $(VM_CLASSES_SLOW) $(VM_SUPPORT_SLOW) $(VM_SUPPORT_FAST)

# What does little, or runs once, is compiled as one unit: each unit costs a second for its headers.
rest.cpp: ports.inc
	printf '#include "%s.cpp"\n' $(SMALL) $(HARNESS)/block > $@
rest.o: OPTIMISE := -O0

ports.inc:
	sed -nE 's/^ *VL_(IN|OUT)[0-9W]*\(&(\w+),(-?[0-9]+),(-?[0-9]+).*/PORT_\1(\2, \3, \4)/p' Vblock.h > $@

block.so: FLAGS = -fvisibility=hidden -DVM_TRACE=$(VM_TRACE) -DVM_COVERAGE=$(VM_COVERAGE)
block.so: $(addsuffix .o,$(filter-out $(SMALL),$(VM_CLASSES_FAST))) rest.o
	$(CXX) -shared -Wl,--no-undefined $^ verilated.so -pthread -o $@
