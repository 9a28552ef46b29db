#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace hexlane {

using DescribeNode = std::function<std::string(size_t)>;

// An order in which each node comes after its `sources`: the given order where that can run. It refuses a
// cycle if it can `describe` a node, and otherwise puts the nodes that depend on one last.
std::vector<size_t> dependency_order(const std::vector<std::vector<size_t>>& sources,
                                     const DescribeNode& describe = nullptr);

// For each node, those among whose `outputs` is a tensor that it `reads`.
template <typename Node, typename Reads = decltype(&Node::inputs)>
std::vector<std::vector<size_t>> sources_of(const std::vector<Node>& nodes, Reads reads = &Node::inputs) {
  std::map<typename decltype(Node::outputs)::value_type, size_t> writers;
  for (size_t at = 0; at < nodes.size(); ++at) {
    for (const auto& output : nodes[at].outputs) writers.emplace(output, at);
  }
  std::vector<std::vector<size_t>> sources(nodes.size());
  for (size_t at = 0; at < nodes.size(); ++at) {
    for (const auto& input : std::invoke(reads, nodes[at])) {
      if (const auto writer = writers.find(input); writer != writers.end())
        sources[at].push_back(writer->second);
    }
  }
  return sources;
}

}  // namespace hexlane
