#include "compiler_bridge/import/dependency_order.h"

#include <algorithm>
#include <set>

#include "isa/support/error.h"

namespace hexlane {

std::vector<size_t> dependency_order(const std::vector<std::vector<size_t>>& sources,
                                     const std::function<std::string(size_t)>& describe) {
  std::vector<std::vector<size_t>> readers(sources.size());
  std::vector<size_t> awaited(sources.size());
  std::set<size_t> ready;
  for (size_t at = 0; at < sources.size(); ++at) {
    for (const size_t source : sources[at]) readers[source].push_back(at);
    awaited[at] = sources[at].size();
    if (awaited[at] == 0) ready.insert(at);
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const size_t reader : readers[order.back()]) {
      if (--awaited[reader] == 0) ready.insert(reader);
    }
  }
  const auto stuck = std::ranges::find_if(awaited, [](size_t count) { return count > 0; });
  if (stuck != awaited.end()) refuse("{} depends on a cycle of nodes", describe(stuck - awaited.begin()));
  return order;
}

}  // namespace hexlane
