#include "isa/machine/toolchain.h"

#include <algorithm>

namespace hexlane {

HeldToolchain::HeldToolchain() : held_(std::make_unique<Toolchain>()) {}
HeldToolchain::HeldToolchain(const HeldToolchain& other) : held_(std::make_unique<Toolchain>(*other)) {}
HeldToolchain::~HeldToolchain() = default;

HeldToolchain& HeldToolchain::operator=(const HeldToolchain& other) {
  if (this != &other) *held_ = *other;
  return *this;
}

const std::string& HeldToolchain::name() const { return held_->name; }

std::map<std::string, double> HeldToolchain::nonzero_numbers() const {
  std::map<std::string, double> numbers{
#define HEXLANE_TOOLCHAIN(member, ...) {#member, held_->member},
#include "isa/machine/toolchain.def"
#undef HEXLANE_TOOLCHAIN
  };
  std::erase_if(numbers, [](const auto& number) { return number.second == 0; });
  return numbers;
}

std::span<const Preset> toolchain_profiles() {
  static constexpr Preset kProfiles[] = {
#include "toolchains.inc"
  };
  return kProfiles;
}

bool is_built_in_toolchain(std::string_view name) {
  return std::ranges::count(toolchain_profiles(), name, &Preset::name) > 0;
}

}  // namespace hexlane
