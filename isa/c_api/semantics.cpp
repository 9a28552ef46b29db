#pragma GCC visibility push(default)
#include "isa/c_api/semantics.h"
#pragma GCC visibility pop

#include <array>
#include <cstdio>
#include <utility>

#include "isa/encoding.h"
#include "isa/program/program.h"
#include "isa/support/error.h"
#include "isa/support/text.h"
#include "isa/untimed/core.h"

namespace hexlane {
namespace {

static_assert(HEXLANE_DATA_BYTES == kMaxVectorBytes && HEXLANE_DATA_BYTES == untimed::WriteList::kPieceBytes);
static_assert(HEXLANE_Q0 == kVectorRegisters && HEXLANE_EXTRACTED == untimed::VectorUnit::kExtracted);

constexpr uint64_t kEndsPacket = uint64_t{1} << 53;

struct State {
  explicit State(const Machine& machine) : core(machine) {}

  untimed::Core core;
  std::vector<untimed::VectorOperation> open_packet;
};

// Not a std::string, since keeping a message must not throw.
thread_local std::array<char, 1024> last_message;

int report(int status, const char* message) noexcept {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return status;
}

template <typename Action>
int guarded(Action action) noexcept {
  try {
    action();
    last_message[0] = 0;
    return HEXLANE_OK;
  } catch (const Fault& error) {
    return report(HEXLANE_FAULT, error.what());
  } catch (const InputError& error) {
    return report(HEXLANE_BAD_INPUT, error.what());
  } catch (const std::bad_alloc&) {
    return report(HEXLANE_BAD_INPUT, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(HEXLANE_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(HEXLANE_INTERNAL_ERROR, "an unknown exception");
  }
}

template <typename T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) refuse("{} is null", name);
  return pointer;
}

State& state_of(void* state) { return *static_cast<State*>(given(state, "state")); }

// Half a packet has done nothing yet, so whatever looked at the state now would be misled.
untimed::Core& core_of(void* state) {
  if (!state_of(state).open_packet.empty())
    refuse("a packet is still open: its last instruction needs bit 53");
  return state_of(state).core;
}

const uint8_t* bytes_of(const uint32_t* data) {
  return reinterpret_cast<const uint8_t*>(given(data, "data"));
}

void hand_out(std::span<const uint8_t> bytes, uint32_t* data) {
  std::memset(given(data, "data"), 0, HEXLANE_DATA_BYTES);
  std::memcpy(data, bytes.data(), bytes.size());
}

Interval range_of(int64_t address, int bytes) {
  if (bytes < 1 || bytes > HEXLANE_DATA_BYTES)
    refuse("bytes must be from 1 to {}, not {}", HEXLANE_DATA_BYTES, bytes);
  check_address(address);
  return {address, address + bytes};
}

}  // namespace
}  // namespace hexlane

using namespace hexlane;

int hexlane_semantics_version() { return HEXLANE_SEMANTICS_VERSION; }

const char* hexlane_message() { return last_message.data(); }

int hexlane_create(const char* config, const char* settings, void** state) {
  return guarded([&] {
    *given(state, "state") = nullptr;
    std::vector<std::string> overrides;
    for (const std::string_view setting : split(given(settings, "settings"), ' ')) {
      if (!setting.empty()) overrides.emplace_back(setting);
    }
    *state = new State(load_machine(given(config, "config"), overrides));
  });
}

void hexlane_destroy(void* state) { delete static_cast<State*>(state); }

int hexlane_read_memory(void* state, long long address, int bytes, uint32_t* data) {
  return guarded([&] { hand_out(core_of(state).memory.peek(range_of(address, bytes)), data); });
}

int hexlane_write_memory(void* state, long long address, int bytes, const uint32_t* data) {
  return guarded([&] {
    const Interval range = range_of(address, bytes);
    core_of(state).memory.poke(range.begin, std::span(bytes_of(data), range.size()));
  });
}

int hexlane_read_register(void* state, int number, uint32_t* data) {
  return guarded([&] {
    Bytes value;
    if (number >= HEXLANE_M0) {
      append_as(value, core_of(state).matrix.get(number - HEXLANE_M0));
    } else {
      value = core_of(state).vector.get(number);
    }
    hand_out(value, data);
  });
}

int hexlane_write_register(void* state, int number, const uint32_t* data) {
  return guarded([&] {
    if (number >= HEXLANE_M0) {
      core_of(state).matrix.set(number - HEXLANE_M0, load_as<int64_t>(bytes_of(data)));
    } else {
      core_of(state).vector.set(number, bytes_of(data));
    }
  });
}

int hexlane_execute_vector(void* state, long long word, long long s, long long n) {
  return guarded([&] {
    State& held = state_of(state);
    auto packet = std::exchange(held.open_packet, {});  // An error drops it.
    held.core.memory.writes.clear();
    const std::array alone{static_cast<uint64_t>(word) | kEndsPacket};
    packet.push_back({decode(alone)[0].instructions[0], {s, n}});
    if ((word & kEndsPacket) != 0 || packet.size() > kMaxPacketSize) {
      held.core.execute(packet);
    } else {
      held.open_packet = std::move(packet);
    }
  });
}

int hexlane_execute_command(void* state, int opcode, int selector, long long value0, long long value1,
                            long long value2) {
  return guarded([&] {
    untimed::Core& core = core_of(state);
    core.memory.writes.clear();
    const OpInfo* op = find_opcode(opcode);
    if (op == nullptr) refuse("unknown opcode {:#x}", opcode);
    core.execute(UnitCommand{op->op, selector, {value0, value1, value2}});
  });
}

int hexlane_count_writes(void* state, int* count) {
  return guarded([&] { *given(count, "count") = static_cast<int>(core_of(state).memory.writes.size()); });
}

int hexlane_get_write(void* state, int index, long long* address, int* bytes, uint32_t* data) {
  return guarded([&] {
    const untimed::WriteList& writes = core_of(state).memory.writes;
    if (index < 0 || index >= writes.size())
      refuse("there is no write {}: the last packet or command made {}", index, writes.size());
    *given(address, "address") = writes[index].address;
    *given(bytes, "bytes") = static_cast<int>(writes[index].bytes.size());
    hand_out(writes[index].bytes, data);
  });
}
