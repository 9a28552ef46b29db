#include "hw/cosim/block.h"
#include "isa/support/error.h"

namespace hexlane::cosim {

std::unique_ptr<Bench> Bench::open(const Machine&, const RtlOptions&) {
  refuse("this hexlane was built without Verilator");
}

}  // namespace hexlane::cosim
