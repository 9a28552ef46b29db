#include "hw/cosim/rtl_tcm.h"

namespace hexlane::cosim {

RtlTcm::RtlTcm(Rig& rig, int64_t core)
    : run_(rig.run),
      machine_(rig.run.machine),
      core_(core),
      label_(rig.run.cores_in_use > 1 ? fmt::format("core {} TCM", core) : "TCM"),
      ports_(PortMap(machine_).total()),
      line_bytes_(machine_.tcm.bank_bytes),
      block_(rig.bench.make(RtlBlock::kTcm, fmt::format("core{}_tcm", core))),
      request_(block_->input("req_i", ports_)),
      writes_(block_->input("we_i", ports_)),
      line_(block_->input("line_i", ports_ * kLineNumberBits)),
      enables_(block_->input("be_i", ports_ * line_bytes_)),
      write_data_(block_->input("wdata_i", ports_ * line_bytes_ * 8)),
      grant_(block_->output("gnt_o", ports_)),
      read_valid_(block_->output("rvalid_o", ports_)),
      read_data_(block_->output("rdata_o", ports_ * line_bytes_ * 8)),
      asked_(ports_),
      expected_(ports_) {
  // Memories start as zeros under Verilator, and anything else has to be written.
  for (int64_t address = 0; address < machine_.tcm_bytes(); address += line_bytes_) {
    const std::span<const uint8_t> line(rig.actual.tcm(core) + address, line_bytes_);
    if (std::ranges::any_of(line, [](uint8_t byte) { return byte != 0; }))
      write_between_cycles(address, line);
  }
}

void RtlTcm::drive(const LineRequest& request) {
  const int64_t port = request.port;
  request_.set_bit(port, true);
  writes_.set_bit(port, request.writes);
  line_.set_field(port * kLineNumberBits, kLineNumberBits, request.line);
  if (!request.writes) return;
  std::memcpy(enables_.bytes(port * line_bytes_ / 8, line_bytes_ / 8).data(), request.enables,
              line_bytes_ / 8);
  std::memcpy(write_data_.bytes(port * line_bytes_, line_bytes_).data(), request.data, line_bytes_);
}

void RtlTcm::arbitrate(std::span<LineRequest> requests) {
  if (requests.empty()) return;
  for (const LineRequest& request : requests) drive(request);
  block_->settle();
  for (LineRequest& request : requests) {
    asked_[request.port].line = request.line;
    asked_[request.port].is_granted = request.is_granted = grant_.bit(request.port);
  }
}

void RtlTcm::expect_read(const LineRequest& request, std::span<const uint8_t> line, Cycle cycle) {
  const model::Agent& reader = *owner_of(request.port);
  expected_[request.port].push_back({edges_ + machine_.tcm.latency,
                                     cycle,
                                     reader.packet(),
                                     reader.layer(),
                                     request.line,
                                     {line.begin(), line.end()}});
  ++owed_;
}

void RtlTcm::sample(Cycle cycle) {
  cycle_ = cycle;
  block_->settle();
  const bool grants_any = std::ranges::any_of(asked_, &Asked::is_granted);
  for (int64_t port = 0; port < ports_; ++port) {
    Asked& asked = asked_[port];
    if (asked.line < 0 && grant_.bit(port)) fail(port, "gnt_o is high without a request");
    if (grant_.bit(port) != asked.is_granted)
      fail(port, "gnt_o changed when a port of a higher number asked");
    asked.refusals = asked.line < 0 || grants_any ? 0 : asked.refusals + 1;
    if (asked.refusals > kPatience / 2)
      fail(port, fmt::format("it hangs: line {:#x} has been asked for, and nothing granted, for {} cycles",
                             asked.line, asked.refusals));
  }
}

void RtlTcm::tick() {
  block_->tick();
  ++edges_;
  for (int64_t port = 0; port < ports_; ++port) {
    request_.set_bit(port, false);
    asked_[port] = {.refusals = asked_[port].refusals};
  }
  check_answers();
}

void RtlTcm::write_between_cycles(int64_t address, std::span<const uint8_t> bytes) {
  Bytes data(line_bytes_);
  Bytes enables(line_bytes_ / 8);
  int64_t at = address % line_bytes_;
  for (const uint8_t byte : bytes) {
    data[at] = byte;
    enables[at / 8] |= 1 << (at % 8);
    ++at;
  }
  drive({0, address / line_bytes_, true, data.data(), enables.data()});
  block_->settle();
  if (!grant_.bit(0)) fail(0, "it is not granted, though no other port asks");
  tick();
}

void RtlTcm::check_answers() {
  for (int64_t port = 0; port < ports_; ++port) {
    std::deque<Expected>& expected = expected_[port];
    if (expected.empty() || expected.front().edge != edges_) {
      if (read_valid_.bit(port))
        fail(port, "rvalid_o is high, but no read was granted tcm.latency cycles before");
      continue;
    }
    const Expected& read = expected.front();
    if (!read_valid_.bit(port))
      fail(port, fmt::format("rvalid_o is low for the read of cycle {}", read.asked_at), &read);
    const auto [wanted, found] =
        std::ranges::mismatch(read.data, read_data_.bytes(port * line_bytes_, line_bytes_));
    if (wanted != read.data.end()) {
      const int64_t lane = wanted - read.data.begin();
      fail(
          port,
          fmt::format(
              "lane {} of the read of cycle {}, address {:#x} in bank {}: expected {:#04x}, RTL gave {:#04x}",
              lane, read.asked_at, read.line * line_bytes_ + lane, bank_of(read.line, machine_), *wanted,
              *found),
          &read);
    }
    expected.pop_front();
    --owed_;
  }
}

const model::Agent* RtlTcm::owner_of(int64_t port) const {
  const auto found =
      std::ranges::find_if(run_.agents, [&, priority = PortMap(machine_).owner(port)](const auto* agent) {
        return agent->core() == core_ && agent->priority() == priority;
      });
  return found == run_.agents.end() ? nullptr : *found;
}

void RtlTcm::fail(int64_t port, const std::string& what, const Expected* read) const {
  std::string place = fmt::format("port {}", port);
  if (const model::Agent* owner = owner_of(port)) {
    place += fmt::format(" of {}, {}", owner->label(),
                         read != nullptr ? run_.describe(read->packet, read->layer) : owner->where());
  }
  mismatch(label_, cycle_, place, what);
}

}  // namespace hexlane::cosim
