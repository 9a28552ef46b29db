#include "hw/stress/draft.h"

#include "isa/support/integers.h"

namespace hexlane::stress {

Instruction Actor::signal(uint8_t token) const {
  if (kind == Kind::kDma) return {Op::kDmaSignal, {static_cast<uint8_t>(index), token}};
  return {kind == Kind::kMatrix ? Op::kMxSignal : Op::kSignal, {token}};
}

Instruction Actor::wait(uint8_t token, uint8_t count_register, int32_t count) const {
  if (kind == Kind::kDma) return {Op::kDmaWait, {static_cast<uint8_t>(index), token, count_register}, count};
  return {kind == Kind::kMatrix ? Op::kMxWait : Op::kWait, {token, count_register}, count};
}

void Step::set(uint8_t number, int64_t value) {
  add({Op::kMov, {number}, static_cast<int32_t>(value)});
  if (!fits_int32(value)) add({Op::kMovhi, {number, number}, static_cast<int32_t>(value >> 32)});
}

uint8_t Step::hold(int64_t value) {
  if (value == 0) return 0;
  const uint8_t number = kFirstHeldRegister + held++ % (kScalarRegisters - kFirstHeldRegister);
  set(number, value);
  return number;
}

}  // namespace hexlane::stress
