#pragma once

#include <initializer_list>
#include <vector>

#include "isa/support/integers.h"
#include "isa/support/random.h"

namespace hexlane::stress {

// Random choices that lean towards the edges, where the bugs are.
class Dice : public Random {
 public:
  using Random::Random;

  bool chance(double probability) { return unit() < probability; }

  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (int64_t last = std::ssize(items) - 1; last > 0; --last)
      std::swap(items[last], items[between(0, last)]);
  }

  // An unsigned number of up to 63 bits.
  int64_t bits(int64_t count) { return count <= 0 ? 0 : static_cast<int64_t>(word() >> (64 - count)); }

  int64_t with_sign(int64_t value) { return chance(0.5) ? value : -value; }

  // From 1 to `most`, with each order of magnitude as likely as the next.
  int64_t scaled(int64_t most) {
    return between(1, std::min(most, int64_t{1} << between(0, ceil_log2(most))));
  }

  // From 1 to `most`: often one of those two, or at or beside a multiple of `unit`.
  int64_t size(int64_t most, int64_t unit) {
    if (chance(0.2)) return chance(0.3) ? 1 : most;
    if (chance(0.6)) return between(1, most);
    const int64_t multiple = between(1, ceil_div(most, unit)) * unit;
    return std::clamp<int64_t>(multiple + pick({-1, 0, 0, 1}), 1, most);
  }
};

}  // namespace hexlane::stress
