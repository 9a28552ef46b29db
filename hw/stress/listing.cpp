#include "hw/stress/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "isa/assembly/packet_syntax.h"
#include "isa/packet_rules.h"
#include "isa/semantics/matrix_registers.h"

namespace hexlane::stress {
namespace {

bool depends_on(const Packet& later, const Packet& earlier) {
  for (const Instruction& reader : later.instructions) {
    const RegisterSet read = registers_read(reader);
    for (const Instruction& writer : earlier.instructions) {
      const RegisterSet written = registers_written(writer);
      if ((read.scalar & written.scalar) != 0 || (read.vector & written.vector) != 0) return true;
    }
  }
  return false;
}

class ThreadCode {
 public:
  void append(const Packet& packet, bool joins = true) {
    if (joins && packets_.size() > sealed_ && !depends_on(packet, packets_.back())) {
      Packet both = packets_.back();
      both.instructions.insert(both.instructions.end(), packet.instructions.begin(),
                               packet.instructions.end());
      if (!find_violation(both)) {
        packets_.back() = std::move(both);
        return;
      }
    }
    packets_.push_back(packet);
  }

  void append_rigid(const std::vector<Packet>& packets) {
    const auto first = static_cast<int32_t>(packets_.size());
    for (const Packet& packet : packets) {
      for (Instruction& instruction : packets_.emplace_back(packet).instructions) {
        if (info(instruction.op).has_label()) targets_.insert(instruction.immediate += first);
      }
    }
    sealed_ = packets_.size();
  }

  std::string text(const std::string& name) const {
    const auto label = [&](int32_t packet) { return fmt::format("{}_{}", name, packet); };
    std::string lines = name + ":\n";
    for (int32_t at = 0; at < std::ssize(packets_); ++at) {
      if (targets_.contains(at)) lines += label(at) + ":\n";
      lines += fmt::format("  {}\n", assembly::format_packet(packets_[at], label));
    }
    return lines;
  }

 private:
  std::vector<Packet> packets_;
  std::set<int32_t> targets_;
  size_t sealed_ = 0;  // Nothing may join the packets before this.
};

// A unit's writes land in order, but its reads overlap them.
bool conflict(const Step& earlier, const Step& later) {
  const bool is_same = earlier.actor == later.actor;
  for (const Use& one : earlier.uses) {
    for (const Use& other : later.uses) {
      const bool matters = is_same ? one.writes != other.writes : one.writes || other.writes;
      if (matters && one.range.overlaps(other.range)) return true;
    }
  }
  return false;
}

class CoreListing {
 public:
  explicit CoreListing(const std::map<Actor, Role>& roles) : roles_(roles) {}

  void add(const Step& step) {
    for (const auto& [other, history] : histories_) {
      size_t needed = step.awaits == other ? history.steps.size() : 0;
      for (size_t at = history.steps.size(); at > needed; --at) {
        if (conflict(*history.steps[at - 1], step)) needed = at;
      }
      order(other, needed, step);
    }
    ThreadCode& code = code_of(step.actor);
    if (step.is_rigid) {
      code.append_rigid(step.packets);
    } else {
      for (const Packet& packet : step.packets) {
        if (!changes_nothing(packet)) code.append(packet, step.joins);
      }
    }
    histories_[step.actor].steps.push_back(&step);
    if (step.signals) signal(step.actor);
  }

  std::string finish(int64_t core) {
    std::string lines;
    for (auto& [thread, code] : threads_) {
      const std::string name = fmt::format("core{}_thread{}", core, thread);
      code.append({{{Op::kHalt}}});
      lines += fmt::format("\n.entry {}, core={}, thread={}\n{}", name, core, thread, code.text(name));
    }
    return lines;
  }

 private:
  struct History {
    std::vector<const Step*> steps;
    std::vector<size_t> signals;  // How many of those each signal comes after.
  };

  ThreadCode& code_of(Actor actor) { return threads_[roles_.at(actor).thread]; }

  void signal(Actor actor) {
    History& history = histories_.at(actor);
    history.signals.push_back(history.steps.size());
    code_of(actor).append({{actor.signal(roles_.at(actor).token)}});
  }

  // Puts the first `needed` steps of `other` before this one.
  void order(Actor other, size_t needed, const Step& step) {
    const Actor sender{Actor::Kind::kThread, roles_.at(step.actor).thread};
    if (other == sender || needed <= std::max(awaited_[{step.actor, other}], awaited_[{sender, other}]))
      return;
    const std::vector<size_t>& signals = histories_.at(other).signals;
    if (signals.empty() || signals.back() < needed) signal(other);
    const auto first = std::ranges::lower_bound(signals, needed);
    const Actor waiter = step.sender_waits ? sender : step.actor;
    const auto count = static_cast<int32_t>(first - signals.begin() + 1);
    code_of(step.actor).append({{waiter.wait(roles_.at(other).token, 0, count)}});
    awaited_[{waiter, other}] = *first;
  }

  // A step sets every matrix register, so that it needs no step before it.
  bool changes_nothing(const Packet& packet) {
    const Instruction& first = packet.instructions.front();
    if (first.op != Op::kMxSet) return false;
    int64_t& value = matrix_.*matrix_register_table()[first.fields[0]].member;
    return std::exchange(value, first.immediate) == first.immediate;
  }

  const std::map<Actor, Role>& roles_;
  std::map<int, ThreadCode> threads_;
  std::map<Actor, History> histories_;
  std::map<std::pair<Actor, Actor>, size_t> awaited_;  // How many of the second's steps the first is after.
  MatrixRegisters matrix_;
};

bool is_used(const Declaration& region, const std::vector<Step>& steps) {
  return std::ranges::any_of(steps, [&](const Step& step) {
    return std::ranges::any_of(step.uses, [&](const Use& use) { return use.range.overlaps(region.range); });
  });
}

}  // namespace

std::string write_listing(const Draft& draft) {
  std::string text;
  for (int64_t core = 0; core < std::ssize(draft.cores); ++core) {
    CoreListing listing(draft.cores[core]);
    for (const Step& step : draft.steps) {
      if (step.core == core) listing.add(step);
    }
    text += listing.finish(core);
  }
  text += "\n";
  for (const Declaration& region : draft.regions) {
    if (is_used(region, draft.steps)) text += region.text;
  }
  return text;
}

}  // namespace hexlane::stress
