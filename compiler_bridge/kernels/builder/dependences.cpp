#include "compiler_bridge/kernels/builder/dependences.h"

#include <algorithm>
#include <map>

#include "isa/packet_rules.h"
#include "isa/support/integers.h"

namespace hexlane::kernels {
namespace {

class DependenceFinder {
 public:
  DependenceFinder(std::span<const Operation> operations, const Machine& machine)
      : operations_(operations), machine_(machine) {
    const bool has_vector =
        std::ranges::any_of(operations, [](const Operation& one) { return info(one.op).is_vector(); });
    interval_ = has_vector ? machine.vector.issue_interval : machine.scalar.issue_interval;
    for (size_t at = 0; at < operations.size(); ++at) add(at);
  }

  std::vector<Dependence> take() { return std::move(found_); }

 private:
  struct Uses {
    std::optional<size_t> writer;
    std::vector<size_t> readers;
  };

  void link(size_t from, size_t to, int64_t packets, Ref through = {}) {
    if (from != to) found_.push_back({from, to, packets, through});
  }

  int64_t distance(Op producer, const OpInfo& consumer, const OperandSpec& operand) const {
    return ceil_div(result_delay(info(producer), machine_, interval_), interval_) +
           (reads_early(consumer, operand) ? machine_.vector.early_distance : 1);
  }

  template <typename Visit>
  void for_each_register(const Operation& operation, bool OperandSpec::* role, Visit visit) {
    for (const OperandSpec& operand : info(operation.op).operands) {
      if (!(operand.*role) || !(operand.is_scalar() || operand.is_vector_state())) continue;
      Ref ref = operation.fields[operand.field];
      for (int half = 0; half < (operand.kind == OperandKind::kPair ? 2 : 1); ++half, ++ref.number)
        visit(operand, ref, uses_[{ref.value, ref.number}]);
    }
  }

  void add(size_t at) {
    const OpInfo& op = info(operations_[at].op);
    for_each_register(operations_[at], &OperandSpec::read,
                      [&](const OperandSpec& operand, Ref ref, Uses& uses) {
                        if (uses.writer)
                          link(*uses.writer, at, distance(operations_[*uses.writer].op, op, operand), ref);
                        uses.readers.push_back(at);
                      });
    for_each_register(operations_[at], &OperandSpec::written, [&](const OperandSpec&, Ref ref, Uses& uses) {
      if (uses.writer) link(*uses.writer, at, 1, ref);
      for (const size_t reader : uses.readers) link(reader, at, 0, ref);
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
  std::vector<Dependence> found_;
  std::map<std::pair<int, int>, Uses> uses_;
  std::optional<size_t> last_command_;
};

}  // namespace

int64_t result_delay(const OpInfo& producer, const Machine& machine, int64_t packet_cycles) {
  const auto beyond_packet = [&](int64_t latency) { return std::max<int64_t>(0, latency - packet_cycles); };
  switch (producer.op_class) {
    case OpClass::kScalarMultiply: return beyond_packet(machine.scalar.multiply_latency);
    case OpClass::kScalarLoad: return beyond_packet(machine.scalar.load_latency);
    case OpClass::kVectorExtract: return beyond_packet(machine.vector.extract_latency);
    case OpClass::kVectorGather:
      return std::max(machine.vector.gather_latency, beyond_packet(machine.tcm.latency));
    case OpClass::kVectorLoad:
    case OpClass::kVectorUnaligned:
      return std::max(machine.vector.load_extra_cycles, beyond_packet(machine.tcm.latency));
    default: return 0;
  }
}

std::vector<Dependence> find_dependences(std::span<const Operation> operations, const Machine& machine) {
  return DependenceFinder(operations, machine).take();
}

}  // namespace hexlane::kernels
