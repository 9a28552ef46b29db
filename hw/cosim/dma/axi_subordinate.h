#pragma once

#include <deque>
#include <map>

#include "hw/cosim/clocked.h"
#include "hw/cosim/dma/axi_burst.h"

namespace hexlane::cosim {

// DRAM as a block's `axi_*` ports see it. It checks the protocol, and answers in order, whatever the IDs.
//
// An answer that the model has back in cycle c crosses the port in the cycle before, and so is in the block's
// registers in c.
class AxiSubordinate {
 public:
  struct Owner {
    AxiFail fail;
    // Sends an access through the model's interconnect now, and gives the cycle in which its answer is back.
    std::function<Cycle(Interval range, bool writes)> access;
    // Checks a byte that is written, and gives the number of its Writer.
    std::function<int64_t(int64_t address, uint8_t value)> land;
  };

  AxiSubordinate(Rig& rig, Block& block, Owner owner);

  void drive(Cycle cycle);
  void observe();

  // Whether a Writer before this one has bytes in a burst whose response has not been taken.
  bool owes_response(int64_t before_writer) const;

  // Whether any transaction has begun and not ended.
  bool is_busy() const { return !read_beats_.empty() || !writes_.empty() || !write_beats_.empty(); }

 private:
  struct ReadBeat {
    Cycle back_at;
    uint64_t id;
    Bytes data;
    bool is_last;
    bool is_read_only = true;
  };

  struct WriteBeat {
    Bytes data;
    Bytes strobes;
    bool is_last;
  };

  struct Write {
    AxiBurst burst;
    int64_t beats_done = 0;
    Interval unsent;  // Bytes of its latest beats, which go to DRAM together.
    Cycle back_at = 0;
    int64_t first_writer = INT64_MAX;
  };

  void drive_read_data(Cycle cycle);
  void drive_response(Cycle cycle);
  AxiBurst checked(const AxiBurst& burst, std::string_view direction) const;
  void begin_read(const AxiBurst& burst);
  bool load(Interval range, ReadBeat& beat) const;
  void store(Write& write, const WriteBeat& beat);
  bool ends_access(const AxiBurst& burst, int64_t beat) const;

  Rig& rig_;
  Owner owner_;
  int64_t bus_bytes_;
  std::map<int64_t, const DramRegion*> regions_;  // By their ends.
  AxiAddressChannel read_address_, write_address_;
  AxiChannel write_channel_;
  Wire write_data_, write_strobes_, write_last_;
  Wire read_valid_, read_ready_, read_id_, read_data_, read_last_, read_only_;
  Wire response_valid_, response_ready_, response_id_;

  std::deque<ReadBeat> read_beats_;
  std::deque<WriteBeat> write_beats_;  // Those that have come before their address.
  std::deque<Write> writes_;
  size_t whole_writes_ = 0;  // The first of those have all their beats.
  bool offers_read_ = false;
  bool offers_response_ = false;
};

}  // namespace hexlane::cosim
