#pragma once

#include <string>
#include <vector>

#include "isa/machine/rtl_sources.h"
#include "isa/untimed/command.h"
#include "isa/untimed/vector.h"

namespace hexlane {

// What one block was given and what it did, with nothing of the rest of the chip; docs/testbench.md
// explains it.
struct Recording {
  // A command, or the vector instructions of a packet.
  struct Step {
    int64_t packet;     // Of the program.
    int64_t after = 0;  // So many signals, or for a vector context so many steps, have to come first.
    UnitCommand command;
    std::vector<untimed::VectorOperation> operations;
  };

  // Bytes of memory, or a register's value.
  struct Data {
    int64_t step;
    int64_t place;
    Bytes bytes;
  };

  RtlBlock block;
  int64_t instance;
  std::vector<Step> steps;
  std::vector<Data> memory;
  std::vector<Data> updates;
  std::vector<Data> writes;
  std::vector<Data> presets;
  std::vector<Data> results;
};

void write_export_files(const Recording& recording, const Machine& machine, const std::string& folder);

// Refuses, before the run, a folder where they would replace an input.
void claim_export_files(const std::string& folder);

}  // namespace hexlane
