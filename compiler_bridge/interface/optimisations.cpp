#include "compiler_bridge/interface/optimisations.h"

#include <algorithm>

#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane {

Optimisations Optimisations::without(const std::vector<std::string>& names) {
  Optimisations none;
  none.off_.set();
  const std::vector<std::string> known = none.names_of_those_off();
  Optimisations chosen;
  for (const std::string& name : names) {
    if (name == "all") {
      chosen = none;
    } else if (const auto found = std::ranges::find(known, name); found != known.end()) {
      chosen.off_.set(found - known.begin());
    } else {
      refuse("--without: there is no optimisation '{}'; there are {}, and all", name, join(known, ", "));
    }
  }
  return chosen;
}

std::vector<std::string> Optimisations::names_of_those_off() const {
  std::vector<std::string> names;
  for (size_t at = 0; at < off_.size(); ++at) {
    if (off_[at]) names.emplace_back(kOptimisations[at].name);
  }
  return names;
}

}  // namespace hexlane
