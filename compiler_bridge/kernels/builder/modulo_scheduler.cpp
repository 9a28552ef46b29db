#include "compiler_bridge/kernels/builder/modulo_scheduler.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "isa/packet_rules.h"

namespace hexlane::kernels {
namespace {

constexpr size_t kPlacementsPerOperation = 4;
constexpr int kRelaxations = 8;
constexpr int64_t kUnplaced = INT64_MIN;
constexpr int64_t kNoOverlap = INT32_MAX;  // An interval at which trips do not meet.

// The classes of a packet's instructions, as the digits of a number.
using ClassDigits = size_t;
constexpr ClassDigits kClassRadix = static_cast<size_t>(OpClass::kVectorExtract) + 2;

ClassDigits with_class(ClassDigits digits, OpClass added) {
  return digits * kClassRadix + static_cast<size_t>(added) + 1;
}

// can_issue_together(), remembered.
bool is_legal_packet(ClassDigits digits) {
  static_assert(kMaxPacketSize == 4);
  thread_local std::vector<std::optional<bool>> known(kClassRadix * kClassRadix * kClassRadix * kClassRadix);
  if (digits >= known.size()) return false;
  std::optional<bool>& answer = known[digits];
  if (!answer) {
    std::vector<OpClass> classes;
    for (; digits > 0; digits /= kClassRadix)
      classes.push_back(static_cast<OpClass>(digits % kClassRadix - 1));
    answer = can_issue_together(classes);
  }
  return *answer;
}

size_t choices_of(OpClass op_class) {
  if (op_class < OpClass::kVectorAlu) return rules(op_class).slots.size() * kMaxPacketSize + 1;
  return rules(op_class).slots.size() * rules(op_class).units.size();
}

}  // namespace

class ModuloScheduler::Attempt {
 public:
  Attempt(const std::vector<Node>& nodes, const std::vector<size_t>& order, int64_t interval,
          std::vector<int64_t> releases)
      : nodes_(nodes),
        order_(order),
        interval_(interval),
        releases_(std::move(releases)),
        ranks_(nodes.size()),
        times_(nodes.size(), kUnplaced),
        times_forced_(nodes.size()),
        rows_(interval) {
    for (size_t rank = 0; rank < order.size(); ++rank) ranks_[order[rank]] = rank;
  }

  std::optional<ModuloSchedule> run() {
    for (size_t budget = kPlacementsPerOperation * order_.size(); next_ < order_.size();) {
      const size_t at = order_[next_++];
      if (times_[at] != kUnplaced) continue;
      if (budget-- == 0) return std::nullopt;
      place(at);
    }
    for (size_t at = nodes_.size(); at-- > 0;) {
      if (nodes_[at].sinks) sink(at);
    }
    const int64_t start = std::ranges::min(times_);
    for (int64_t& time : times_) time -= start;
    return ModuloSchedule{interval_, std::move(times_)};
  }

 private:
  struct Row {
    std::vector<size_t> members;
    ClassDigits classes = 0;
  };

  Row& row_at(int64_t time) { return rows_[(time % interval_ + interval_) % interval_]; }
  int64_t gap(const Dependence& dependence) const {
    return dependence.packets - dependence.trips * interval_;
  }

  ClassDigits classes_without(const Row& row, size_t absent) const {
    ClassDigits classes = 0;
    for (const size_t member : row.members) {
      if (member != absent) classes = with_class(classes, nodes_[member].op_class);
    }
    return classes;
  }

  bool fits(size_t at, ClassDigits classes) const {
    return is_legal_packet(with_class(classes, nodes_[at].op_class));
  }

  int64_t earliest(size_t at) const {
    int64_t time = releases_[at];
    for (const Dependence& one : nodes_[at].before) {
      if (times_[one.from] != kUnplaced) time = std::max(time, times_[one.from] + gap(one));
    }
    return time;
  }

  int64_t latest(size_t at) const {
    int64_t time = INT64_MAX;
    for (const Dependence& one : nodes_[at].after) {
      if (one.to != at && times_[one.to] != kUnplaced) time = std::min(time, times_[one.to] - gap(one));
    }
    return time;
  }

  void put(size_t at, int64_t time) {
    Row& row = row_at(time);
    row.members.push_back(at);
    row.classes = with_class(row.classes, nodes_[at].op_class);
    times_[at] = time;
  }

  void evict(size_t at) {
    Row& row = row_at(times_[at]);
    row.classes = classes_without(row, at);
    std::erase(row.members, at);
    times_[at] = kUnplaced;
    next_ = std::min(next_, ranks_[at]);
  }

  // The nearest time with room, which is made if there is none.
  int64_t find_room(size_t at, int64_t best, int64_t direction) {
    for (int64_t away = 0; away < interval_; ++away) {
      if (fits(at, row_at(best + direction * away).classes)) return best + direction * away;
    }
    // Starting further off each time keeps two operations from evicting each other for ever.
    const int64_t first = best + direction * times_forced_[at]++;
    for (int64_t away = 0; away < interval_; ++away) {
      const Row& row = row_at(first + direction * away);
      for (const size_t member : row.members) {
        if (choices_of(nodes_[member].op_class) > choices_of(nodes_[at].op_class) &&
            fits(at, classes_without(row, member))) {
          evict(member);
          return first + direction * away;
        }
      }
    }
    while (!fits(at, row_at(first).classes)) evict(row_at(first).members.back());
    return first;
  }

