#pragma once

#include <map>
#include <string>

#include "hw/observer.h"
#include "isa/program/program.h"
#include "isa/support/interval_map.h"

namespace hexlane::sim {

// Remembers who wrote every byte last and, where that was DMA, who made the bytes that it copied.
class LastWriters final : public Observer {
 public:
  explicit LastWriters(const Program& program) : program_(program) {}

  void wrote(const Event& event, Interval range, std::optional<int64_t> copied_from,
             const MachineState& state) override;

  // Indented lines about one byte of DRAM.
  std::string explain(int64_t address) const;

 private:
  struct Write {
    int agent = -1;
    int layer = kNoLayer;
    int64_t packet = 0;
    Cycle cycle = 0;
  };

  struct History {
    Write last;
    Write maker;  // Of the value, if `last` only copied it; none if nothing wrote it before the copies.
    std::optional<int64_t> distance;  // From here to where the first copy took it from.
  };

  std::string describe(const Write& write) const;

  const Program& program_;
  std::vector<std::string> agents_;
  std::map<int64_t, IntervalMap<History>> spaces_;
};

}  // namespace hexlane::sim
