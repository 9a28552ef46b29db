#include "hw/stress/operands.h"

#include "hw/stress/values.h"
#include "isa/semantics/scalar.h"
#include "isa/support/text.h"

namespace hexlane::stress {
namespace {

constexpr int64_t kHomeVectors = 6;
constexpr int64_t kPoolVectors = 8;
constexpr size_t kRecentVectors = 4;
constexpr int kDrawnScalars = 8;
static_assert(kDrawnScalars < kFirstHeldRegister);

bool is_scattered(const OpInfo& op) {
  return op.op_class == OpClass::kVectorGather || op.op_class == OpClass::kVectorScatter;
}

const OperandSpec* length_of(const OpInfo& op) {
  const std::vector<std::string_view> words = split(op.signature, ',');
  const auto word = std::ranges::find(words, "Rn");
  return word == words.end() ? nullptr : &op.operands[word - words.begin()];
}

const OperandSpec& base_of(const OpInfo& op) {
  return *std::ranges::find_if(op.operands,
                               [](const OperandSpec& one) { return one.is_scalar() && one.read; });
}

}  // namespace

Operands::Operands(Workspace& space, bool has_vectors)
    : space_(space),
      dice_(space.dice),
      vector_bytes_(space.machine.vector.bytes),
      has_vectors_(has_vectors),
      freshness_(dice_.pick({0.04, 0.15, 0.5})),
      home_(space.preload_noise(std::min(kHomeVectors * vector_bytes_, vector_bytes_ + space.tcm.size() / 8),
                                vector_bytes_)) {
  std::vector<uint8_t> pairs;
  for (uint8_t number = 0; number < kVectorRegisters; number += 2) pairs.push_back(number);
  dice_.shuffle(pairs);
  pairs.resize(dice_.pick({3, 4, 8, kVectorRegisters / 2}));
  for (const uint8_t even : pairs) vectors_.insert(vectors_.end(), {even, static_cast<uint8_t>(even + 1)});
}

void Operands::initialise(Actor thread) {
  for (uint8_t number = 1; number <= kDrawnScalars; ++number) {
    Step step = space_.begin(thread);
    step.set(number, scalar_value());
    space_.add(std::move(step));
  }
  if (!has_vectors_) return;
  for (const uint8_t number : vectors_) {
    Step step = space_.begin(thread);
    load_fresh(number, dice_.pick({Lanes::kBytes, Lanes::kHalves, Lanes::kWords}), step);
    space_.add(std::move(step));
  }
}

// The table's words say what the lanes of u are, but for instructions that narrow or only move them.
Operands::Lanes Operands::lanes_for(const OpInfo& op, bool is_first) {
  if (is_scattered(op) && is_first)
    return op.mnemonic.ends_with(".h") ? Lanes::kHalfOffsets : Lanes::kWordOffsets;
  static constexpr std::pair<std::string_view, Lanes> kNames[] = {
      {"u.sf", Lanes::kF32},    {"u.hf", Lanes::kF16},   {"= sf", Lanes::kF32},
      {"u.b", Lanes::kBytes},   {"u.ub", Lanes::kBytes}, {"u.h", Lanes::kHalves},
      {"u.uh", Lanes::kHalves}, {"u.w", Lanes::kWords},  {"u.uw", Lanes::kWords}};
  for (const auto& [name, lanes] : kNames) {
    if (op.meaning.find(name) != std::string_view::npos) return lanes;
  }
  return dice_.pick({Lanes::kBytes, Lanes::kHalves, Lanes::kWords});
}

Interval Operands::pool(Lanes lanes) {
  if (const auto found = pools_.find(lanes); found != pools_.end()) return found->second;
  const bool is_offset = lanes == Lanes::kHalfOffsets || lanes == Lanes::kWordOffsets;
  const bool is_half = lanes == Lanes::kHalves || lanes == Lanes::kF16 || lanes == Lanes::kHalfOffsets;
  const int bits = lanes == Lanes::kBytes ? 8 : is_half ? 16 : 32;
  const DataType type = is_half ? DataType::kF16 : DataType::kF32;
  const FloatMix mix = draw_float_mix(dice_, type);
  const auto reach = dice_.pick<int64_t>({8, vector_bytes_, home_.size(), home_.size()});
  const int64_t offset_alignment = dice_.pick({1, bits / 8});
  uint64_t last = 0;
  const auto element = [&]() -> uint64_t {
    if (is_offset && dice_.chance(0.85)) return dice_.between(0, reach) & -offset_alignment;
    if (dice_.chance(0.1)) return last;
    return last = lanes == Lanes::kF16 || lanes == Lanes::kF32 ? draw_float(dice_, type, mix)
                                                               : draw_integer(dice_, bits);
  };
  const int64_t vectors = std::clamp<int64_t>(space_.tcm.size() / 8 / vector_bytes_, 1, kPoolVectors);
  return pools_[lanes] = space_.preload(vectors * vector_bytes_, bits / 8, vector_bytes_, element);
}

void Operands::load_fresh(uint8_t number, Lanes lanes, Step& step) {
  const Repertoire& repertoire = space_.repertoire;
  const bool is_aligned =
      !repertoire.supports(Op::kVldu) || (repertoire.supports(Op::kVld) && dice_.chance(0.8));
  if (const Op load = is_aligned ? Op::kVld : Op::kVldu; repertoire.supports(load)) {
    const Interval range = space_.place(pool(lanes), vector_bytes_, is_aligned ? vector_bytes_ : 4);
    step.add({load, {number}, static_cast<int32_t>(range.begin)});
    step.uses.push_back({range});
  } else if (repertoire.supports(Op::kVsplatW)) {
    step.add({Op::kVsplatW, {number, step.hold(draw_integer(dice_, 32))}});
  }
}

uint8_t Operands::any_scalar() {
  return dice_.chance(0.4) ? recent_scalar_ : static_cast<uint8_t>(dice_.between(0, kDrawnScalars));
}

uint8_t Operands::any_vector() {
  return dice_.pick(!recent_vectors_.empty() && dice_.chance(0.5) ? recent_vectors_ : vectors_);
}

// Shift counts and byte positions, in range and just beyond it, or else four lanes of bytes.
int64_t Operands::scalar_value() {
  switch (dice_.between(0, 4)) {
    case 0:
      return dice_.pick<int64_t>({0, 1, 7, 8, 15, 16, 31, 32, vector_bytes_ - 1, vector_bytes_, -1, -2, -4});
    case 1: return dice_.between(0, 2 * vector_bytes_);
    case 2: return draw_integer(dice_, 64);
    default: break;
  }
  int64_t lanes = 0;
  for (int lane = 0; lane < 4; ++lane) lanes = lanes << 8 | (draw_integer(dice_, 8) & 0xff);
  return static_cast<int32_t>(lanes);
}

uint8_t Operands::draw_register(const OpInfo& op, const OperandSpec& operand, bool is_first, Step& step) {
  if (operand.kind == OperandKind::kPredicate) return dice_.between(0, kPredicateRegisters - 1);
  if (operand.is_scalar()) {
    const uint8_t number = any_scalar();
    if (operand.read && op.is_vector() && number != 0 && dice_.chance(0.4)) step.set(number, scalar_value());
    return number;
  }
  const uint8_t number = !operand.read && dice_.chance(0.6) ? dice_.pick(vectors_) : any_vector();
  if (operand.read) {
    // What other instructions leave is seldom a telling float, and hardly ever an offset in range.
    const Lanes lanes = lanes_for(op, is_first);
    const double least = lanes >= Lanes::kHalfOffsets ? 0.85 : lanes >= Lanes::kF16 ? 0.5 : 0;
    if (dice_.chance(std::max(least, freshness_))) load_fresh(number, lanes, step);
  }
  return operand.kind == OperandKind::kPair ? number & ~1 : number;
}

Interval Operands::draw_range(const OpInfo& op, const Step& step) {
  int64_t bytes = op.is_vector() ? vector_bytes_ : byte_size(scalar_access_type(op.op));
  int64_t alignment = op.op_class == OpClass::kVectorUnaligned ? 1 : bytes;
  if (length_of(op) != nullptr) {
    alignment = is_scattered(op) ? dice_.pick({1, 4}) : 1;
    const bool is_vast = is_scattered(op) && dice_.chance(0.05);
    if (is_vast) return space_.place(space_.tcm, dice_.between(1, space_.tcm.size()));
    bytes = dice_.size(is_scattered(op) ? home_.size() : vector_bytes_, space_.machine.tcm.bank_bytes);
  }
  if (!op.is_vector() && dice_.chance(0.02)) return space_.place_on_written(space_.scratch, bytes, alignment);
  if (space_.shares() && dice_.chance(0.3)) return space_.place_on_written(space_.tcm, bytes, alignment);
  if (dice_.chance(0.05)) return space_.place_apart(space_.tcm, bytes, alignment);
  const bool repeats = !step.uses.empty() && home_.contains(step.uses.back().range) && dice_.chance(0.5);
  if (const int64_t begin = repeats ? step.uses.back().range.begin & -alignment : home_.end;
      begin + bytes <= home_.end) {
    return {begin, begin + bytes};
  }
  return dice_.chance(0.5) ? space_.place_on_written(home_, bytes, alignment)
                           : space_.place(home_, bytes, alignment);
}

void Operands::draw_address(const OpInfo& op, Instruction& instruction, Step& step) {
  const Interval range = draw_range(op, step);
  const OperandSpec& base = base_of(op);
  if (base.uses_immediate()) {
    const bool is_absolute = fits_int32(range.begin) && dice_.chance(0.75);
    instruction.immediate = static_cast<int32_t>(is_absolute ? range.begin : dice_.between(-300, 300));
  }
  instruction.fields[base.field] = step.hold(range.begin - instruction.immediate);
  if (const OperandSpec* length = length_of(op)) instruction.fields[length->field] = step.hold(range.size());
  step.uses.push_back({range, op.is_store()});
}

Instruction Operands::draw(const OpInfo& op, Step& step) {
  Instruction instruction{op.op};
  bool is_first = true;
  for (const OperandSpec& operand : op.operands) {
    if (op.is_memory_access() && (&operand == &base_of(op) || &operand == length_of(op))) continue;
    if (operand.uses_immediate())
      instruction.immediate = static_cast<int32_t>(op.is_vector() ? dice_.between(0, 7) : scalar_value());
    if (operand.field < 0) continue;
    instruction.fields[operand.field] = draw_register(op, operand, is_first, step);
    is_first &= !operand.read || !operand.is_vector_state();
  }
  if (op.is_memory_access()) draw_address(op, instruction, step);
  return instruction;
}

void Operands::note(const Instruction& instruction) {
  const RegisterSet written = registers_written(instruction);
  for_each_bit(written.scalar, [&](int number) { recent_scalar_ = number; });
  for_each_bit(static_cast<uint32_t>(written.vector), [&](int number) { recent_vectors_.push_back(number); });
  while (recent_vectors_.size() > kRecentVectors) recent_vectors_.erase(recent_vectors_.begin());
}

}  // namespace hexlane::stress