  void place(size_t at) {
    const int64_t time =
        nodes_[at].is_source ? find_room(at, latest(at), -1) : find_room(at, earliest(at), 1);
    put(at, time);
    for (const Dependence& one : nodes_[at].after) {
      if (times_[one.to] != kUnplaced && times_[one.to] < time + gap(one)) evict(one.to);
    }
    for (const Dependence& one : nodes_[at].before) {
      if (times_[one.from] != kUnplaced && times_[one.from] > time - gap(one)) evict(one.from);
    }
  }

  void sink(size_t at) {
    int64_t time = latest(at);
    evict(at);
    while (!fits(at, row_at(time).classes)) --time;
    put(at, time);
  }

  const std::vector<Node>& nodes_;
  const std::vector<size_t>& order_;
  int64_t interval_;
  std::vector<int64_t> releases_;
  std::vector<size_t> ranks_;
  std::vector<int64_t> times_;
  std::vector<int64_t> times_forced_;
  std::vector<Row> rows_;
  size_t next_ = 0;  // All that come before it in the order are placed.
};

ModuloScheduler::ModuloScheduler(const LoopBody& body) : nodes_(body.operations.size()) {
  for (const Dependence& dependence : body.dependences) {
    nodes_[dependence.from].after.push_back(dependence);
    nodes_[dependence.to].before.push_back(dependence);
  }
  for (size_t at = 0; at < nodes_.size(); ++at) classify(at, body);
  orders_ = {make_order(false), make_order(true)};
}

void ModuloScheduler::classify(size_t at, const LoopBody& body) {
  Node& node = nodes_[at];
  const OpInfo& op = info(body.operations[at].op);
  node.op_class = op.op_class;
  std::ranges::stable_sort(node.before, {}, &Dependence::from);
  if (std::ranges::count(node.after, 0, &Dependence::trips) == 0) return;
  node.is_source = std::ranges::all_of(node.before, [&](const Dependence& one) {
    return one.trips == 0 && nodes_[one.from].is_source && nodes_[one.from].op_class < OpClass::kVectorAlu;
  });
  std::set<int> inputs;
  for (const Dependence& one : node.before) {
    if (LoopBody::is_local(one.through) && !nodes_[one.from].is_source)
      inputs.insert(LoopBody::place_of(one.through));
  }
  node.sinks = LoopBody::is_local(body.operations[at].fields[0]) && op.operands[0].written &&
               inputs.size() <= (op.operands[0].kind == OperandKind::kPair ? 2U : 1U);
}

// Each operation follows those that it depends on, except that a source follows its first user.
std::vector<size_t> ModuloScheduler::make_order(bool is_depth_first) const {
  std::vector<size_t> order;
  std::vector<bool> is_seen(nodes_.size());
  const std::function<void(size_t)> visit = [&](size_t at) {
    if (is_seen[at]) return;
    is_seen[at] = true;
    const auto visit_inputs = [&](bool sources) {
      for (const Dependence& one : nodes_[at].before) {
        if (one.trips == 0 && nodes_[one.from].is_source == sources) visit(one.from);
      }
    };
    visit_inputs(false);
    order.push_back(at);
    visit_inputs(true);
  };
  const auto is_loose = [](const Node& node) { return node.before.empty() && node.after.empty(); };
  for (size_t at = 0; at < nodes_.size(); ++at) {
    const Node& node = nodes_[at];
    const bool is_last = std::ranges::count(node.after, 0, &Dependence::trips) == 0;
    if (!is_loose(node) && (is_depth_first ? is_last : !node.is_source)) visit(at);
  }
  for (size_t at = 0; at < nodes_.size(); ++at) visit(at);
  return order;
}

// Nothing if a chain of dependences from trip to trip needs a longer interval.
std::optional<std::vector<int64_t>> ModuloScheduler::earliest_times(int64_t interval) const {
  std::vector<int64_t> times(nodes_.size());
  for (int pass = 0; pass < kRelaxations; ++pass) {
    bool changed = false;
    for (size_t at = 0; at < nodes_.size(); ++at) {
      for (const Dependence& one : nodes_[at].before) {
        const int64_t time = times[one.from] + one.packets - one.trips * interval;
        changed |= time > times[at];
        times[at] = std::max(times[at], time);
      }
    }
    if (!changed) return times;
  }
  return std::nullopt;
}

int64_t ModuloScheduler::least_interval() const {
  std::map<OpClass, double> counts;
  for (const Node& node : nodes_) ++counts[node.op_class];
  auto low = static_cast<int64_t>(std::ceil(resource_bound(counts).packets));
  if (earliest_times(low)) return low;
  int64_t high = 2 * low;
  for (; !earliest_times(high); high *= 2) low = high;
  while (high - low > 1) {
    const int64_t middle = (low + high) / 2;
    (earliest_times(middle) ? high : low) = middle;
  }
  return high;
}

int64_t ModuloScheduler::least_length() const {
  return std::ranges::max(earliest_times(kNoOverlap).value_or(std::vector<int64_t>{0})) + 1;
}

std::optional<ModuloSchedule> ModuloScheduler::schedule(int64_t interval, Tactic tactic) const {
  std::optional<std::vector<int64_t>> releases = earliest_times(interval);
  if (!releases) return std::nullopt;
  const std::vector<size_t>& order = orders_[tactic.is_depth_first ? 1 : 0];
  for (int64_t rank = 0; tactic.is_paced && rank < std::ssize(order); ++rank) {
    int64_t& release = (*releases)[order[rank]];
    if (!nodes_[order[rank]].before.empty()) release = std::max(release, rank * interval / std::ssize(order));
  }
  return Attempt(nodes_, order, interval, std::move(*releases)).run();
}

}  // namespace hexlane::kernels
