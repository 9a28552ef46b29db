#include "compiler_bridge/kernels/builder/packer.h"

#include <algorithm>
#include <map>

#include "isa/packet_rules.h"
#include "isa/support/integers.h"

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

class DependenceGraph {
 public:
  DependenceGraph(std::span<const Operation> operations, const Machine& machine)
      : operations_(operations), machine_(machine), vertices_(operations.size()) {
    const bool has_vector =
        std::ranges::any_of(operations, [](const Operation& one) { return info(one.op).is_vector(); });
    interval_ = has_vector ? machine.vector.issue_interval : machine.scalar.issue_interval;
    for (size_t at = 0; at < operations.size(); ++at) add(at);
    for (size_t at = vertices_.size(); at-- > 0;) {
      for (const Edge& edge : vertices_[at].successors) {
        vertices_[at].height = std::max(vertices_[at].height, vertices_[edge.to].height + edge.packets);
      }
    }
  }

  std::vector<Vertex> take() { return std::move(vertices_); }

 private:
  struct Uses {
    std::optional<size_t> writer;
    std::vector<size_t> readers;
  };

  void link(size_t from, size_t to, int64_t packets) {
    if (from == to) return;
    vertices_[from].successors.push_back({to, packets});
    ++vertices_[to].waiting_for;
  }

  int64_t distance(Op producer, const OpInfo& consumer, const OperandSpec& operand) const {
    switch (info(producer).op_class) {
      case OpClass::kScalarMultiply: return ceil_div(machine_.scalar.multiply_latency, interval_);
      case OpClass::kScalarLoad: return ceil_div(machine_.scalar.load_latency, interval_);
      case OpClass::kVectorGather: return 1 + ceil_div(machine_.vector.gather_latency, interval_);
      default: break;
    }
    const int64_t extra =
        info(producer).is_memory_access() ? ceil_div(machine_.vector.load_extra_cycles, interval_) : 0;
    return extra + (reads_early(consumer, operand) ? machine_.vector.early_distance : 1);
  }

  template <typename Visit>
  void for_each_register(const Operation& operation, bool OperandSpec::* role, Visit visit) {
    for (const OperandSpec& operand : info(operation.op).operands) {
      if (!(operand.*role) || !(operand.is_scalar() || operand.is_vector_state())) continue;
      const Ref ref = operation.fields[operand.field];
      visit(operand, uses_[{ref.value, ref.number}]);
      if (operand.kind == OperandKind::kPair) visit(operand, uses_[{ref.value, ref.number + 1}]);
    }
  }

  void add(size_t at) {
    const OpInfo& op = info(operations_[at].op);
    for_each_register(operations_[at], &OperandSpec::read, [&](const OperandSpec& operand, Uses& uses) {
      if (uses.writer) link(*uses.writer, at, distance(operations_[*uses.writer].op, op, operand));
      uses.readers.push_back(at);
    });
    for_each_register(operations_[at], &OperandSpec::written, [&](const OperandSpec&, Uses& uses) {
      if (uses.writer) link(*uses.writer, at, 1);
      for (const size_t reader : uses.readers) link(reader, at, 0);
      uses = {at, {}};
    });
    if (op.op_class == OpClass::kCommand) {
      if (last_command_) link(*last_command_, at, 1);
      last_command_ = at;
    }
    if (op.op_class == OpClass::kBranch) {
      for (size_t earlier = 0; earlier < at; ++earlier) link(earlier, at, 0);
    }
  }

  std::span<const Operation> operations_;
  const Machine& machine_;
  int64_t interval_ = 1;
  std::vector<Vertex> vertices_;
  std::map<std::pair<int, int>, Uses> uses_;
  std::optional<size_t> last_command_;
};

}  // namespace

std::vector<Bundle> pack(std::span<const Operation> operations, const Machine& machine, size_t window) {
  std::vector<Vertex> vertices = DependenceGraph(operations, machine).take();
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

Packet to_packet(const Bundle& bundle, std::span<const int> registers) {
  Packet packet{.ends_loop = bundle.ends_loop};
  for (const Operation& operation : bundle.operations) {
    Instruction& instruction =
        packet.instructions.emplace_back(Instruction{operation.op, {}, operation.immediate});
    std::ranges::transform(operation.fields, instruction.fields.begin(),
                           [&](Ref ref) { return ref.number + (ref.value < 0 ? 0 : registers[ref.value]); });
  }
  return packet;
}

}  // namespace hexlane::kernels
