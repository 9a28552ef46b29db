#include "hw/cosim/tcm_ports.h"

namespace hexlane::cosim {

TcmPorts::TcmPorts(Rig& rig, Banks& banks, Block& block, PortRange range, Fail fail, Landing landing)
    : rig_(rig),
      banks_(banks),
      block_(block),
      range_(range),
      line_bytes_(rig.run.machine.tcm.bank_bytes),
      fail_(std::move(fail)),
      landing_(std::move(landing)),
      request_(block.output("tcm_req_o", range.count)),
      writes_(block.output("tcm_we_o", range.count)),
      line_(block.output("tcm_line_o", range.count * kLineNumberBits)),
      enables_(block.output("tcm_be_o", range.count * line_bytes_)),
      write_data_(block.output("tcm_wdata_o", range.count * line_bytes_ * 8)),
      grant_(block.input("tcm_gnt_i", range.count)),
      read_valid_(block.input("tcm_rvalid_i", range.count)),
      read_data_(block.input("tcm_rdata_i", range.count * line_bytes_ * 8)),
      asks_(range.count),
      refused_(range.count) {}

LineRequest TcmPorts::request_of(int64_t port) const {
  return {range_.first + port, static_cast<int64_t>(line_.field(port * kLineNumberBits, kLineNumberBits)),
          writes_.bit(port), write_data_.bytes(port * line_bytes_, line_bytes_).data(),
          enables_.bytes(port * line_bytes_ / 8, line_bytes_ / 8).data()};
}

TcmPorts::Held TcmPorts::held(const LineRequest& request) const {
  Held copy{request.line, request.writes};
  if (!request.writes) return copy;
  copy.written.assign(request.enables, request.enables + line_bytes_ / 8);
  for (int64_t at = 0; at < line_bytes_; ++at) {
    if (request.enables_byte(at)) copy.written.push_back(request.data[at]);
  }
  return copy;
}

bool TcmPorts::exchange(TcmTraffic& traffic) {
  for (int64_t port = 0; port < range_.count; ++port) {
    const uint8_t* line = banks_.arriving(range_.first + port);
    grant_.set_bit(port, false);
    read_valid_.set_bit(port, line != nullptr);
    if (line != nullptr)
      std::memcpy(read_data_.bytes(port * line_bytes_, line_bytes_).data(), line, line_bytes_);
  }
  block_.settle();

  std::vector<LineRequest> requests;
  for (int64_t port = 0; port < range_.count; ++port) {
    asks_[port] = request_.bit(port);
    const LineRequest request = request_of(port);
    if (const auto& earlier = refused_[port]; earlier && (!asks_[port] || held(request) != *earlier))
      fail_(fmt::format("handshake violation: TCM port {} {} its request for line {:#x} before the grant",
                        port, asks_[port] ? "changed" : "dropped", earlier->line));
    if (!asks_[port]) continue;
    if (request.line * line_bytes_ >= rig_.run.machine.tcm_bytes())
      fail_(fmt::format("TCM port {} asks for address {:#x}, which is out of range", port,
                        request.line * line_bytes_));
    if (rig_.holds_back()) {
      refused_[port] = held(request);
    } else {
      requests.push_back(request);
    }
  }
  banks_.arbitrate(requests);
  for (const LineRequest& request : requests) {
    const int64_t port = request.port - range_.first;
    refused_[port] = request.is_granted ? std::nullopt : std::optional(held(request));
    if (!request.is_granted) continue;
    grant_.set_bit(port, true);
    if (!request.writes) traffic.read_bytes += line_bytes_;
    for (int64_t at = 0; request.writes && at < line_bytes_ / 8; ++at)
      traffic.write_bytes += std::popcount(request.enables[at]);
    if (request.writes) landing_(request);
  }
  if (!std::ranges::all_of(requests, &LineRequest::is_granted)) ++traffic.conflict_cycles;
  const bool grants_any = std::ranges::any_of(requests, &LineRequest::is_granted);
  if (grants_any) block_.settle();
  return grants_any;
}

void TcmPorts::sample() const {
  for (int64_t port = 0; port < range_.count; ++port) {
    if (request_.bit(port) != asks_[port])
      fail_(fmt::format("handshake violation: tcm_req_o[{}] changed within a cycle, after the grants", port));
  }
}

}  // namespace hexlane::cosim
