#include "compiler_bridge/kernels/builder/pipeliner.h"

#include <algorithm>
#include <cmath>

#include "compiler_bridge/kernels/builder/cycle_estimate.h"
#include "compiler_bridge/kernels/builder/loop_registers.h"
#include "compiler_bridge/kernels/builder/packer.h"
#include "isa/packet_rules.h"
#include "isa/support/integers.h"

namespace hexlane::kernels {
namespace {

// These bound the time that a loop takes to compile.
constexpr size_t kLongestPipelinedBody = 1024;  // In packets.
constexpr int64_t kIntervalGrowth = 24;         // Each interval that is tried is longer by this part.

constexpr std::array<ModuloScheduler::Tactic, 4> kTactics{
    {{true, true}, {true, false}, {false, true}, {false, false}}};

struct Pipeline {
  ModuloSchedule schedule;
  LoopRegisters registers;
};

// The one that ends soonest, if that is in fewer packets than `to_beat`.
std::optional<Pipeline> find_pipeline(const LoopBody& body, int64_t trips, int64_t to_beat) {
  const ModuloScheduler scheduler(body);
  const int64_t least_length = scheduler.least_length();
  std::optional<Pipeline> best;
  for (int64_t interval = scheduler.least_interval();
       (trips - 1) * interval + std::max(least_length, interval) < to_beat;
       interval += 1 + interval / kIntervalGrowth) {
    for (const ModuloScheduler::Tactic& tactic : kTactics) {
      std::optional<ModuloSchedule> schedule = scheduler.schedule(interval, tactic);
      if (!schedule) continue;
      const int64_t packets = (trips - 1) * interval + schedule->length();
      if (packets >= to_beat) continue;
      if (std::optional<LoopRegisters> registers = allocate_loop_registers(body, *schedule)) {
        best = {std::move(*schedule), std::move(*registers)};
        to_beat = packets;
      }
    }
  }
  return best;
}

// The instruction must not read what the last packet writes.
void append_instruction(std::vector<Packet>& code, const Instruction& instruction) {
  code.back().instructions.push_back(instruction);
  if (!find_violation(code.back())) return;
  code.back().instructions.pop_back();
  code.push_back({{instruction}});
}

// Lays the trips over each other. Where all stages are busy the packets repeat, and become the new loop.
class PipelineWriter {
 public:
  PipelineWriter(const LoopBody& body, const Pipeline& pipeline, int64_t trips)
      : body_(body),
        schedule_(pipeline.schedule),
        registers_(pipeline.registers),
        stages_(ceil_div(schedule_.length(), schedule_.interval)),
        passes_(std::max<int64_t>(1, (trips - stages_ + 1) / std::ssize(registers_))),
        trips_written_(trips - (passes_ - 1) * std::ssize(registers_)),
        rows_(schedule_.interval) {
    for (size_t at = 0; at < schedule_.times.size(); ++at)
      rows_[schedule_.times[at] % schedule_.interval].push_back(at);
  }

  // `opening` is the packet that started the plain loop.
  std::vector<Packet> write(Packet opening) const {
    std::erase_if(opening.instructions, [](const Instruction& one) { return one.op == Op::kLoop0; });
    std::vector<Packet> code{std::move(opening)};
    for (const Instruction& constant : body_.constants) append_instruction(code, constant);
    const int64_t loop_begin = (stages_ - 1) * schedule_.interval;
    const int64_t loop_end = loop_begin + std::ssize(registers_) * schedule_.interval;
    for (int64_t time = 0; time < loop_begin + trips_written_ * schedule_.interval; ++time) {
      if (passes_ > 1 && time == loop_begin)
        append_instruction(code, {Op::kLoop0, {}, static_cast<int32_t>(passes_)});
      // The scoreboard stalls by itself, so a cycle with nothing to issue needs no packet.
      if (Packet packet = packet_at(time); !packet.instructions.empty()) code.push_back(std::move(packet));
      if (passes_ > 1 && time + 1 == loop_end) code.back().ends_loop[0] = true;
    }
    if (code.front().instructions.empty()) code.erase(code.begin());
    return code;
  }

