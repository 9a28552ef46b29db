#include <algorithm>

#include "isa/support/host.h"
#include "isa/support/text.h"
#include "sim/built_in/version.h"
#include "sim/nnapi/handles.h"

namespace hexlane::nnapi {
namespace {

ANeuralNetworksDevice the_device;

std::vector<std::string> list_in(const char* variable, char separator) {
  std::vector<std::string> items;
  for (const std::string_view item : split(environment(variable), separator)) {
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

template <typename Value, typename Given>
int answer(const char* call, const ANeuralNetworksDevice* device, Value* place, Given value) {
  return guarded(call, [&] {
    need_pointers(device, place);
    *place = value;
  });
}

}  // namespace

Settings Settings::from_environment() {
  const std::string config(environment("HEXLANE_CONFIG"));
  Settings settings{
      .machine = at_place(
          "HEXLANE_CONFIG and HEXLANE_SET",
          [&] { return load_machine(config.empty() ? "base" : config, list_in("HEXLANE_SET", ' ')); }),
      .out = std::string(environment("HEXLANE_OUT"))};
  for (const std::string& package : list_in("HEXLANE_OP_PACKAGES", ':')) settings.packages.load(package);
  return settings;
}

void check_devices(const ANeuralNetworksDevice* const* devices, uint32_t count) {
  need_pointers(devices);
  for (const ANeuralNetworksDevice* device : std::span(devices, count)) need_pointers(device);
  if (count != 1 || devices[0] != &the_device) refuse("the devices must be hexlane's one, once");
}

}  // namespace hexlane::nnapi

using namespace hexlane;
using namespace hexlane::nnapi;

int64_t ANeuralNetworks_getRuntimeFeatureLevel() { return ANEURALNETWORKS_FEATURE_LEVEL_5; }
uint64_t ANeuralNetworks_getDefaultLoopTimeout() { return 2'000'000'000; }
uint64_t ANeuralNetworks_getMaximumLoopTimeout() { return 15'000'000'000; }

int ANeuralNetworks_getDeviceCount(uint32_t* count) { return answer(__func__, &the_device, count, 1); }

int ANeuralNetworks_getDevice(uint32_t index, ANeuralNetworksDevice** device) {
  return guarded(__func__, [&] {
    need_pointers(device);
    if (index != 0) refuse("there is no device {}", index);
    *device = &the_device;
  });
}

int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name) {
  return answer(__func__, device, name, "hexlane");
}

int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type) {
  return answer(__func__, device, type, ANEURALNETWORKS_DEVICE_ACCELERATOR);
}

int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* device, const char** version) {
  return answer(__func__, device, version,
                sim::version().data());  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal.
}

int ANeuralNetworksDevice_getFeatureLevel(const ANeuralNetworksDevice* device, int64_t* level) {
  return answer(__func__, device, level, ANEURALNETWORKS_FEATURE_LEVEL_5);
}

int ANeuralNetworksDevice_getExtensionSupport(const ANeuralNetworksDevice* device, const char* extension,
                                              bool* is_supported) {
  return guarded(__func__, [&] {
    need_pointers(device, extension, is_supported);
    *is_supported =
        std::ranges::any_of(Settings::from_environment().packages.operators, [&](const OwnOperator& op) {
          return op.nnapi_code && std::ranges::count(op.domains, extension) > 0;
        });
  });
}

int ANeuralNetworksDevice_wait(const ANeuralNetworksDevice* device) {
  return guarded(__func__, [&] { need_pointers(device); });
}
