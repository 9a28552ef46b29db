#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace hexlane::graph {

// What passes ask about an operator, or about one of its kinds.
enum class Trait : uint8_t {
  // Of the places of values.
  kOnlyMoves,      // What it moves has the format of its result.
  kKeepsEncoding,  // Its results are among the stored values of its inputs.
  kIsView,         // It gives each element once, so its result can be a view of its input.
  kKeepsOrder,     // It gives all of its input in the same order, if perhaps repeated.
  kDropsValues,    // Some values may not reach the result, and the others do so as they are.
  kPicksExtreme,   // The greatest or the least of several.
  kElementWise,    // Each result depends on just one element of each input.
  kBroadcasts,     // Its inputs are peers, each of any shape that broadcasts to the result's.
  kHasWindow,
  kFixesLayout,  // It takes its inputs in no other order of axes.

  // Of the arithmetic.
  kMultiplies,  // A sum of products, with an OutputStage.
  kConverts,    // It changes only the format.
  kIsTable,
  kRealArithmetic,     // An element-wise function of the numbers that its inputs stand for.
  kIntegerArithmetic,  // An element-wise function that is defined exactly on stored integers.
  kKeepsIntegers,      // A function of one input that is exact on plain integers.
  kIgnoresHighBits,    // The low bits of an integer result depend only on those of the inputs.
  kGivesBool,
  kBitwise,
  kShifts,
  kDivides,

  // Of the curve.
  kContinuous,    // A small error in an input, but for a divisor, makes a small one in the result.
  kStepped,       // The last bit of an input may change the result by much.
  kBounded,       // Its results stay near 1 in size, and say little of how large the input was.
  kLevelsOff,     // It gives the same for all huge values of one sign.
  kKeepsHuge,     // A huge value stays about as it is.
  kRectifies,     // That is so only above zero.
  kKeepsSmall,    // A value near zero is still one in the result.
  kLosesSmall,    // Its result hardly depends on the digits of such a value.
  kIgnoresScale,  // Tiny values count as much as ordinary ones.
  kHasPole,       // The result goes to infinity as its only input nears zero.
  kHasGaps        // Some finite inputs have no result at all, as with a root.
};

class Traits {
 public:
  constexpr Traits(std::initializer_list<Trait> traits) {
    for (const Trait trait : traits) bits_ |= uint64_t{1} << static_cast<int>(trait);
  }
  constexpr bool has(Trait trait) const { return (bits_ >> static_cast<int>(trait) & 1) != 0; }

 private:
  uint64_t bits_ = 0;
};

struct KindInfo {
  std::string_view name;
  Traits traits;
};

template <size_t Count>
constexpr std::array<std::string_view, Count> names_of_kinds(const std::array<KindInfo, Count>& kinds) {
  std::array<std::string_view, Count> names;
  std::ranges::transform(kinds, names.begin(), &KindInfo::name);
  return names;
}

// Whether the operator has it, or its kind does.
template <typename Op>
  requires requires { Op::kTraits; }
bool has_trait(const Op& op, Trait trait) {
  if constexpr (requires { op.kind; }) return Op::kTraits.has(trait) || op.kind_traits().has(trait);
  return Op::kTraits.has(trait);
}

}  // namespace hexlane::graph
