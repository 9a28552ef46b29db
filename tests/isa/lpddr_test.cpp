// Each timing of LPDDR, against figures worked out by hand. A cycle is a quarter of a nanosecond here, and a
// burst takes four.

#include <gtest/gtest.h>

#include "isa/machine/lpddr_channel.h"

namespace hexlane {
namespace {

using Burst = LpddrChannel::Burst;

// In cycles, where the types differ.
struct LpddrFigures {
  const char* type;
  int64_t rrd, ccd_l, write_to_close, read_to_write, write_to_read, write_to_read_in_group;
};

class Lpddr : public testing::TestWithParam<LpddrFigures> {
 protected:
  static Burst read(int64_t bank, int64_t row = 0) { return {bank, row, false}; }
  static Burst write(int64_t bank) { return {bank, 0, true}; }

  static double end_of(LpddrChannel& channel, const Burst& burst, int64_t cycle) {
    return static_cast<double>(channel.serve(burst, cycle * kTicksPerCycle).end) / kTicksPerCycle;
  }

  double serve(const Burst& burst, int64_t cycle) { return end_of(channel_, burst, cycle); }

  // Banks 0 and 4 are in one group.
  void open_rows() {
    for (const int64_t bank : {0, 1, 4}) serve(read(bank), 0);
  }

  // One cycle early it has to wait for that cycle, and from then on it waits for nothing.
  void expect_on_time_at(int64_t cycle, const Burst& burst, int64_t takes) const {
    for (const int64_t offset : {-1, 0, 1}) {
      LpddrChannel trial = channel_;
      EXPECT_EQ(end_of(trial, burst, cycle + offset), cycle + std::max<int64_t>(0, offset) + takes) << offset;
    }
  }

  void begin_again(const DramType& type, Refresh refresh) {
    channel_ = LpddrChannel(type, machine_, refresh);
  }
  const DramType& type() const { return type_of(machine_); }

  static constexpr int64_t kHit = 4;
  static constexpr int64_t kClosed = 72 + kHit;       // tRCD
  static constexpr int64_t kConflict = 72 + kClosed;  // tRP

 private:
  Machine machine_ = load_machine("base", {std::string("dram.type=") + GetParam().type, "clock_mhz=4000",
                                           "dram.gb_per_s=64", "dram.channels=1"});
  LpddrChannel channel_{type(), machine_, Refresh::kLeftOut};
};

TEST_P(Lpddr, ARowTakesRcdToOpenAndRpToClose) {
  EXPECT_EQ(serve(read(0), 0), kClosed);
  EXPECT_EQ(serve(read(0), 1000), 1000 + kHit);
  EXPECT_EQ(serve(read(0, 1), 2000), 2000 + kConflict);
}

TEST_P(Lpddr, ARowStaysOpenForRasSoOpeningsInABankAreRcApart) {
  serve(read(0), 0);
  expect_on_time_at(168, read(0, 1), kConflict);
}

TEST_P(Lpddr, ARowClosesRtpAfterARead) {
  open_rows();
  serve(read(0), 1000);
  expect_on_time_at(1030, read(0, 1), kConflict);
}

TEST_P(Lpddr, ARowClosesWrAfterAWritesData) {
  open_rows();
  serve(write(0), 1000);
  expect_on_time_at(1004 + GetParam().write_to_close, read(0, 1), kConflict);
}

TEST_P(Lpddr, OpeningsAreRrdApart) {
  serve(read(0), 0);
  expect_on_time_at(GetParam().rrd, read(1), kClosed);
}

TEST_P(Lpddr, AFifthOpeningWaitsForFaw) {
  const auto open_four = [&] {
    for (const int64_t bank : {0, 1, 2, 3}) serve(read(bank), 0);
  };
  open_four();
  expect_on_time_at(4 * GetParam().rrd, read(4), kClosed);
  // In each real type it is just four times tRRD, so only a longer one shows by itself.
  DramType longer = type();
  longer.faw = 100;
  begin_again(longer, Refresh::kLeftOut);
  open_four();
  expect_on_time_at(400, read(4), kClosed);
}

TEST_P(Lpddr, BurstsAreCcdApart) {
  open_rows();
  serve(read(0), 1000);
  expect_on_time_at(1004, read(1), kHit);
  expect_on_time_at(1000 + GetParam().ccd_l, read(4), kHit);
}

TEST_P(Lpddr, TheBusTurnsRoundForAWrite) {
  open_rows();
  serve(read(0), 1000);
  expect_on_time_at(1004 + GetParam().read_to_write, write(1), kHit);
}

TEST_P(Lpddr, AReadWaitsWtrAfterAWritesData) {
  open_rows();
  serve(write(0), 1000);
  expect_on_time_at(1004 + GetParam().write_to_read, read(1), kHit);
  expect_on_time_at(1004 + GetParam().write_to_read_in_group, read(4), kHit);
}

TEST_P(Lpddr, OnlyTheFirstOfThirtyTwoWritesTurnsTheBus) {
  open_rows();
  serve(write(0), 1000);
  int64_t now = 2000;
  for (int writes = 1; writes < 32; ++writes, now += 1000) {
    serve(read(1), now);
    expect_on_time_at(now + 4, write(0), kHit);
    serve(write(0), now);
    expect_on_time_at(now + 8, read(1), kHit);
  }
  serve(read(1), now);
  expect_on_time_at(now + 4 + GetParam().read_to_write, write(0), kHit);
}

TEST_P(Lpddr, RefreshClosesEveryBankForRfcInEachRefi) {
  constexpr int64_t kRefi = 15'624;
  constexpr int64_t kAsleep = 84 + 1520;  // tRPab + tRFCab
  begin_again(type(), Refresh::kIncluded);
  expect_on_time_at(kAsleep, read(0), kClosed);
  serve(read(0), kAsleep);
  expect_on_time_at(kRefi + kAsleep, read(0), kClosed);
  expect_on_time_at(1000 * kRefi + kAsleep, read(0), kClosed);
  EXPECT_EQ(serve(read(0), kRefi), kRefi + kAsleep + kClosed);
  // A read in the last cycle before one goes ahead, and puts it off by tRTP, but not the one after.
  EXPECT_EQ(serve(read(0), 2 * kRefi - 1), 2 * kRefi - 1 + kHit);
  expect_on_time_at(2 * kRefi - 1 + 30 + kAsleep, read(1), kClosed);
  expect_on_time_at(3 * kRefi + kAsleep, read(1), kClosed);
}

INSTANTIATE_TEST_SUITE_P(Types, Lpddr,
                         testing::Values(LpddrFigures{"lpddr4x", 40, 4, 34 + 72, 75 - 34, 34 + 40, 34 + 40},
                                         LpddrFigures{"lpddr5", 20, 8, 45 + 136, 95 - 45, 45 + 25, 45 + 48},
                                         LpddrFigures{"lpddr5x", 15, 8, 45 + 136, 94 - 45, 45 + 25, 45 + 48}),
                         [](const auto& figures) { return figures.param.type; });

}  // namespace
}  // namespace hexlane
