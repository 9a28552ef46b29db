#include "compiler_bridge/import/dependency_order.h"

#include <set>

#include "isa/support/error.h"

namespace hexlane {

std::vector<size_t> dependency_order(const std::vector<std::vector<size_t>>& sources,
                                     const DescribeNode& describe) {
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
  for (size_t at = 0; at < sources.size(); ++at) {
    if (awaited[at] == 0) continue;
    if (describe) refuse("{} depends on a cycle of nodes", describe(at));
    order.push_back(at);
  }
  return order;
}

}  // namespace hexlane
