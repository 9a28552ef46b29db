#include "hw/platform/platform_dram.h"

#include "hw/model/dma_engine.h"
#include "hw/platform/layout.h"

namespace hexlane::platform {
namespace {

using model::Agent;
using model::DramRequest;

Agent& acting_agent() {
  return dynamic_cast<Agent&>(*sc_core::sc_get_current_process_handle().get_parent_object());
}

Interval range_of(const DramRequest& request) { return {request.address, request.address + request.bytes}; }

}  // namespace

PlatformDram::PlatformDram(const sc_core::sc_module_name& name, model::Run& run, BusMaster& bus,
                           uint64_t data_address)
    : sc_module(name), Target("port"), run_(run), bus_(bus), data_address_(data_address) {
  run.memory.hand_dram_to(*this);
}

PlatformDram::Sender& PlatformDram::acting_sender() {
  Agent& agent = acting_agent();
  return senders_.try_emplace(agent.id(), Sender{&agent}).first->second;
}

void PlatformDram::begin(int64_t core, const Transfer& transfer, const IndexList& indices) {
  Sender& sender = acting_sender();
  ensure(!sender.reading, "an engine reads all of one transfer before it begins the next");
  if (!transfer.fills && is_dram(transfer.source)) {
    sender.reading = {{transfer, indices}, RunCursor(transfer)};
  } else if (sender.reads.empty()) {
    run_.memory.move(core, transfer, indices);
  } else {
    sender.reads.back().followers.push_back({transfer, indices});
  }
}

void PlatformDram::serve(DramRequest& request) {
  Sender& sender = acting_sender();
  const auto* thread = dynamic_cast<const model::Thread*>(sender.agent);
  if (request.writes && thread != nullptr) {
    store(*thread, request);
  } else if (request.writes) {
    sender.writes.push_back(
        {request, send(request, request.address, run_.memory.copy_of(range_of(request)))});
    request.cycle = kNever;
  } else if (sender.reading) {
    sender.reads.push_back(read_next(*sender.reading, request));
    if (sender.reading->has_ended) sender.reading.reset();
    request.cycle = kNever;
  } else {
    load(request);
  }
}

// For an indexed run the engine names a random row. The platform is asked for the true one, if there is one.
PlatformDram::Pending PlatformDram::read_next(Reading& reading, const DramRequest& request) {
  const auto& [transfer, indices] = reading.move;
  RunCursor& run = reading.run;
  std::optional<int64_t> source;
  if (!transfer.is_indexed) {
    source = run.source() + reading.done_bytes;
    ensure(source == request.address, "an engine reads a transfer in order");
  } else if (const auto row = indices.row(run_.memory.tcm(request.core), run.position())) {
    source = run.source_in_row(*row) + reading.done_bytes;
  }
  Pending pending{request, send(request, source.value_or(request.address)),
                  run.destination() + reading.done_bytes, !source};
  reading.done_bytes += request.bytes;
  if (reading.done_bytes == transfer.run_bytes) {
    reading.done_bytes = 0;
    reading.has_ended = !run.next();
  }
  return pending;
}

// A thread changes its memory only once it has the answer. A packet's one store is its last access.
void PlatformDram::store(const model::Thread& thread, DramRequest& request) {
  const int64_t& value = thread.scalars()[run_.packets[thread.packet()].accesses.back().data];
  wait_for(send(request, request.address, reinterpret_cast<const uint8_t*>(&value)), request);
}

// For a scalar or a descriptor, which its reader then takes from the model's copy.
void PlatformDram::load(DramRequest& request) {
  std::ranges::copy(wait_for(send(request, request.address), request).data,
                    run_.memory.copy_of(range_of(request)));
}

SharedBurst PlatformDram::send(const DramRequest& request, int64_t address, const uint8_t* written) {
  return bus_.send({data_address_ + data_offset(address),
                    request.writes ? Bytes(written, written + request.bytes) : Bytes(request.bytes),
                    request.writes, request.cycle});
}

const Burst& PlatformDram::wait_for(SharedBurst burst, DramRequest& request) {
  awaited_ = std::move(burst);
  bus_.wait_for_answer(*awaited_);
  if (!awaited_->error.empty()) fault("{}", describe_error(*awaited_, request));
  request.cycle = awaited_->answered_at;
  return *awaited_;
}

std::string PlatformDram::describe_error(const Burst& burst, const DramRequest& request) const {
  return fmt::format("{}, in region '{}'", burst.describe_error(),
                     run_.memory.check(range_of(request), false)->name);
}

void PlatformDram::land(const Pending& pending) {
  const int64_t core = pending.request.core;
  Bytes& data = pending.burst->data;
  if (pending.gives_zeros) std::ranges::fill(data, 0);
  std::ranges::copy(
      data, run_.memory.writable(core, {pending.destination, pending.destination + pending.request.bytes}));
  for (const auto& [transfer, indices] : pending.followers) run_.memory.move(core, transfer, indices);
}

bool PlatformDram::awaits_answers() const {
  return std::ranges::any_of(senders_, [](const auto& entry) {
    return !entry.second.reads.empty() || !entry.second.writes.empty();
  });
}

void PlatformDram::pass_on_answers(Cycle now) {
  for (auto& [id, sender] : senders_) {
    pass_on(sender.reads, *sender.agent, now);
    pass_on(sender.writes, *sender.agent, now);
  }
}

void PlatformDram::pass_on(std::deque<Pending>& queue, Agent& agent, Cycle now) {
  for (; !queue.empty() && queue.front().burst->is_answered(); queue.pop_front()) {
    Pending& pending = queue.front();
    DramRequest& request = pending.request;
    request.cycle = pending.burst->answered_at;
    if (!pending.burst->error.empty()) {
      throw model::LocatedFault(fmt::format("cycle {}, {}: {}", request.cycle, agent.label(),
                                            describe_error(*pending.burst, request)));
    }
    if (!request.writes) land(pending);
    interconnect_->carry_back(request);
    dynamic_cast<model::DmaEngine&>(agent).answered(request.writes, std::max(request.cycle, now));
  }
}

}  // namespace hexlane::platform
