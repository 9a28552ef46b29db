#pragma once

#include <optional>
#include <vector>

#include "hw/statistics.h"
#include "isa/program/program.h"
#include "isa/semantics/vector.h"

namespace hexlane::model {

inline constexpr int kVectorSlots = kVectorRegisters + kPredicateRegisters;
// Room to save each input that something in its own packet overwrites.
inline constexpr int kSpareVectorSlots = 3 * kMaxPacketSize;
inline constexpr int kMaxAccesses = 2;

struct ScalarStep {
  Op op;
  uint8_t d, s, t;
  int32_t immediate;
  int32_t latency;
  uint32_t reads;
};

struct AccessStep {
  Op op;
  bool is_vector;
  bool writes;
  uint8_t base;
  uint8_t data;    // The register that a scalar access loads or stores.
  uint8_t length;  // The register that holds the size, where `bytes` is -1.
  int32_t offset;
  int32_t bytes;
  int32_t alignment;
};

struct VectorStep {
  enum class Kind : uint8_t { kCompute, kCopy, kLoad, kStore, kStoreWhere, kGather, kScatter };

  Kind kind;
  uint8_t scalar;     // The scalar operand is this register
  uint8_t immediate;  // plus this. For a gather or scatter, the bytes in a lane.
  uint8_t access;
  uint16_t d;  // Byte offsets into the register file.
  std::array<uint16_t, 3> inputs;
  VectorFunction function;
};

// What a packet adds to the counters. These are few, because they are summed for every one that issues.
inline constexpr std::array kPacketCounters{Counter::kInstructions, Counter::kVectorsAccessed,
                                            Counter::kVectorAdds, Counter::kVectorMultiplies};
using Events = std::array<int64_t, kPacketCounters.size()>;

// A packet, worked out once so that executing it needs no table.
struct DecodedPacket {
  uint32_t scalar_reads = 0;
  uint32_t steering_reads = 0;  // Those that decide an address, a branch or a command.
  uint64_t vector_reads = 0;
  uint64_t early_reads = 0;
  uint64_t vector_writes = 0;
  uint64_t loaded = 0;  // Vectors that come `load_delay` later than the other results.
  int32_t load_delay = 0;
  int32_t interval = 0;
  int layer = kNoLayer;
  bool has_scalar = false;
  bool has_vector = false;
  bool is_indexed = false;
  bool is_illegal = false;
  std::array<bool, kHardwareLoops> ends_loop{};
  Events events{};
  std::vector<ScalarStep> scalar_steps;
  std::vector<AccessStep> accesses;      // Loads first.
  std::vector<VectorStep> vector_steps;  // In an order that lets each run to completion in turn.
  std::optional<Instruction> branch;
  std::optional<Instruction> command;
  std::optional<Instruction> extract;
};

// The scalar registers that an instruction reads, in order, then r0.
std::array<uint8_t, kMaxFields> scalar_inputs(const Instruction& instruction);

// Ends with an extra, illegal packet, for a thread that runs off the end.
std::vector<DecodedPacket> decode_program(const Program& program, const Machine& machine);

}  // namespace hexlane::model
