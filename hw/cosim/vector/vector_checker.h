#pragma once

#include "hw/cosim/expected_writes.h"
#include "hw/model/run.h"
#include "hw/model/vector_context.h"
#include "hw/model/vector_substitute.h"

namespace hexlane::cosim {

inline constexpr int kPacketNumberBits = 16;

// Works out what each packet must give, with the model's semantics on registers of its own and the run's
// memory, and holds the RTL's results and writes against that.
class VectorChecker {
 public:
  // Called with the packet at fault, or null, and what is wrong. It does not return.
  using Fail = std::function<void(const Writer*, const std::string&)>;

  VectorChecker(model::Run& run, int64_t core, Fail fail);

  void preset(std::span<const uint8_t> registers) { std::ranges::copy(registers, file_.begin()); }

  // The packet may write from now on, but retire only once it has been taken.
  void offer(const model::VectorSubstitute::Offer& offer);
  void take();
  const Writer* last_offer() const { return offered_.number < 0 ? nullptr : &offered_; }

  // A predicate comes as a bit for each byte.
  void retire(int64_t packet_number, int slot, std::span<const uint8_t> data);
  void return_extract(int32_t value);
  void land(int64_t address, uint8_t value);

  // The RTL says that the packets that it has taken have made all their accesses.
  void end_accesses();

  uint32_t awaited_scalars() const;

  // Names the oldest result or write that a taken packet owes, if any does.
  void fail_if_owed(std::string_view symptom) const;

 private:
  static constexpr size_t kPacketsRemembered = 64;

  struct Result {
    Writer packet;
    Op op;
    int slot;
    Bytes value;
  };

  struct Extract {
    Writer packet;
    int destination;
    int64_t lane;
    int32_t value;
  };

  // A byte that several lanes of a scatter write. The RTL may write the lower lanes' values or leave them
  // out, so it is also held to what it leaves there.
  struct Contest {
    Bytes replaced;
    std::shared_ptr<const Writer> last_writer;
    uint8_t expected = 0;
    uint8_t landed = 0;
  };

  // A run of bytes that a store writes.
  struct Piece {
    int64_t address;
    int64_t first_byte;  // In the stored vector.
    int64_t bytes;
  };

  std::vector<Piece> pieces_of(const model::VectorStep& store, Interval range) const;
  void expect_store(const model::VectorStep& store, Interval range, const std::function<void()>& execute);
  void expect_scattered(const std::shared_ptr<const Writer>& writer, std::span<const Piece> lanes,
                        const uint8_t* values);
  void compare(const Result& result, std::span<const uint8_t> data) const;

  model::Run& run_;
  uint8_t* tcm_;
  int64_t bytes_;
  Fail fail_;
  Writer offered_{-1, 0, kNoLayer};
  int64_t taken_ = 0;
  std::deque<Writer> recent_;  // The latest first, to name the packet of a spurious result.
  std::deque<Result> results_;
  std::deque<Extract> extracts_;
  ExpectedWrites writes_;
  std::map<int64_t, Contest> contests_;  // By address.
  alignas(64) model::VectorFile file_{};
};

}  // namespace hexlane::cosim
