#include "compiler_bridge/kernels/builder/packer.h"

#include <algorithm>

#include "compiler_bridge/kernels/builder/dependences.h"
#include "isa/packet_rules.h"

namespace hexlane::kernels {
namespace {

struct Edge {
  size_t to;
  int64_t packets;  // The least distance; 0 allows the same packet.
};

struct Vertex {
  std::vector<Edge> successors;
  int waiting_for = 0;
  int64_t earliest = 0;
  int64_t height = 0;  // The longest path from here to the end.
  bool placed = false;
};

std::vector<Vertex> make_vertices(std::span<const Operation> operations, const Machine& machine) {
  std::vector<Vertex> vertices(operations.size());
  for (const Dependence& dependence : find_dependences(operations, machine)) {
    vertices[dependence.from].successors.push_back({dependence.to, dependence.packets});
    ++vertices[dependence.to].waiting_for;
  }
  for (size_t at = vertices.size(); at-- > 0;) {
    for (const Edge& edge : vertices[at].successors)
      vertices[at].height = std::max(vertices[at].height, vertices[edge.to].height + edge.packets);
  }
  return vertices;
}

}  // namespace

std::vector<Bundle> pack(std::span<const Operation> operations, const Machine& machine, size_t window) {
  std::vector<Vertex> vertices = make_vertices(operations, machine);
  std::vector<Bundle> bundles;
  size_t oldest = 0;
  for (int64_t time = 0; oldest < vertices.size(); ++time) {
    std::vector<size_t> chosen;
    std::vector<OpClass> classes;
    const auto fits = [&](size_t at) {
      classes.push_back(info(operations[at].op).op_class);
      const bool result = can_issue_together(classes);
      classes.pop_back();
      return result;
    };
    while (chosen.size() < kMaxPacketSize) {
      std::optional<size_t> best;
      for (size_t at = oldest; at < std::min(vertices.size(), oldest + window); ++at) {
        const Vertex& vertex = vertices[at];
        if (vertex.placed || vertex.waiting_for > 0 || vertex.earliest > time) continue;
        if ((!best || vertex.height > vertices[*best].height) && fits(at)) best = at;
      }
      if (!best) break;
      chosen.push_back(*best);
      classes.push_back(info(operations[*best].op).op_class);
      vertices[*best].placed = true;
      for (const Edge& edge : vertices[*best].successors) {
        --vertices[edge.to].waiting_for;
        vertices[edge.to].earliest = std::max(vertices[edge.to].earliest, time + edge.packets);
      }
      while (oldest < vertices.size() && vertices[oldest].placed) ++oldest;
    }
    // The scoreboard stalls by itself, so a cycle with nothing to issue needs no packet.
    if (chosen.empty()) continue;
    std::ranges::sort(chosen);
    Bundle& bundle = bundles.emplace_back();
    for (const size_t at : chosen) bundle.operations.push_back(operations[at]);
  }
  return bundles;
}

Instruction to_instruction(const Operation& operation, std::span<const int> registers) {
  Instruction instruction{operation.op, {}, operation.immediate};
  std::ranges::transform(operation.fields, instruction.fields.begin(),
                         [&](Ref ref) { return ref.number + (ref.value < 0 ? 0 : registers[ref.value]); });
  return instruction;
}

Packet to_packet(const Bundle& bundle, std::span<const int> registers) {
  Packet packet{.ends_loop = bundle.ends_loop};
  packet.instructions.reserve(bundle.operations.size());
  for (const Operation& operation : bundle.operations)
    packet.instructions.push_back(to_instruction(operation, registers));
  return packet;
}

}  // namespace hexlane::kernels
