#include "compiler_bridge/kernels/builder/kernel_writer.h"

#include <map>
#include <stdexcept>

namespace hexlane::kernels {
namespace {

std::vector<Packet> with_constants(std::vector<Packet> packets, std::span<const int32_t> constants) {
  for (Packet& packet : packets) {
    for (Instruction& one : packet.instructions) {
      if (one.fields[1] == 0 && (one.op == Op::kMov || (one.op == Op::kOr && one.fields[2] == 0)))
        one.immediate = constants[one.immediate];
    }
  }
  return packets;
}

}  // namespace

std::vector<int32_t> KernelWriter::take_constants(KernelBuilder& builder, Key& key) {
  std::vector<int32_t> constants;
  std::map<int32_t, int32_t> numbers;
  const auto is_zero = [](Ref field) { return field.value < 0 && field.number == 0; };
  const auto take_from = [&](std::vector<Operation>& operations, int ends_loop) {
    key.insert(key.end(), {static_cast<int32_t>(operations.size()), ends_loop});
    for (Operation& one : operations) {
      const bool is_apart = one.op == Op::kOr && is_zero(one.fields[2]);  // See constant_apart().
      if (is_zero(one.fields[1]) && (one.op == Op::kMov || is_apart)) {
        const auto next = static_cast<int32_t>(constants.size());
        const int32_t number = is_apart ? next : numbers.try_emplace(one.immediate, next).first->second;
        if (number == next) constants.push_back(one.immediate);
        one.immediate = number;
      }
      key.insert(key.end(), {static_cast<int32_t>(one.op), one.immediate, one.is_shared ? 1 : 0});
      for (const Ref field : one.fields) key.insert(key.end(), {field.value, field.number});
    }
  };
  take_from(builder.prologue_, -1);
  for (Block& block : builder.blocks_) take_from(block.operations, block.ends_loop);
  return constants;
}

std::vector<Packet> KernelWriter::write(const std::function<void(KernelBuilder&)>& build) {
  using Favours = KernelBuilder::Favours;
  for (const Favours favours : {Favours{18, 2, 12}, Favours{10, 2, 12}, Favours{3, 2, 6}, Favours{0, 1, 1},
                                Favours{0, 1, 1, false}}) {
    KernelBuilder builder(machine_, favours);
    build(builder);
    Key key{static_cast<int32_t>(favours.least_window)};
    const std::vector<int32_t> constants = take_constants(builder, key);
    const auto [entry, is_new] = known_.try_emplace(std::move(key));
    std::optional<std::vector<Packet>>& packets = entry->second;
    if (is_new) {
      packets = builder.finish();
      // Packets do not say where order_accesses() was, so the pipeliner would move loads across it.
      if (packets && pipelines_ && !builder.orders_a_trip_) packets = pipeliner_.overlap_trips(*packets);
    }
    if (packets) return with_constants(*packets, constants);
  }
  throw std::logic_error("a kernel needs more registers than there are");
}

}  // namespace hexlane::kernels
