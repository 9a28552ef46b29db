#include "sim/debug/loops.h"

namespace hexlane::sim {
namespace {

struct ControlFlow {
  std::multimap<int64_t, int64_t> predecessors;
  std::set<int64_t> roots;  // Entries and subroutines.
};

ControlFlow trace_flow(const Program& program) {
  ControlFlow flow;
  for (const Entry& entry : program.entries)
    flow.roots.insert({entry.packet, entry.again.value_or(entry.packet)});
  std::array<int64_t, kHardwareLoops> starts{-1, -1};
  for (int64_t at = 0; at < std::ssize(program.packets); ++at) {
    const Packet& packet = program.packets[at];
    for (int level = 0; level < kHardwareLoops; ++level) {
      if (starts[level] >= 0 && packet.ends_loop[level]) flow.predecessors.emplace(starts[level], at);
    }
    bool falls_through = true;
    for (const auto& [op, fields, immediate] : packet.instructions) {
      if (op == Op::kLoop0 || op == Op::kLoop1) starts[op == Op::kLoop0 ? 0 : 1] = at + 1;
      if (op == Op::kCall) {
        flow.roots.insert(immediate);
      } else if (info(op).has_label()) {
        flow.predecessors.emplace(immediate, at);
      }
      falls_through &= op != Op::kJump && op != Op::kRet && op != Op::kHalt;
    }
    if (falls_through) flow.predecessors.emplace(at + 1, at);
  }
  return flow;
}

// The packets on the way from `head` to `tail`; none if `tail` can be reached without passing `head`.
std::set<int64_t> body_between(const ControlFlow& flow, int64_t head, int64_t tail) {
  std::set<int64_t> body{head};
  for (std::vector<int64_t> open{tail}; !open.empty();) {
    const int64_t packet = open.back();
    open.pop_back();
    if (!body.insert(packet).second) continue;
    if (flow.roots.contains(packet)) return {};
    const auto [first, last] = flow.predecessors.equal_range(packet);
    for (auto edge = first; edge != last; ++edge) open.push_back(edge->second);
  }
  return body;
}

}  // namespace

Loops find_loops(const Program& program) {
  const ControlFlow flow = trace_flow(program);
  Loops loops;
  for (const auto& [head, tail] : flow.predecessors) {
    // A loop's head is reached both from outside and from inside.
    if (flow.predecessors.count(head) + flow.roots.count(head) < 2) continue;
    if (std::set<int64_t> body = body_between(flow, head, tail); !body.empty()) loops[head].merge(body);
  }
  return loops;
}

}  // namespace hexlane::sim
