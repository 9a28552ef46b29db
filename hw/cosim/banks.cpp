#include "hw/cosim/banks.h"

#include "hw/cosim/rtl_tcm.h"

namespace hexlane::cosim {
namespace {

// A gather names only banks, and stands for reads of their first lines.
int64_t line_in(const model::BankRequest& request, int bank) {
  const auto line = request.lines.find({request.next_beat, bank});
  return line == request.lines.end() ? bank : line->second;
}

}  // namespace

Banks::Banks(const sc_core::sc_module_name& name, Rig& rig, int64_t core)
    : Tcm(name),
      rig_(rig),
      machine_(rig.run.machine),
      core_(core),
      line_bytes_(machine_.tcm.bank_bytes),
      ports_(machine_),
      rtl_(rig.options.blocks.contains(RtlBlock::kTcm) ? std::make_unique<RtlTcm>(rig, core) : nullptr),
      reads_(ports_.total()) {}

Banks::~Banks() = default;

void Banks::give_turns(Cycle cycle, int64_t last_port) {
  ensure(cycle >= cycle_, "TCM is asked for in the order of the cycles");
  if (cycle > cycle_) {
    cycle_ = cycle;
    next_unit_ = units_.begin();
    taken_banks_ = 0;
    is_used_.assign(reads_.size(), false);
    for (std::deque<Read>& reads : reads_) {
      while (!reads.empty() && reads.front().arrives_at < cycle) reads.pop_front();
    }
  }
  while (next_unit_ != units_.end() && next_unit_->first <= last_port)
    (next_unit_++)->second->take_turn(cycle);
}

void Banks::arbitrate(std::span<LineRequest> requests) {
  if (rtl_) rtl_->arbitrate(requests);
  for (LineRequest& request : requests) {
    const uint64_t bank = uint64_t{1} << bank_of(request.line, machine_);
    if (!rtl_) request.is_granted = (taken_banks_ & bank) == 0;
    is_used_[request.port] = true;
    if (!request.is_granted) continue;
    taken_banks_ |= bank;
    carry_out(request);
  }
}

void Banks::carry_out(const LineRequest& request) {
  uint8_t* line = actual_line(request.line);
  if (!request.writes) {
    reads_[request.port].push_back({cycle_ + machine_.tcm.latency, Bytes(line, line + line_bytes_)});
    if (rtl_) rtl_->expect_read(request, {line, line + line_bytes_}, cycle_);
    return;
  }
  for (int64_t at = 0; at < line_bytes_; ++at) {
    if (request.enables_byte(at)) line[at] = request.data[at];
  }
}

const uint8_t* Banks::arriving(int64_t port) const {
  const std::deque<Read>& reads = reads_[port];
  return !reads.empty() && reads.front().arrives_at == cycle_ ? reads.front().data.data() : nullptr;
}

// A model moves its bytes when its instruction starts, so here it only reads the lines that it is timed by.
void Banks::serve(model::BankRequest& request) {
  if (request.granted() || request.cycle >= request.horizon) return;
  const auto [unit, index] = request.requester;
  PortRange range = unit == Unit::kMatrix ? ports_.matrix() : ports_.dma(index);
  if (unit == Unit::kScalar) range = ports_.scalar(index);
  if (unit == Unit::kVector) range = {ports_.scalar(index).first, kScalarPorts + vector_ports(machine_)};
  give_turns(request.cycle, range.first);

  uint64_t& wanted = request.beats[request.next_beat];
  std::vector<LineRequest> lines;
  int64_t port = range.first;
  for_each_bit(wanted, [&](int bank) {
    while (port < range.first + range.count && is_used_[port]) ++port;
    if (port < range.first + range.count) lines.push_back({port++, line_in(request, bank)});
  });
  arbitrate(lines);
  for (const LineRequest& line : lines) {
    if (line.is_granted) wanted &= ~(uint64_t{1} << bank_of(line.line, machine_));
  }
  if (wanted == 0) {
    ++request.next_beat;
  } else {
    ++request.lost_cycles;
  }
  ++request.cycle;
}

void Banks::copy_from_model(Interval range) {
  const uint8_t* source = rig_.run.memory.tcm(core_);
  for (int64_t at = range.begin; at < range.end;) {
    const int64_t end = std::min(range.end, round_up(at + 1, line_bytes_));
    from_model_.emplace_back(at, Bytes(source + at, source + end));
    at = end;
  }
}

void Banks::sample(Cycle cycle) {
  give_turns(cycle);
  for (const auto& [port, unit] : units_) unit->sample(cycle);
  if (rtl_) rtl_->sample(cycle);
}

void Banks::tick() {
  for (const auto& [port, unit] : units_) unit->tick();
  if (rtl_) rtl_->tick();
  for (const auto& [address, bytes] : std::exchange(from_model_, {})) {
    uint8_t* actual = rig_.actual.tcm(core_) + address;
    if (std::equal(bytes.begin(), bytes.end(), actual)) continue;
    std::ranges::copy(bytes, actual);
    if (rtl_) rtl_->write_between_cycles(address, bytes);
  }
}

bool Banks::is_active() const {
  return (rtl_ && rtl_->owes_data()) ||
         std::ranges::any_of(units_, [](const auto& unit) { return unit.second->is_active(); });
}

}  // namespace hexlane::cosim
