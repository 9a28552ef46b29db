#include "isa/program/blob.h"

#include <algorithm>
#include <array>

#include "isa/support/error.h"
#include "isa/support/random.h"

namespace hexlane {
namespace {

template <typename Element>
void expand(const Seeded& seeded, Bytes& bytes) {
  const auto palette = load_as<std::array<Element, Seeded::kEntries>>(seeded.palette.data());
  uint8_t* to = bytes.data();
  const uint64_t words = bytes.size() / sizeof(Element) / 8;
  for (uint64_t index = 0; index < words; ++index) {
    uint64_t word = random_word(seeded.seed, index);
    for (int byte = 0; byte < 8; ++byte, word >>= 8, to += sizeof(Element))
      store_as(to, palette[word & 0xff]);
  }
}

}  // namespace

void Seeded::set_palette(Bytes entries) {
  if (!std::has_single_bit(entries.size()) || entries.size() < kEntries || entries.size() > 8 * kEntries)
    refuse("a palette has 256 entries of 1, 2, 4 or 8 bytes");
  palette = std::move(entries);
}

Blob::Blob(Bytes bytes) : size_(std::ssize(bytes)), bytes_(std::make_shared<Bytes>(std::move(bytes))) {}

Blob::Blob(const Seeded& seeded, int64_t size)
    : size_(size), seeded_(seeded), bytes_(std::make_shared<Bytes>()) {}

Blob::Blob(std::shared_ptr<const Bytes> whole, std::span<const uint8_t> part)
    : size_(std::ssize(part)), bytes_(std::make_shared<Bytes>()), whole_(std::move(whole)), part_(part) {}

Blob Blob::deferred(int64_t size, std::function<Bytes()> make, int depth) {
  Blob blob;
  blob.size_ = size;
  blob.make_ = std::make_shared<std::function<Bytes()>>(std::move(make));
  blob.depth_ = depth;
  return blob;
}

const Bytes& Blob::bytes() const {
  if (make_ && *make_) {
    *bytes_ = (*make_)();
    *make_ = nullptr;  // Lets go of what they were made from.
    ensure(std::ssize(*bytes_) == size_, "a deferred constant came out in another size");
  }
  if (whole_ && bytes_->empty()) bytes_->assign(part_.begin(), part_.end());
  if (!seeded_ || !bytes_->empty()) return *bytes_;
  const int64_t width = seeded_->element_bytes();
  bytes_->resize(round_up(size_, 8 * width));
  constexpr std::array kExpanders{expand<uint8_t>, expand<uint16_t>, expand<uint32_t>, expand<uint64_t>};
  kExpanders.at(ceil_log2(width))(*seeded_, *bytes_);
  bytes_->resize(size_);
  return *bytes_;
}

bool Blob::operator==(const Blob& other) const {
  return size_ == other.size_ && seeded_ == other.seeded_ &&
         (seeded_ || std::ranges::equal(view(), other.view()));
}

}  // namespace hexlane
