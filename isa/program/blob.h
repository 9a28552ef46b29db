#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "isa/support/integers.h"

namespace hexlane {

// Elements that follow from a seed: element i is the palette's entry [byte i % 8 of random_word(seed, i /
// 8)].
struct Seeded {
  static constexpr int64_t kEntries = 256;

  uint64_t seed = 0;
  Bytes palette = Bytes(kEntries);  // Its entries are of 1, 2, 4 or 8 bytes.

  bool operator==(const Seeded&) const = default;

  int64_t element_bytes() const { return std::ssize(palette) / kEntries; }
  void set_palette(Bytes entries);  // Refuses any other size.
};

// Constant bytes, a part of a file, or a seed or a recipe in their place. Copies share them, and those two
// are made on first use.
class Blob {
 public:
  Blob() : Blob(Bytes{}) {}
  explicit Blob(Bytes bytes);
  Blob(const Seeded& seeded, int64_t size);
  Blob(std::shared_ptr<const Bytes> whole, std::span<const uint8_t> part);

  // A run without values never calls `make`, so the bytes must not steer a program. `depth` is how many
  // recipes that call may lead through.
  static Blob deferred(int64_t size, std::function<Bytes()> make, int depth = 1);

  int64_t size() const { return size_; }
  int depth() const { return depth_; }
  bool is_deferred() const { return depth_ > 0; }  // Even once it has been made.
  const std::optional<Seeded>& seeded() const { return seeded_; }
  const Bytes& bytes() const;
  std::span<const uint8_t> view() const { return whole_ ? part_ : bytes(); }  // Never copies a part.

  bool operator==(const Blob& other) const;

 private:
  int64_t size_;
  std::optional<Seeded> seeded_;
  std::shared_ptr<Bytes> bytes_;
  std::shared_ptr<const Bytes> whole_;
  std::span<const uint8_t> part_;
  std::shared_ptr<std::function<Bytes()>> make_;
  int depth_ = 0;
};

}  // namespace hexlane
