#include "hw/cosim/expected_writes.h"

#include <fmt/format.h>

#include <algorithm>

namespace hexlane::cosim {

void ExpectedWrites::expect(const std::shared_ptr<const Writer>& writer, int64_t address,
                            std::span<const uint8_t> bytes) {
  if (bytes.empty()) return;
  debts_.try_emplace(writer->number, writer).first->second.bytes += std::ssize(bytes);
  while (!bytes.empty()) {
    const int64_t first = address % kBlockBytes;
    const int64_t count = std::min(kBlockBytes - first, std::ssize(bytes));
    const uint64_t mask = (~uint64_t{0} >> (kBlockBytes - count)) << first;
    std::list<Piece>& pieces = blocks_[address / kBlockBytes];
    if (pieces.empty() || pieces.back().writer != writer || (pieces.back().awaited & mask) != 0) {
      pieces.push_back({writer});
      ++pieces_;
    }
    pieces.back().awaited |= mask;
    std::copy_n(bytes.begin(), count, pieces.back().bytes.begin() + first);
    address += count;
    bytes = bytes.subspan(count);
  }
}

std::optional<ExpectedWrites::Difference> ExpectedWrites::land(int64_t address, uint8_t value) {
  const int64_t at = address % kBlockBytes;
  const auto awaits = [&](const Piece& piece) { return ((piece.awaited >> at) & 1) != 0; };
  const auto block = blocks_.find(address / kBlockBytes);
  if (block == blocks_.end() || std::ranges::none_of(block->second, awaits))
    return Difference{nullptr, fmt::format("stray write of {:#04x} to address {:#x}", value, address)};
  std::list<Piece>& pieces = block->second;
  const auto first = std::ranges::find_if(pieces, awaits);
  const auto match = std::ranges::find_if(pieces, [&](const Piece& piece) {
    return awaits(piece) && piece.writer == first->writer && piece.bytes[at] == value;
  });
  if (match == pieces.end()) {
    return Difference{first->writer,
                      fmt::format("{}, address {:#x}: expected {:#04x}, RTL gave {:#04x}",
                                  first->writer->lane_of(address), address, first->bytes[at], value)};
  }
  latest_writer_ = first->writer->number;
  ++bytes_landed_;
  const auto debt = debts_.find(latest_writer_);
  for (auto piece = first, end = std::next(match); piece != end;) {
    if (awaits(*piece)) --debt->second.bytes;
    piece->awaited &= ~(uint64_t{1} << at);
    pieces_ -= piece->awaited == 0 ? 1 : 0;
    piece = piece->awaited == 0 ? pieces.erase(piece) : std::next(piece);
  }
  if (debt->second.bytes == 0) debts_.erase(debt);
  if (pieces.empty()) blocks_.erase(block);
  return std::nullopt;
}

std::shared_ptr<const Writer> ExpectedWrites::oldest() const {
  return debts_.empty() ? nullptr : debts_.begin()->second.writer;
}

std::string ExpectedWrites::describe_oldest() const {
  const auto& [writer, bytes] = debts_.begin()->second;
  std::pair<int64_t, uint8_t> first{INT64_MAX, 0};
  for (const auto& [block, pieces] : blocks_) {
    for (const Piece& piece : pieces) {
      const int at = std::countr_zero(piece.awaited);
      if (piece.writer == writer) first = std::min(first, {block * kBlockBytes + at, piece.bytes[at]});
    }
  }
  return fmt::format("{} bytes are not written; the first is {}, address {:#x}: expected {:#04x}", bytes,
                     writer->lane_of(first.first), first.first, first.second);
}

}  // namespace hexlane::cosim
