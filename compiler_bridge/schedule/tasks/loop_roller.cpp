#include <algorithm>
#include <span>

#include "compiler_bridge/kernels/builder/operation.h"
#include "compiler_bridge/schedule/tasks/step.h"
#include "isa/support/integers.h"

namespace hexlane::schedule {
namespace {

// Inner loops are found first, so that the outer ones see each as a single step.
constexpr std::array<size_t, kernels::kMaxLoopCounters> kLongestBodies{2, 8, 24, 96, 160, 160};
constexpr int64_t kLeastIterations = 3;
constexpr int64_t kMostUnrolledSteps = 16;

// Products into one sum can each be over sooner than a loop works out its arguments and branches.
bool is_better_unrolled(std::span<const Step> body, int64_t count) {
  return count * std::ssize(body) <= kMostUnrolledSteps && std::ranges::all_of(body, [](const Step& step) {
           return step.op == Op::kMxSet || step.op == Op::kMxMac;
         });
}

bool same_but_for_arguments(const Step& a, const Step& b) {
  return a.op == b.op && a.selector == b.selector && a.engine == b.engine && a.layer == b.layer &&
         a.count == b.count && a.increments == b.increments &&
         std::ranges::equal(a.body, b.body, same_but_for_arguments);
}

// How many times the first `length` steps repeat.
int64_t count_iterations(std::span<const Step> steps, size_t length) {
  size_t at = length;
  for (; at < steps.size() && same_but_for_arguments(steps[at], steps[at - length]); ++at) {
    const Shape& first = steps[at % length].arguments;
    const Shape& second = steps[at % length + length].arguments;
    bool even = true;
    for (size_t index = 0; index < first.size() && even; ++index) {
      const int64_t increment = second[index] - first[index];
      even = fits_int32(increment) &&
             steps[at].arguments[index] - steps[at - length].arguments[index] == increment;
    }
    if (!even) break;
  }
  return static_cast<int64_t>(at / length);
}

Step make_loop(std::span<const Step> first, std::span<const Step> second, int64_t count) {
  Step loop{.layer = first[0].layer, .count = count, .body = {first.begin(), first.end()}};
  for (size_t at = 0; at < first.size(); ++at) {
    const Shape& arguments = first[at].arguments;
    loop.arguments.insert(loop.arguments.end(), arguments.begin(), arguments.end());
    std::ranges::transform(second[at].arguments, arguments, std::back_inserter(loop.increments),
                           std::minus());
    loop.depth = std::max(loop.depth, first[at].depth + 1);
  }
  return loop;
}

std::vector<Step> roll_once(std::vector<Step>& steps, size_t longest_body, int deepest) {
  std::vector<Step> rolled;
  rolled.reserve(steps.size());
  for (std::span rest(steps); !rest.empty();) {
    size_t best_length = 1;
    int64_t best_count = 1;
    for (size_t length = 1; length <= longest_body && length * kLeastIterations <= rest.size(); ++length) {
      if (rest[length - 1].depth >= deepest) break;
      if (rest[length].op != rest[0].op || rest[length].selector != rest[0].selector) continue;
      const int64_t count = count_iterations(rest, length);
      if (count < kLeastIterations || (count - 1) * length <= (best_count - 1) * best_length) continue;
      if (is_better_unrolled(rest.first(length), count)) continue;
      best_length = length;
      best_count = count;
    }
    rolled.push_back(best_count == 1
                         ? std::move(rest[0])
                         : make_loop(rest.first(best_length), rest.subspan(best_length), best_count));
    rest = rest.subspan(best_length * best_count);
  }
  return rolled;
}

}  // namespace

std::vector<Step> roll_loops(std::vector<Step> steps, int deepest) {
  for (const size_t longest_body : kLongestBodies) steps = roll_once(steps, longest_body, deepest);
  return steps;
}

std::optional<Step> loop_from_trips(std::span<const Step> first, std::span<const Step> second,
                                    int64_t count) {
  if (first.empty() || !std::ranges::equal(first, second, same_but_for_arguments)) return std::nullopt;
  Step loop = make_loop(first, second, count);
  if (!std::ranges::all_of(loop.increments, fits_int32)) return std::nullopt;
  return loop;
}

}  // namespace hexlane::schedule
