#pragma once

#include <tlm>

#include "hw/statistics.h"

namespace hexlane::model {

// An ignorable extension of the generic payload: what a memory can tell beyond when it answers.
struct Remarks final : tlm::tlm_extension<Remarks> {
  Counts counts{};
  Cycle queued = 0;                // The access's longest wait behind others, if that was a real queue,
  Stall held_by = Stall::kMemory;  // and where that was.
  bool answers_later = false;      // To a DMA engine, through Interconnect::carry_back.

  void note_wait(Cycle cycles, Stall cause) {
    if (cycles <= queued) return;
    queued = cycles;
    held_by = cause;
  }

  tlm::tlm_extension_base* clone() const override { return new Remarks(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    *this = static_cast<const Remarks&>(other);
  }
};

}  // namespace hexlane::model
