# Checks hexlane_dma with plain Verilator. See README.md.
HERE := $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))
TREE := $(abspath $(HERE)/../../..)

ifdef PREFIX
HEXLANE ?= $(PREFIX)/bin/hexlane
LIBRARIES ?= $(PREFIX)/lib
PACKAGE ?= $(PREFIX)/share/hexlane/hexlane_semantics_pkg.sv
else
HEXLANE ?= $(TREE)/build/hexlane
LIBRARIES ?= $(TREE)/build
PACKAGE ?= $(TREE)/isa/c_api/hexlane_semantics_pkg.sv
endif

MODEL ?= $(TREE)/traces/5_tiled_gemm.s
CONFIG ?= tiny
OUT ?= $(TREE)/out/own_testbench

SOURCES := $(addprefix $(HERE)/,export_pkg.sv memory_pkg.sv tcm_model.sv axi_model.sv player.sv dma_tb.sv)

.PHONY: run build files
run: build files
	$(OUT)/obj/Vdma_tb +export=$(OUT)/export

files:
	$(HEXLANE) rtl export $(MODEL) --config $(CONFIG) --block dma --out $(OUT)/export

build:
	$(HEXLANE) rtl sources --config $(CONFIG) --block dma --out $(OUT)/rtl
	verilator --binary -j 2 --assert --unroll-stmts 16 --top-module dma_tb --Mdir $(OUT)/obj \
	  -f $(OUT)/rtl/dma.f $(PACKAGE) $(SOURCES) \
	  -LDFLAGS "-L$(abspath $(LIBRARIES)) -Wl,-rpath,$(abspath $(LIBRARIES)) -lhexlane_semantics"
