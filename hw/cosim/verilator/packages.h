#pragma once

#include <string>

#include "isa/machine/machine.h"
#include "isa/machine/rtl_sources.h"

// The SystemVerilog packages that are generated, so that RTL repeats no number of the instruction set's
// or the machine's.
namespace hexlane::cosim {

inline constexpr const char* kIsaPackageFile = "hexlane_isa_pkg.sv";
inline constexpr const char* kMachinePackageFile = "hexlane_machine_pkg.sv";

std::string isa_package();

// Only the keys that concern the block, so that machines that differ elsewhere share its build.
std::string machine_package(const Machine& machine, RtlBlock block);

}  // namespace hexlane::cosim
