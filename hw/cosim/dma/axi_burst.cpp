#include "hw/cosim/dma/axi_burst.h"

#include <fmt/format.h>

#include <bit>

#include "isa/address_spaces.h"
#include "isa/support/integers.h"

namespace hexlane::cosim {
namespace {

constexpr int64_t kAxiPageBytes = 4096;
constexpr int64_t kMostUnincrementedBeats = 16;

}  // namespace

Interval AxiBurst::beat(int64_t number) const {
  const int64_t aligned = address & -beat_bytes;
  if (number == 0 || kind == Kind::kFixed) return {address, aligned + beat_bytes};
  int64_t begin = aligned + number * beat_bytes;
  if (const int64_t window = beats * beat_bytes; kind == Kind::kWrap)
    begin = (address & -window) + (begin & (window - 1));
  return {begin, begin + beat_bytes};
}

std::string_view AxiBurst::broken_rule(int64_t bus_bytes) const {
  if (address < 0 || address >= kAddressLimit) return "is out of range";
  if (kind == Kind::kReserved) return "has the reserved burst type";
  if (beat_bytes > bus_bytes) return "has a size that is wider than the bus";
  if (kind != Kind::kIncr && beats > kMostUnincrementedBeats) return "is longer than 16 beats, but not INCR";
  if (kind == Kind::kWrap &&
      (beats == 1 || !std::has_single_bit<uint64_t>(beats) || address % beat_bytes != 0))
    return "wraps, but is not 2, 4, 8 or 16 aligned beats";
  if (beat(beats - 1).begin / kAxiPageBytes != address / kAxiPageBytes) return "crosses a 4 KiB boundary";
  return "";
}

AxiChannel::AxiChannel(Block& block, std::string name, AxiFail fail)
    : block_(block),
      prefix_("axi_" + std::move(name)),
      fail_(std::move(fail)),
      valid_(block.output(prefix_ + "valid_o", 1)),
      ready_(block.input(prefix_ + "ready_i", 1)) {}

Wire AxiChannel::bind(const std::string& field, int64_t bits) {
  const std::string port = prefix_ + field + "_o";
  const Wire wire = block_.output(port, bits);
  payload_.push_back({port, wire.bytes(0, ceil_div(bits, 8))});
  return wire;
}

bool AxiChannel::sample() {
  if (holds_) {
    if (!valid_.is_set())
      fail_(fmt::format("handshake violation: {0}valid_o fell before {0}ready_i", prefix_));
    for (const Field& field : payload_) {
      if (!std::ranges::equal(field.bytes, field.held))
        fail_(fmt::format("handshake violation: {} changed before {}ready_i", field.port, prefix_));
    }
  }
  holds_ = valid_.is_set() && !ready_.is_set();
  if (!holds_) return valid_.is_set();
  for (Field& field : payload_) field.held.assign(field.bytes.begin(), field.bytes.end());
  return false;
}

AxiAddressChannel::AxiAddressChannel(Block& block, const std::string& name, const AxiFail& fail)
    : AxiChannel(block, name, fail),
      id_(bind("id", kIdBits)),
      address_(bind("addr", 64)),
      length_(bind("len", 8)),
      size_(bind("size", 3)),
      kind_(bind("burst", 2)) {}

AxiBurst AxiAddressChannel::burst() const {
  return {id_.get(), static_cast<int64_t>(address_.get()), static_cast<int64_t>(length_.get()) + 1,
          int64_t{1} << size_.get(), static_cast<AxiBurst::Kind>(kind_.get())};
}

}  // namespace hexlane::cosim
