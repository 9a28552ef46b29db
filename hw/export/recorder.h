#pragma once

#include "hw/export/stand_in.h"
#include "hw/observer.h"
#include "isa/program/program.h"
#include "isa/untimed/core.h"

namespace hexlane {

// Records one block of a run. It repeats the block's work on an untimed core whose memory starts empty,
// which shows just what the block reads and writes, and checks that core against the model.
class Recorder : public Observer {
 public:
  // Instances are numbered through the cores.
  Recorder(const Program& program, const Machine& machine, RtlBlock block, int64_t instance);

  // After the run. Refuses if the block had nothing to do.
  const Recording& recording() const;

  void before_packet(const Event& event, const MachineState& state) override;
  void after_packet(const Event& event, const MachineState& state) override;
  void took_command(const Event& event, const UnitCommand& command, const MachineState& state) override;
  void wrote(const Event& event, Interval range, std::optional<int64_t>, const MachineState&) override;

 private:
  bool is_block(const Event& event) const;
  void record(Recording::Step step, const MachineState& state);
  void preset_registers(const Instruction& instruction, const MachineState& state);
  void compare_writes(const MachineState& state);
  std::span<const uint8_t> model_register(int number, const MachineState& state) const;
  void add_register(std::vector<Recording::Data>& lines, int64_t step, int number);

  const Program& program_;
  int64_t core_ = 0;
  int64_t index_ = 0;  // Within the core.
  std::string name_;
  Recording recording_;
  StandIn stand_in_{recording_};
  untimed::Core twin_;
  int64_t bytes_recorded_ = 0;
  bool agrees_ = true;

  bool records_stores_ = true;  // A thread's scalar stores are not its context's.
  bool records_packet_ = false;
  uint64_t known_registers_ = 0;
};

}  // namespace hexlane
