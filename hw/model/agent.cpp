#include "hw/model/agent.h"

#include <utility>

#include "hw/model/substitutes.h"

namespace hexlane::model {
namespace {

// A unit that is woken inside a window asks for its banks out of turn, which matters more where they
// are scarce.
Cycle window_for(const Machine& machine) {
  const int64_t lines_a_vector = ceil_div(machine.vector.bytes, machine.tcm.bank_bytes);
  const int64_t peak_demand = machine.feed_ports() + ceil_div(machine.vector.contexts * lines_a_vector,
                                                              machine.vector.issue_interval);
  if (2 * peak_demand <= machine.tcm.banks) return 128;
  return peak_demand <= machine.tcm.banks ? 16 : 2;
}

}  // namespace

Agent::Agent(const sc_core::sc_module_name& name, Run& run, Identity identity)
    : sc_module(name),
      run_(run),
      machine_(run.machine),
      id_(static_cast<int>(run.agent_names.size())),
      core_(identity.core),
      priority_(identity.priority),
      label_(run.cores_in_use > 1 ? fmt::format("core {} {}", core_, identity.label)
                                  : std::move(identity.label)),
      period_(clock_period(run.machine)),
      window_(run.options.strict ? 1 : window_for(run.machine)) {
  run.agent_names.push_back(label_);
  run.agents.push_back(this);
  for (Timeline* timeline : run.options.timelines) timeline->add_track(label_, core_, identity.unit);
  SC_HAS_PROCESS(Agent);
  SC_METHOD(activate);
  sensitive << wake_;
  dont_initialize();
}

void Agent::end_of_elaboration() {
  known_.resize(run_.agent_names.size());
  wake(0);
}

void Agent::wake(Cycle cycle) {
  due_at_ = std::min(due_at_, cycle);
  // A picosecond apart is enough to order the agents within a cycle.
  const int64_t due = (uses_dram_ ? cycle : cycle & -window_) * period_ + priority_;
  wake_.notify(sc_core::sc_time::from_value(std::max<int64_t>(0, due - kernel_time())));
}

Cycle Agent::horizon() const {
  const Cycle present = kernel_time() / period_;
  Cycle end = (present & -window_) + window_;
  if (!uses_dram_) return end;
  for (const Agent* other : run_.dram_users) end = std::min(end, other->due_at_);
  return std::max(end, present + 1);
}

void Agent::activate() {
  if (run_.failure) return;
  try {
    guarded([this] {
      due_at_ = kNever;
      const Cycle next = advance(horizon());
      if (next != kNever) wake(next);
    });
  } catch (...) {
    run_.failure = std::current_exception();
  }
}

void Agent::guarded(const std::function<void()>& action) const {
  try {
    action();
  } catch (const LocatedFault&) {
    throw;
  } catch (const Fault& error) {
    throw LocatedFault(fmt::format("cycle {}, {}, {}: {}", now_, label_, where(), error.what()));
  } catch (const InputError& error) {
    refuse("cycle {}, {}, {}: {}", now_, label_, where(), error.what());
  }
}

bool Agent::keep_in_step_for_dram() {
  if (uses_dram_) return false;
  run_.dram_users.push_back(this);
  return uses_dram_ = true;
}

Cycle Agent::access_dram(Interconnect& interconnect, const DramRequest& request, Cycle cycle, int layer) {
  const Cycle back_at = interconnect.carry(request, cycle);
  run_.count(layer, back_at - 1, interconnect.remarks().counts);
  dram_limit_ = interconnect.remarks().held_by;
  return back_at;
}

void Agent::count_dram_use(const DramRegion* region, int64_t bytes, bool writes) {
  if (region == nullptr || (writes && region->kind != DramRegion::Kind::kScratch)) return;
  run_.counters(layer_).of(writes ? Counter::kSpilledBytes : Counter::kRefetchedBytes) += bytes;
}

void Agent::enter_layer(int layer) {
  if (layer == layer_) return;
  check_accesses();
  layer_ = layer;
}

void Agent::check_accesses() {
  if (log_.empty()) return;
  if (sees_own_accesses_) known_[id_] = epoch_;
  for (const Touch& touch : log_.take()) {
    const Cycle cycle = touch.writes ? first_access_at_ : now_;
    run_.record(core_, touch,
                {id_, epoch_, touch.first_packet, touch.last_packet, layer_, touch.writes, cycle}, known_);
  }
}

SharedClock Agent::release() {
  check_accesses();
  auto clock = std::make_shared<VectorClock>(known_);
  (*clock)[id_] = epoch_++;
  return clock;
}

void Agent::acquire(const VectorClock& clock) {
  if (std::ranges::equal(clock, known_, std::less_equal())) return;
  check_accesses();
  advance_to(known_, clock);
}

void Agent::report_write(Interval range, std::optional<int64_t> copied_from, int64_t thread) const {
  if (run_.substitutes != nullptr && !is_checker_) run_.substitutes->wrote(core_, range);
  for (Observer* observer : run_.options.observers)
    observer->wrote(event(thread), range, copied_from, *run_.state);
}

}  // namespace hexlane::model
