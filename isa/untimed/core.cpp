#include "isa/untimed/core.h"

#include "isa/support/error.h"

namespace hexlane::untimed {

void Core::execute(std::span<const VectorOperation> packet) {
  memory.writes.clear();
  vector.execute(packet);
}

void Core::execute(const UnitCommand& command) {
  memory.writes.clear();
  if (command.is_wait() || command.is_signal()) {
    if (command.selector < 0 || command.selector >= kTokens)
      refuse("there is no token t{}", command.selector);
    return;
  }
  const auto [s, t, u] = command.values;
  switch (command.op) {
    case Op::kMxSet: matrix.set(command.selector, s); break;
    case Op::kMxMac: matrix.multiply(s, t); break;
    case Op::kMxStore: matrix.store(s, t); break;
    case Op::kMxRaw: matrix.store(s, std::nullopt); break;
    case Op::kDmaStart: dma.run_chain(s, t, u); break;
    case Op::kDmaIndex: dma.set_indices(s, t, u); break;
    default: refuse("'{}' is not a matrix or DMA command", info(command.op).mnemonic);
  }
}

}  // namespace hexlane::untimed
