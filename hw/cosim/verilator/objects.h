#pragma once

#include "hw/cosim/verilator/host.h"
#include "hw/rtl_options.h"
#include "isa/machine/machine.h"

namespace hexlane::cosim {

// The shared objects of one run, all from one toolchain.
struct SharedObjects {
  Path runtime;
  std::map<RtlBlock, Path> blocks;
};

// Those that are built in or cached; it builds the others into the cache.
SharedObjects obtain_objects(const Machine& machine, const RtlOptions& options);

// Makes `folder` hold them, as a folder of built-in blocks.
void build_objects_into(const Path& folder, const Machine& machine, const RtlOptions& options);

}  // namespace hexlane::cosim
