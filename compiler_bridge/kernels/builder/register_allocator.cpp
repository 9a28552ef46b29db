#include "compiler_bridge/kernels/builder/register_allocator.h"

#include <numeric>
#include <tuple>

namespace hexlane::kernels {
namespace {

// Bundle i reads at time 2i and writes at 2i + 1.
std::vector<Interval> find_lifetimes(std::span<const Bundle> code, size_t values,
                                     std::span<const Interval> loops) {
  std::vector<Interval> lives(values, {INT64_MAX, 0});
  for (int64_t at = 0; at < std::ssize(code); ++at) {
    for (const Operation& operation : code[at].operations) {
      for (const OperandSpec& operand : info(operation.op).operands) {
        if (operand.field < 0 || operation.fields[operand.field].value < 0) continue;
        Interval& life = lives[operation.fields[operand.field].value];
        life.begin = std::min(life.begin, 2 * at + (operand.read ? 0 : 1));
        life.end = std::max(life.end, 2 * at + (operand.written ? 2 : 1));
      }
    }
  }
  for (const Interval& loop : loops) {
    for (Interval& life : lives) {
      if (life.begin < 2 * loop.begin && life.end > 2 * loop.begin)
        life.end = std::max(life.end, 2 * loop.end);
    }
  }
  return lives;
}

class RegisterFile {
 public:
  RegisterFile(int first, int end) : first_(first), free_at_(end) {}

  std::optional<int> take(Interval life, int width) {
    const auto is_free = [&](int number) { return free_at_[number] <= life.begin; };
    std::optional<std::tuple<bool, int64_t, int>> best;
    for (int number = first_; number < std::ssize(free_at_); number += width) {
      if (!is_free(number) || !is_free(number + width - 1)) continue;
      // Single registers leave whole pairs alone for as long as they can.
      const std::tuple candidate(width == 1 && is_free(number ^ 1), free_at_[number], number);
      if (!best || candidate < *best) best = candidate;
    }
    if (!best) return std::nullopt;
    std::fill_n(free_at_.begin() + std::get<2>(*best), width, life.end);
    return std::get<2>(*best);
  }

 private:
  int first_;
  std::vector<int64_t> free_at_;
};

}  // namespace

std::optional<std::vector<int>> allocate_registers(std::span<const Bundle> code,
                                                   std::span<const OperandKind> kinds,
                                                   std::span<const Interval> loops) {
  const std::vector<Interval> lives = find_lifetimes(code, kinds.size(), loops);
  std::vector<size_t> order(kinds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t value) { return lives[value].begin; });
  RegisterFile scalars(kFirstTemporary, kFirstLoopCounter);
  RegisterFile vectors(0, kVectorRegisters);
  RegisterFile predicates(0, kPredicateRegisters);
  std::vector<int> registers(kinds.size());
  for (const size_t value : order) {
    if (lives[value].end == 0) continue;
    RegisterFile* file = kinds[value] == OperandKind::kScalar ? &scalars : &vectors;
    if (kinds[value] == OperandKind::kPredicate) file = &predicates;
    const auto number = file->take(lives[value], kinds[value] == OperandKind::kPair ? 2 : 1);
    if (!number) return std::nullopt;
    registers[value] = *number;
  }
  return registers;
}

}  // namespace hexlane::kernels
