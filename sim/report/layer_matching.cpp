#include "sim/report/layer_matching.h"

#include <numeric>

namespace hexlane::sim {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  size_t first_of(size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void unite(size_t one, size_t other) {
    const size_t a = first_of(one);
    const size_t b = first_of(other);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<size_t> parents_;
};

}  // namespace

std::vector<MatchedLayers> match_layers(const SavedReport& a, const SavedReport& b) {
  const size_t count = a.layers.size() + b.layers.size();
  const auto side_of = [&](size_t at) -> size_t { return at < a.layers.size() ? 0 : 1; };
  const auto layer_at = [&](size_t at) -> const SavedLayer& {
    return side_of(at) == 0 ? a.layers[at] : b.layers[at - a.layers.size()];
  };
  std::map<std::pair<std::string, std::vector<std::string>>, std::array<std::vector<size_t>, 2>> alike;
  for (size_t at = 0; at < count; ++at)
    alike[{layer_at(at).name, layer_at(at).nodes}][side_of(at)].push_back(at);

  DisjointSets sets(count);
  std::map<std::string, size_t> first_with;
  for (const auto& [identity, sides] : alike) {
    if (sides[0].size() == sides[1].size()) {
      for (size_t at = 0; at < sides[0].size(); ++at) sets.unite(sides[0][at], sides[1][at]);
      continue;
    }
    const auto link = [&](const std::string& name, size_t at) {
      sets.unite(first_with.try_emplace(name, at).first->second, at);
    };
    for (const std::vector<size_t>& side : sides) {
      for (const size_t at : side) {
        link(identity.first, at);
        for (const std::string& node : identity.second) link(node, at);
      }
    }
  }

  std::vector<MatchedLayers> matches(count);
  for (size_t at = 0; at < count; ++at) matches[sets.first_of(at)][side_of(at)].push_back(&layer_at(at));
  std::erase(matches, MatchedLayers{});
  return matches;
}

}  // namespace hexlane::sim
