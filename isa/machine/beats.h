#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <vector>

#include "isa/machine/machine.h"
#include "isa/support/integers.h"
#include "isa/support/region.h"

namespace hexlane {

// A unit's need of TCM. Each beat is the set of banks that it wants in one cycle.
struct Beats {
  std::vector<uint64_t> beats;
  size_t next_beat = 0;
  int64_t lost_cycles = 0;
  std::map<std::pair<size_t, int>, int64_t> lines;  // By beat and bank; only kept beside RTL.
};

// Lays accesses out as beats, in order. A beat ends when it is full or needs two lines of one bank.
class BeatPlanner {
 public:
  BeatPlanner(const Machine& machine, bool keeps_lines)
      : keeps_lines_(keeps_lines),
        layout_{std::countr_zero<uint64_t>(machine.tcm.bank_bytes),
                std::countr_zero<uint64_t>(machine.tcm.banks), machine.tcm.banks - 1} {}

  void begin(Beats& request) {
    request.beats.clear();
    if (keeps_lines_) request.lines.clear();
    request.next_beat = 0;
    request.lost_cycles = 0;
    request_ = &request;
    open_ = {};
  }

  // Each line takes one of `ports`.
  [[gnu::always_inline]] void add_lines(const Region& rows, int64_t ports = INT64_MAX) {
    Beat beat = open_;
    const Layout layout = layout_;
    const int64_t bytes = rows.bytes;
    const int64_t stride = rows.stride;
    for (int64_t left = rows.count, address = rows.address; left > 0; --left, address += stride) {
      const int64_t last = (address + bytes - 1) >> layout.line_shift;
      for (int64_t line = address >> layout.line_shift; line <= last; ++line)
        add(beat, line, layout.bank_of(line), 1, beat.load == 0 || beat.load == ports);
    }
    keep(beat);
  }

  // A beat carries at most `width` bytes, and each piece of them that lies in one line takes one of `ports`.
  // It cannot go back within a line, where it might write a byte twice.
  void add_bytes(const Region& rows, int64_t width, int64_t ports) {
    Beat beat = open_;
    const Layout layout = layout_;
    for (int64_t row = 0; row < rows.count; ++row) {
      int64_t address = rows.address + row * rows.stride;
      for (const int64_t end = address + rows.bytes; address < end;) {
        const int64_t line = address >> layout.line_shift;
        const int64_t piece = std::min({end, (line + 1) << layout.line_shift, address + width}) - address;
        const int64_t bank = layout.bank_of(line);
        const bool goes_back = beat.has(bank) && line_in_bank_[bank] == line && address < end_in_bank_[bank];
        add(beat, line, bank, piece,
            beat.load == 0 || beat.pieces == ports || goes_back || piece > width - beat.load);
        ++beat.pieces;
        end_in_bank_[bank] = address += piece;
      }
    }
    keep(beat);
  }

  // Reads of one line share an access, and so do writes, but a read and a write cannot.
  void stop_sharing_lines() {
    for_each_bit(open_.banks, [&](int bank) { line_in_bank_[bank] = -1; });
  }

 private:
  // The loops above work on copies of these two, which the compiler can keep in registers.
  struct Layout {
    int line_shift;
    int bank_shift;
    int64_t bank_mask;

    // Each pass over the banks starts one further on, so that power-of-two strides spread out.
    int64_t bank_of(int64_t line) const { return (line + (line >> bank_shift)) & bank_mask; }
  };

  struct Beat {
    uint64_t banks = 0;
    int64_t load = 0;
    int64_t pieces = 0;

    bool has(int64_t bank) const { return ((banks >> bank) & 1) != 0; }
  };

  [[gnu::always_inline]] void add(Beat& beat, int64_t line, int64_t bank, int64_t cost, bool is_full) {
    if (is_full || (beat.has(bank) && line_in_bank_[bank] != line)) {
      request_->lost_cycles += is_full ? 0 : 1;
      if (beat.load > 0) request_->beats.back() = beat.banks;
      request_->beats.push_back(0);
      beat = {};
    }
    beat.banks |= uint64_t{1} << bank;
    beat.load += cost;
    line_in_bank_[bank] = line;
    if (keeps_lines_) [[unlikely]]
      note_line(line, bank);
  }

  [[gnu::noinline]] void note_line(int64_t line, int64_t bank) {
    request_->lines[{request_->beats.size() - 1, bank}] = line;
  }

  void keep(const Beat& beat) {
    open_ = beat;
    if (beat.load > 0) request_->beats.back() = beat.banks;
  }

  bool keeps_lines_;
  Layout layout_;
  Beats* request_ = nullptr;
  Beat open_;
  std::array<int64_t, 64> line_in_bank_{};
  std::array<int64_t, 64> end_in_bank_{};
};

}  // namespace hexlane