 private:
  Packet packet_at(int64_t time) const {
    Packet packet;
    for (const size_t at : rows_[time % schedule_.interval]) {
      const int64_t trip = (time - schedule_.times[at]) / schedule_.interval;
      if (trip < 0 || trip >= trips_written_) continue;
      Operation operation = body_.operations[at];
      for (const Ref field : operation.fields) {
        const auto pointer = body_.pointers.find(LoopBody::place_of(field));
        if (pointer == body_.pointers.end()) continue;
        const int64_t since_first_step = time - schedule_.times[pointer->second.stepped_by];
        const int64_t steps_taken =
            std::clamp<int64_t>(ceil_div(since_first_step, schedule_.interval), 0, trips_written_);
        operation.immediate += static_cast<int32_t>((trip - steps_taken) * pointer->second.step);
      }
      packet.instructions.push_back(to_instruction(operation, registers_[trip % std::ssize(registers_)]));
    }
    return packet;
  }

  const LoopBody& body_;
  const ModuloSchedule& schedule_;
  const LoopRegisters& registers_;
  int64_t stages_;
  int64_t passes_;  // Of the new loop.
  int64_t trips_written_;
  std::vector<std::vector<size_t>> rows_;  // The operations of each packet of an interval.
};

const Instruction* find_loop_start(const Packet& packet) {
  const auto found = std::ranges::find(packet.instructions, Op::kLoop0, &Instruction::op);
  return found == packet.instructions.end() ? nullptr : &*found;
}

// `loop` begins with the packet that starts it.
std::vector<Packet> fastest_form(std::span<const Packet> loop, RegisterMask lasting, const Machine& machine) {
  std::vector<Packet> plain(loop.begin(), loop.end());
  const Instruction& start = *find_loop_start(loop[0]);
  const int64_t trips = start.immediate;
  if (start.fields[0] != 0 || trips < 2 || loop.size() > kLongestPipelinedBody) return plain;
  const std::optional<LoopBody> body = analyse_loop(loop.subspan(1), lasting, machine);
  if (!body) return plain;
  const int64_t plain_cycles = std::llround(price_code(plain, machine).cycles);
  const auto pipeline = find_pipeline(*body, trips, ceil_div(plain_cycles, machine.vector.issue_interval));
  if (!pipeline) return plain;
  std::vector<Packet> pipelined = PipelineWriter(*body, *pipeline, trips).write(loop[0]);
  pipelined.back().ends_loop[1] = loop.back().ends_loop[1];
  return std::llround(price_code(pipelined, machine).cycles) < plain_cycles ? pipelined : plain;
}

std::vector<int32_t> loop_key(std::span<const Packet> loop, RegisterMask lasting) {
  std::vector<int32_t> key;
  for (int place = 0; place < kRegisterPlaces; ++place) {
    if (lasting[place]) key.push_back(place);
  }
  for (const Packet& packet : loop) {
    key.push_back(packet.ends_loop[1] ? -2 : -1);
    for (const Instruction& one : packet.instructions)
      key.insert(key.end(),
                 {static_cast<int32_t>(one.op), std::bit_cast<int32_t>(one.fields), one.immediate});
  }
  return key;
}

}  // namespace

std::vector<Packet> Pipeliner::overlap_trips(std::span<const Packet> subroutine) {
  const std::vector<RegisterMask> live = find_live_registers(subroutine);
  std::vector<Packet> code;
  for (size_t at = 0; at < subroutine.size();) {
    if (find_loop_start(subroutine[at]) == nullptr) {
      code.push_back(subroutine[at++]);
      continue;
    }
    size_t end = at + 1;
    while (!subroutine[end - 1].ends_loop[0]) ++end;
    const std::span loop = subroutine.subspan(at, end - at);
    const RegisterMask lasting = live[end - 1];
    const auto [entry, is_new] = known_.try_emplace(loop_key(loop, lasting));
    if (is_new) entry->second = fastest_form(loop, lasting, machine_);
    code.insert(code.end(), entry->second.begin(), entry->second.end());
    at = end;
  }
  return code;
}

}  // namespace hexlane::kernels
