#pragma once

#include <string>

#include "isa/machine/machine.h"

namespace hexlane {

// How graphs are compiled. toolchain.def says what each member means.
struct Toolchain {
  std::string name{kOwnToolchain};

#define HEXLANE_TOOLCHAIN(member, ...) double member = 0;
#include "isa/machine/toolchain.def"
#undef HEXLANE_TOOLCHAIN
};

}  // namespace hexlane
