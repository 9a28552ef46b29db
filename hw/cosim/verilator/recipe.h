#pragma once

#include "hw/cosim/verilator/cache.h"
#include "hw/cosim/verilator/design.h"
#include "hw/rtl_options.h"

namespace hexlane::cosim {

// The Verilator and the C++ compiler on the path. Constructing it refuses if a tool is missing.
struct Toolchain {
  Toolchain();

  Path verilator_root;
  std::string name;  // Objects from toolchains of different names do not mix.
};

// How Verilator's runtime is built.
class RuntimeRecipe {
 public:
  CacheEntry entry_in(const Path& folder) const;
  CacheEntry::Built build(const Toolchain& tools, const Path& scratch) const;
};

// How one block is built.
class BlockRecipe {
 public:
  BlockRecipe(RtlBlock block, const Machine& machine, const RtlOptions& options);

  CacheEntry entry_in(const Path& folder) const;
  CacheEntry::Built build(const Toolchain& tools, const Path& runtime, const Path& scratch) const;

 private:
  void verilate(const Path& scratch) const;
  std::string fingerprint(const std::vector<std::string>& inputs) const;

  RtlBlock block_;
  Design design_;
  std::string isa_package_;
  std::string machine_package_;
  std::vector<std::string> command_;
};

}  // namespace hexlane::cosim
