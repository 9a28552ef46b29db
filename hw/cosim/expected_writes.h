#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "isa/support/integers.h"

namespace hexlane::cosim {

// An instruction whose writes are awaited.
struct Writer {
  int64_t number;  // Rises in program order.
  int64_t packet;
  int layer;
  std::function<std::string(int64_t address)> lane_of;  // Such as "row 3, column 5".
};

// What the semantics have written and the RTL has not yet. It may write in any order and in any pieces, so
// long as each byte's values come in their order. It may leave out one that the same instruction replaces.
class ExpectedWrites {
 public:
  struct Difference {
    std::shared_ptr<const Writer> writer;  // Null for a stray write.
    std::string what;
  };

  void expect(const std::shared_ptr<const Writer>& writer, int64_t address, std::span<const uint8_t> bytes);
  std::optional<Difference> land(int64_t address, uint8_t value);

  // The earliest that still has some to come; null if none has.
  std::shared_ptr<const Writer> oldest() const;

  // Describes the first byte that the oldest writer still owes.
  std::string describe_oldest() const;

  // How many pieces are awaited. Each lies in an aligned block of 64 bytes.
  int64_t backlog() const { return pieces_; }
  int64_t bytes_landed() const { return bytes_landed_; }
  int64_t latest_writer() const { return latest_writer_; }  // The number of whoever's byte landed last.

 private:
  static constexpr int64_t kBlockBytes = 64;

  // Within one aligned block.
  struct Piece {
    std::shared_ptr<const Writer> writer;
    uint64_t awaited;
    std::array<uint8_t, kBlockBytes> bytes;
  };

  struct Debt {
    std::shared_ptr<const Writer> writer;
    int64_t bytes = 0;
  };

  std::unordered_map<int64_t, std::list<Piece>> blocks_;
  std::map<int64_t, Debt> debts_;  // By the writer's number.
  int64_t pieces_ = 0;
  int64_t bytes_landed_ = 0;
  int64_t latest_writer_ = 0;
};

}  // namespace hexlane::cosim
