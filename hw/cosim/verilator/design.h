#pragma once

#include "hw/cosim/verilator/host.h"
#include "isa/machine/machine.h"
#include "isa/machine/rtl_sources.h"

namespace hexlane::cosim {

// All that Verilator has to be told of a block, but for the generated packages, which come first.
struct Design {
  std::string top;
  std::vector<std::string> files;
  std::vector<std::string> search_folders;  // For includes, and for modules that `files` lack.
  std::vector<std::string> options;

  std::vector<std::string> arguments() const;
};

// hexlane's own files are named as if its RTL were in `own_folder`.
Design design_of(RtlBlock block, const RtlSources& sources, const Path& own_folder);

// Writes the packages, and a list BLOCK.f for each block.
void write_rtl_sources(const Machine& machine, const std::set<RtlBlock>& blocks, const RtlSources& sources,
                       const Path& folder);

}  // namespace hexlane::cosim
