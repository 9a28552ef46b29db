#pragma once

#include "hw/cosim/tcm_ports.h"
#include "hw/cosim/vector/vector_checker.h"

namespace hexlane::cosim {

// A vector context as RTL, between its thread and TCM. docs/rtl-vector.md has the protocol.
class RtlVector final : public model::VectorSubstitute, public Clocked {
 public:
  RtlVector(Rig& rig, Banks& banks, int64_t core, int64_t thread);

  // Refuses one that the built-in RTL cannot be.
  static void check_machine(const Machine& machine);

 private:
  void preset(std::span<const uint8_t> registers) override;
  std::optional<Stall> issue(const Offer& offer, Cycle cycle) override;
  bool is_accessing() const override { return is_accessing_; }
  uint32_t awaited_scalars() const override { return checker_.awaited_scalars(); }

  void take_turn(Cycle cycle) override;
  void sample(Cycle cycle) override;
  void tick() override;
  bool is_active() const override { return !is_asleep_; }

  void drive_packet(const Offer& offer);
  void note_write(const LineRequest& request);
  void sample_results();
  void watch();
  [[noreturn]] void fail(const Writer* packet, const std::string& what) const;

  Rig& rig_;
  Banks& banks_;
  std::string label_;
  int64_t bytes_;
  PortRange ports_;
  std::unique_ptr<Block> block_;
  Wire packet_valid_, packet_ready_, packet_op_, packet_fields_, packet_s_, packet_n_;
  Wire stall_, accessing_, idle_;
  Wire retire_valid_, retire_packet_, retire_register_, retire_data_;
  Wire extract_valid_, extract_data_;
  TcmPorts tcm_;
  VectorChecker checker_;

  Cycle turn_at_ = -1;
  Cycle progress_at_ = 0;
  bool holds_packet_ = false;
  std::optional<Stall> verdict_;  // On the held packet, in the latest turn.
  bool is_accessing_ = false;
  bool is_asleep_ = false;                            // An idle block gets no clock until the next packet.
  std::vector<std::pair<int64_t, uint8_t>> written_;  // In this cycle.
};

}  // namespace hexlane::cosim
