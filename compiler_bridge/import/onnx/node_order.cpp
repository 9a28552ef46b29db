#include "compiler_bridge/import/onnx/node_order.h"

#include <algorithm>

#include "compiler_bridge/import/dependency_order.h"
#include "isa/support/error.h"

namespace hexlane::onnx_import {
namespace {

std::set<std::string> names_read(const SourceNode& node) {
  std::set<std::string> names(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    const auto* branch = std::get_if<std::shared_ptr<const Body>>(&attribute.value);
    if (branch == nullptr) continue;
    std::set<std::string> inside = onnx_import::names_read(**branch);
    for (const Declaration& input : (*branch)->inputs) inside.erase(input.name);
    for (const Literal& initializer : (*branch)->initializers) inside.erase(initializer.name);
    for (const SourceNode& inner : (*branch)->nodes) {
      for (const std::string& output : inner.outputs) inside.erase(output);
    }
    names.merge(inside);
  }
  names.erase("");
  return names;
}

std::map<std::string, size_t> find_writers(const Body& body) {
  std::map<std::string, size_t> writers;
  for (size_t at = 0; at < body.nodes.size(); ++at) {
    for (const std::string& name : body.nodes[at].outputs) {
      if (!name.empty() && !writers.emplace(name, at).second) refuse("tensor '{}' is written twice", name);
    }
  }
  return writers;
}

}  // namespace

std::vector<const SourceNode*> running_order(const Body& body) {
  const std::map<std::string, size_t> writers = find_writers(body);
  std::vector<std::vector<size_t>> sources(body.nodes.size());
  for (size_t at = 0; at < body.nodes.size(); ++at) {
    for (const std::string& name : names_read(body.nodes[at])) {
      if (const auto writer = writers.find(name); writer != writers.end())
        sources[at].push_back(writer->second);
    }
  }
  const auto describe = [&](size_t at) { return fmt::format("node '{}'", body.nodes[at].name); };
  std::vector<const SourceNode*> order(body.nodes.size());
  std::ranges::transform(dependency_order(sources, describe), order.begin(),
                         [&](size_t at) { return &body.nodes[at]; });
  return order;
}

std::set<std::string> names_read(const Body& body) {
  std::set<std::string> names;
  for (const SourceNode& node : body.nodes) names.merge(names_read(node));
  for (const Declaration& output : body.outputs) names.insert(output.name);
  return names;
}

}  // namespace hexlane::onnx_import
