#pragma once

#include <deque>
#include <map>

#include "hw/cosim/clocked.h"
#include "hw/cosim/geometry.h"
#include "hw/model/tcm.h"

namespace hexlane::cosim {

struct LineRequest {
  int64_t port;
  int64_t line;
  bool writes = false;
  const uint8_t* data = nullptr;  // These two are for a write: a line, and a bit for each of its bytes.
  const uint8_t* enables = nullptr;
  bool is_granted = false;  // The answer.

  bool enables_byte(int64_t at) const { return ((enables[at >> 3] >> (at & 7)) & 1) != 0; }
};

class RtlTcm;

// A core's TCM in a co-simulation, for models and RTL alike. It holds the actual bytes, and either arbitrates
// by the model's rule or leaves both jobs to the RTL, whose every answer it then checks.
class Banks final : public model::Tcm {
 public:
  Banks(const sc_core::sc_module_name& name, Rig& rig, int64_t core);
  ~Banks() override;

  void attach(Clocked& unit, int64_t first_port) { units_.emplace(first_port, &unit); }

  // Gives the attached units up to this port their turns in this cycle, unless they have had them.
  void give_turns(Cycle cycle, int64_t last_port = INT64_MAX);

  // For one requester, in the order of its ports.
  void arbitrate(std::span<LineRequest> requests);

  // The line that a port was granted `tcm.latency` ago, if it read one.
  const uint8_t* arriving(int64_t port) const;

  // What a model has written in the checker's memory reaches TCM at the end of this cycle.
  void copy_from_model(Interval range);

  // The end of a cycle, for the attached units too.
  void sample(Cycle cycle);
  void tick();
  bool is_active() const;

 private:
  struct Read {
    Cycle arrives_at;
    Bytes data;
  };

  void serve(model::BankRequest& request) override;
  void carry_out(const LineRequest& request);
  uint8_t* actual_line(int64_t line) const { return rig_.actual.tcm(core_) + line * line_bytes_; }

  Rig& rig_;
  const Machine& machine_;
  int64_t core_;
  int64_t line_bytes_;
  PortMap ports_;
  std::unique_ptr<RtlTcm> rtl_;
  std::multimap<int64_t, Clocked*> units_;

  Cycle cycle_ = -1;
  std::multimap<int64_t, Clocked*>::iterator next_unit_;
  uint64_t taken_banks_ = 0;
  std::vector<bool> is_used_;                          // By port.
  std::vector<std::deque<Read>> reads_;                // By port.
  std::vector<std::pair<int64_t, Bytes>> from_model_;  // Addresses and bytes, each within a line.
};

}  // namespace hexlane::cosim
