#include "hw/platform/bus_master.h"

#include <sysc/kernel/sc_spawn.h>

#include "hw/model/interconnect.h"
#include "hw/model/kernel.h"

namespace hexlane::platform {

using model::InKernel;
using sc_core::sc_time;

std::string Burst::describe_error() const {
  return "the platform " + model::describe_response(error, writes, address, std::ssize(data));
}

BusMaster::BusMaster(tlm::tlm_initiator_socket<>& socket, const Machine& machine)
    : socket_(socket),
      kernel_(sc_core::sc_get_curr_simcontext()),
      period_seconds_(static_cast<double>(model::clock_period(machine)) * 1e-12) {
  socket.bind(*this);
  sc_core::sc_spawn_options options;
  options.spawn_method();
  options.set_sensitivity(&due_);
  options.dont_initialize();
  sc_core::sc_spawn([this] { dispatch(); }, "dispatch", &options);
}

// The platform chooses the resolution, perhaps after we are built, so a cycle is no whole number of ticks.
double BusMaster::ticks_per_cycle() const {
  const InKernel platform(kernel_);
  return period_seconds_ / sc_core::sc_get_time_resolution().to_seconds();
}

sc_time BusMaster::duration_of(Cycle cycles) const {
  const InKernel platform(kernel_);
  return sc_time::from_value(std::llround(static_cast<double>(cycles) * ticks_per_cycle()));
}

Cycle BusMaster::cycles_in(const sc_time& duration) const {
  constexpr double kRoundingError = 1e-6;
  return std::llround(std::ceil(duration.to_double() / ticks_per_cycle() - kRoundingError));
}

sc_time BusMaster::time_until(Cycle cycle) const {
  return std::max(origin_ + duration_of(cycle), kernel_->time_stamp()) - kernel_->time_stamp();
}

void BusMaster::restart_clock() {
  origin_ = kernel_->time_stamp();
  last_answer_at_ = 0;
}

Cycle BusMaster::now() const { return cycles_in(kernel_->time_stamp() - origin_); }

SharedBurst BusMaster::send(Burst burst) {
  const InKernel platform(kernel_);
  const Cycle cycle = burst.sent_at;
  due_.notify(time_until(cycle));
  return unsent_.emplace(cycle, std::make_shared<Burst>(std::move(burst)))->second;
}

void BusMaster::wait_until(Cycle cycle) {
  const InKernel platform(kernel_);
  if (const sc_time rest = time_until(cycle); rest != sc_core::SC_ZERO_TIME) sc_core::wait(rest);
}

void BusMaster::wait_for_answer(const Burst& burst) {
  const InKernel platform(kernel_);
  while (!burst.is_answered()) sc_core::wait(answered_);
}

void BusMaster::drain() {
  const InKernel platform(kernel_);
  unsent_.clear();
  due_.cancel();
  while (idle_.size() < carriers_.size()) sc_core::wait(answered_);
  wait_until(last_answer_at_);
}

void BusMaster::dispatch() {
  for (; !unsent_.empty(); unsent_.erase(unsent_.begin())) {
    const auto& [cycle, burst] = *unsent_.begin();
    if (const sc_time rest = time_until(cycle); rest != sc_core::SC_ZERO_TIME) {
      due_.notify(rest);
      return;
    }
    if (would_overtake(*burst)) {
      sc_core::next_trigger(answered_);
      return;
    }
    Carrier& carrier = idle_carrier();
    carrier.burst = burst;
    carrier.loaded.notify();
  }
}

// A target that waits may finish bursts in any order, but writes to one byte have to land in theirs.
bool BusMaster::would_overtake(const Burst& burst) const {
  return burst.writes && std::ranges::any_of(carriers_, [&](const Carrier& carrier) {
           const Burst* other = carrier.burst.get();
           return other != nullptr && other->writes && other->address < burst.address + burst.data.size() &&
                  burst.address < other->address + other->data.size();
         });
}

BusMaster::Carrier& BusMaster::idle_carrier() {
  if (idle_.empty()) {
    Carrier& carrier = carriers_.emplace_back();
    sc_core::sc_spawn([this, &carrier] {
      while (true) {
        carry(carrier);
        sc_core::wait(carrier.loaded);
      }
    });
    return carrier;
  }
  Carrier& carrier = *idle_.back();
  idle_.pop_back();
  return carrier;
}

void BusMaster::carry(Carrier& carrier) {
  Burst& burst = *carrier.burst;
  tlm::tlm_generic_payload& payload = carrier.payload;
  payload.set_command(burst.writes ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  payload.set_address(burst.address);
  payload.set_data_ptr(burst.data.data());
  payload.set_data_length(burst.data.size());
  payload.set_streaming_width(burst.data.size());
  payload.set_dmi_allowed(false);
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  sc_time delay;
  socket_->b_transport(payload, delay);
  if (!payload.is_response_ok()) burst.error = payload.get_response_string();
  burst.answered_at =
      burst.sent_at + cycles_in(kernel_->time_stamp() + delay - origin_ - duration_of(burst.sent_at));
  last_answer_at_ = std::max(last_answer_at_, burst.answered_at);
  carrier.burst.reset();
  idle_.push_back(&carrier);
  answered_.notify();
}

}  // namespace hexlane::platform
