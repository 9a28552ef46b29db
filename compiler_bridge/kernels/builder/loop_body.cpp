#include "compiler_bridge/kernels/builder/loop_body.h"

#include <algorithm>

namespace hexlane::kernels {
namespace {

constexpr int64_t kScalarsLeftToLocals = 4;

bool names_register(const OperandSpec& operand) { return operand.is_scalar() || operand.is_vector_state(); }

// Gives each result that does not outlast its trip a virtual register.
class Renamer {
 public:
  explicit Renamer(LoopBody& body) : body_(body) {
    for (int place = 0; place < kRegisterPlaces; ++place) names_[place] = LoopBody::lasting(place);
  }

  // False unless the instructions can be put one after another.
  bool add(const Packet& packet) {
    before_packet_ = names_;
    overwritten_.reset();
    return std::ranges::all_of(packet.instructions, [&](const Instruction& one) { return add(one); });
  }

 private:
  bool add(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    if (op.op_class == OpClass::kBranch || op.op_class == OpClass::kCommand) return false;
    Operation operation{instruction.op, {}, instruction.immediate};
    RegisterMask written;
    for (const OperandSpec& operand : op.operands) {
      if (!names_register(operand)) continue;
      const int low = first_place(operand.kind) + instruction.fields[operand.field];
      const int high = operand.kind == OperandKind::kPair ? low + 1 : low;
      if (body_.free[low] != body_.free[high]) return false;
      if (operand.read) {
        if (overwritten_[low] || overwritten_[high] ||
            before_packet_[low].value != before_packet_[high].value)
          return false;
      } else if (body_.free[low]) {
        const int local = LoopBody::kFirstLocal + static_cast<int>(body_.locals.size());
        body_.locals.push_back(operand.kind);
        names_[high] = {local, 1};
        names_[low] = {local, 0};
      }
      operation.fields[operand.field] = operand.read ? before_packet_[low] : names_[low];
      if (operand.written && (operand.read || !body_.free[low])) written.set(low).set(high);
    }
    overwritten_ |= written;
    body_.operations.push_back(operation);
    return true;
  }

  LoopBody& body_;
  std::array<Ref, kRegisterPlaces> names_;
  std::array<Ref, kRegisterPlaces> before_packet_;
  RegisterMask overwritten_;  // Under the same name, earlier in this packet.
};

// Constants take slots in every trip, so the commonest get a register each.
void hoist_constants(LoopBody& body) {
  const auto is_constant = [](const Operation& one) {
    return one.op == Op::kMov && LoopBody::is_local(one.fields[0]) &&
           LoopBody::place_of(one.fields[1]) == kFirstScalarPlace;
  };
  std::vector<std::pair<int32_t, int64_t>> counts;  // In order of use, so that their values break no tie.
  for (const Operation& operation : body.operations) {
    if (!is_constant(operation)) continue;
    const auto known = std::ranges::find(counts, operation.immediate, &decltype(counts)::value_type::first);
    ++(known == counts.end() ? counts.emplace_back(operation.immediate, 0) : *known).second;
  }
  std::map<int32_t, Ref> homes;
  int64_t spare = static_cast<int64_t>((body.free >> kFirstScalarPlace).count()) - kScalarsLeftToLocals;
  for (int place = kFirstScalarPlace; spare > 0 && !counts.empty(); ++place) {
    if (!body.free[place]) continue;
    const auto commonest = std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
    body.constants.push_back({Op::kMov, {static_cast<uint8_t>(place - kFirstScalarPlace)}, commonest->first});
    homes[commonest->first] = LoopBody::lasting(place);
    counts.erase(commonest);
    body.free.reset(place);
    --spare;
  }
  std::map<int, Ref> replaced;
  std::vector<Operation> kept;
  for (Operation operation : body.operations) {
    if (is_constant(operation) && homes.contains(operation.immediate)) {
      replaced[operation.fields[0].value] = homes[operation.immediate];
      continue;
    }
    for (Ref& field : operation.fields) {
      if (const auto found = replaced.find(field.value); found != replaced.end()) field = found->second;
    }
    kept.push_back(operation);
  }
  body.operations = std::move(kept);
}

void find_pointers(LoopBody& body) {
  RegisterMask is_other;
  for (size_t at = 0; at < body.operations.size(); ++at) {
    const Operation& operation = body.operations[at];
    const int result = LoopBody::place_of(operation.fields[0]);
    if (operation.op == Op::kMov && result == LoopBody::place_of(operation.fields[1])) {
      if (!body.pointers.emplace(result, LoopBody::Pointer{at, operation.immediate}).second)
        is_other.set(result);
      continue;
    }
    for (const OperandSpec& operand : info(operation.op).operands) {
      if (operand.is_scalar() && !operand.uses_immediate() &&
          !LoopBody::is_local(operation.fields[operand.field]))
        is_other.set(LoopBody::place_of(operation.fields[operand.field]));
    }
  }
  std::erase_if(body.pointers, [&](const auto& pointer) { return is_other[pointer.first]; });
  for (size_t at = 0; at < body.operations.size(); ++at) {
    Operation& operation = body.operations[at];
    for (const Ref field : operation.fields) {
      const auto pointer = body.pointers.find(LoopBody::place_of(field));
      if (pointer != body.pointers.end() && pointer->second.stepped_by < at)
        operation.immediate += static_cast<int32_t>(pointer->second.step);
    }
  }
}

void link_trips(LoopBody& body, const Machine& machine) {
  const size_t count = body.operations.size();
  std::vector<Operation> twice = body.operations;
  twice.insert(twice.end(), body.operations.begin(), body.operations.end());
  for (Dependence dependence : find_dependences(twice, machine)) {
    if (dependence.from >= count || body.pointers.contains(LoopBody::place_of(dependence.through))) continue;
    if (dependence.to >= count) {
      if (LoopBody::is_local(dependence.through)) continue;
      dependence.to -= count;
      dependence.trips = 1;
    }
    body.dependences.push_back(dependence);
  }
  // Only loads overtake the accesses of earlier trips.
  for (size_t store = 0; store < count; ++store) {
    if (!info(body.operations[store].op).is_store()) continue;
    for (size_t earlier = 0; earlier < count; ++earlier) {
      const OpInfo& op = info(body.operations[earlier].op);
      if (op.is_memory_access()) body.dependences.push_back({earlier, store, op.is_store() ? 1 : 0, {}, 1});
    }
  }
}

}  // namespace

std::optional<LoopBody> analyse_loop(std::span<const Packet> packets, RegisterMask lasting,
                                     const Machine& machine) {
  LoopBody body{.free = ~lasting};
  Renamer renamer(body);
  for (const Packet& packet : packets) {
    if (!renamer.add(packet)) return std::nullopt;
  }
  hoist_constants(body);
  if (body.operations.empty()) return std::nullopt;
  find_pointers(body);
  link_trips(body, machine);
  return body;
}

}  // namespace hexlane::kernels
