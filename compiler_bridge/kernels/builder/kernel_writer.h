#pragma once

#include "compiler_bridge/kernels/builder/kernel_builder.h"
#include "compiler_bridge/kernels/builder/pipeliner.h"

namespace hexlane::kernels {

// Turns what a kernel builds into packets. Code that differs from earlier code only in its constants is not
// packed again.
class KernelWriter {
 public:
  // If it pipelines, the trips of inner loops overlap where that saves cycles.
  KernelWriter(const Machine& machine, bool pipelines)
      : machine_(machine), pipeliner_(machine), pipelines_(pipelines) {}

  // If registers run out, `build` is asked again and gets fewer favours.
  std::vector<Packet> write(const std::function<void(KernelBuilder&)>& build);

 private:
  using Key = std::vector<int32_t>;

  // Puts each constant's number in its place. Returns them, and adds all else to the key.
  static std::vector<int32_t> take_constants(KernelBuilder& builder, Key& key);

  const Machine& machine_;
  Pipeliner pipeliner_;
  bool pipelines_;
  std::map<Key, std::optional<std::vector<Packet>>> known_;
};

}  // namespace hexlane::kernels
