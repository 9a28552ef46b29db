#include "isa/untimed/memory.h"

#include "isa/address_spaces.h"
#include "isa/support/error.h"

namespace hexlane::untimed {

void WriteList::add(int64_t address, std::span<const uint8_t> bytes) {
  while (!bytes.empty()) {
    if (places_.empty() || places_.back().range.end != address ||
        places_.back().range.size() == kPieceBytes) {
      if (size() == kMaxPieces) refuse("one command makes more than {} separate writes", kMaxPieces);
      places_.push_back({{address, address}, std::ssize(bytes_)});
    }
    const int64_t count = std::min<int64_t>(std::ssize(bytes), kPieceBytes - places_.back().range.size());
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.begin() + count);
    places_.back().range.end = address += count;
    bytes = bytes.subspan(count);
  }
}

void WriteList::clear() {
  places_.clear();
  bytes_.clear();
}

WriteList::Piece WriteList::operator[](int64_t index) const {
  const auto& [range, offset] = places_[index];
  return {range.begin, std::span(bytes_).subspan(offset, range.size())};
}

// With calloc, a large TCM costs nothing until it is touched.
Memory::Memory(int64_t tcm_bytes)
    : tcm_bytes_(tcm_bytes), tcm_(static_cast<uint8_t*>(std::calloc(tcm_bytes, 1))) {
  if (!tcm_) throw std::bad_alloc();
}

void Memory::check(Interval range) const {
  const Space space = space_of(range.begin);
  check_within(space, space == Space::kTcm ? tcm_bytes_ : info(space).range.size(), range);
}

void Memory::check_tcm(Interval range) const { check_within(Space::kTcm, tcm_bytes_, range); }

Bytes Memory::peek(Interval range) const {
  check(range);
  if (!is_dram(range.begin)) return {tcm() + range.begin, tcm() + range.end};
  Bytes bytes(range.size());
  for (int64_t at = range.begin, end = 0; at < range.end; at = end) {
    end = std::min(range.end, round_up(at + 1, kPageBytes));
    if (const auto page = pages_.find(at / kPageBytes); page != pages_.end())
      std::memcpy(&bytes[at - range.begin], &page->second[at % kPageBytes], end - at);
  }
  return bytes;
}

void Memory::poke(int64_t address, std::span<const uint8_t> bytes) {
  const Interval range{address, address + std::ssize(bytes)};
  check(range);
  if (!is_dram(address)) {
    std::ranges::copy(bytes, tcm() + address);
    return;
  }
  for (int64_t at = address, end = 0; at < range.end; at = end) {
    end = std::min(range.end, round_up(at + 1, kPageBytes));
    Bytes& page = pages_.try_emplace(at / kPageBytes, kPageBytes).first->second;
    std::memcpy(&page[at % kPageBytes], &bytes[at - address], end - at);
  }
}

Bytes Memory::read(Interval range) {
  check(range);
  if (before_read) before_read(range);
  return peek(range);
}

std::span<const uint8_t> Memory::read_tcm(Interval range) {
  check_tcm(range);
  if (before_read) before_read(range);
  return {tcm() + range.begin, tcm() + range.end};
}

void Memory::write(int64_t address, std::span<const uint8_t> bytes) {
  poke(address, bytes);
  writes.add(address, bytes);
}

}  // namespace hexlane::untimed
