#include "sim/debug/dumper.h"

#include <set>

#include "isa/assembly/packet_syntax.h"
#include "isa/support/text.h"
#include "sim/debug/state_text.h"

namespace hexlane::sim {
namespace {

int64_t find_packet(const Program& program, std::string_view name) {
  std::vector<std::string> labels;
  for (const auto& [packet, label] : program.labels) {
    if (label == name) return packet;
    labels.push_back(label);
  }
  const int64_t number = parse_integer(name).value_or(-1);
  if (number < 0 || number >= std::ssize(program.packets))
    refuse("there is no such label or packet{}", did_you_mean(name, labels));
  return number;
}

Interval find_range(const Program& program, const Machine& machine, const std::string& text) {
  const auto named = std::ranges::find(program.regions, text, &DramRegion::name);
  if (named != program.regions.end()) return named->range();
  const std::vector<std::string_view> parts = split(text, ':');
  const int64_t address = parse_integer(parts.front()).value_or(-1);
  const int64_t bytes = parse_integer(parts.back()).value_or(0);
  if (parts.size() != 2 || address < 0 || bytes < 1 || std::max(address, bytes) > kAddressLimit)
    refuse("expected a region's name, or ADDRESS:BYTES");
  const Interval range{address, address + bytes};
  const auto holds_it = [&](const DramRegion& region) { return region.range().contains(range); };
  if (range.end > machine.tcm_bytes() && std::ranges::none_of(program.regions, holds_it))
    refuse("it lies neither in TCM nor in one region");
  return range;
}

// Most registers of most programs are still zero, and only get in the way.
std::string format_thread(const MachineState& state, int64_t core, int64_t thread) {
  RegisterSet used;
  for (int number = 0; number < kScalarRegisters; ++number)
    used.scalar |= state.scalars(core, thread)[number] != 0 ? 1U << number : 0;
  const std::span<const uint8_t> file = state.vectors(core, thread);
  for (size_t at = 0; at < file.size(); ++at) {
    if (file[at] != 0)
      used.vector |= uint64_t{1} << (at * (kVectorRegisters + kPredicateRegisters) / file.size());
  }
  return format_registers(state, core, thread, used);
}

}  // namespace

Dumper::Dumper(const Program& program, const Machine& machine, const std::vector<std::string>& points,
               const std::vector<std::string>& ranges, std::function<void(const std::string&)> print)
    : program_(program), print_(std::move(print)) {
  for (const std::string& point : points) {
    if (point == "fault") {
      at_fault_ = true;
      continue;
    }
    const std::vector<std::string_view> parts = split(point, ':');
    const int64_t arrival = parts.size() == 1 ? 1 : parse_integer(parts[1]).value_or(0);
    if (parts.size() > 2 || arrival < 1) refuse("--dump {}: expected LABEL or LABEL:N, with N from 1", point);
    points_.push_back(
        {point, at_place("--dump " + point, [&] { return find_packet(program, parts[0]); }), arrival});
  }
  for (const std::string& range : ranges) {
    ranges_.push_back(
        at_place("--dump-memory " + range, [&] { return find_range(program, machine, range); }));
  }
}

std::string Dumper::format_core(const MachineState& state, int64_t core) const {
  std::string text = format_matrix_unit(state, core);
  for (int token = 0; token < kTokens; ++token) {
    if (const int64_t count = state.token_count(core, token); count > 0)
      text += fmt::format("  t{} = {}\n", token, count);
  }
  for (const Interval range : ranges_) text += format_memory(state, core, range);
  return text;
}

void Dumper::before_packet(const Event& event, const MachineState& state) {
  for (Point& point : points_) {
    if (point.packet != event.packet || ++point.arrivals[{event.core, event.thread}] != point.arrival)
      continue;
    point.reached = true;
    print_(fmt::format("dump at {}: cycle {}, {}, before {}\n{}{}", point.name, event.cycle, event.agent,
                       assembly::locate_packet(program_, event.packet, event.layer),
                       format_thread(state, event.core, event.thread), format_core(state, event.core)));
  }
}

void Dumper::faulted(const MachineState& state) {
  if (!at_fault_) return;
  std::set<int64_t> cores;
  for (const auto& [core, thread, start, again] : program_.entries) {
    print_(fmt::format("dump at fault: core {}, thread {}, before {}\n{}", core, thread,
                       assembly::locate_packet(program_, state.next_packet(core, thread), kNoLayer),
                       format_thread(state, core, thread)));
    cores.insert(core);
  }
  for (const int64_t core : cores)
    print_(fmt::format("dump at fault: core {}\n{}", core, format_core(state, core)));
}

std::vector<std::string> Dumper::unreached() const {
  std::vector<std::string> names;
  for (const Point& point : points_) {
    if (!point.reached) names.push_back(point.name);
  }
  return names;
}

}  // namespace hexlane::sim
