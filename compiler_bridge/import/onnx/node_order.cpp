#include "compiler_bridge/import/onnx/node_order.h"

#include "compiler_bridge/compose/lists.h"
#include "compiler_bridge/import/dependency_order.h"
#include "isa/support/error.h"

namespace hexlane::onnx_import {
namespace {

std::set<std::string> names_read_by(const SourceNode& node) {
  std::set<std::string> names(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    const auto* branch = std::get_if<std::shared_ptr<const Body>>(&attribute.value);
    if (branch == nullptr) continue;
    std::set<std::string> inside = names_read(**branch);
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

}  // namespace

std::vector<const SourceNode*> running_order(const Body& body) {
  std::set<std::string> written;
  for (const SourceNode& node : body.nodes) {
    for (const std::string& name : node.outputs) {
      if (!name.empty() && !written.insert(name).second) refuse("tensor '{}' is written twice", name);
    }
  }
  const auto sources = sources_of(body.nodes, names_read_by);
  const auto describe = [&](size_t at) { return fmt::format("node '{}'", body.nodes[at].name); };
  return each_of(dependency_order(sources, describe), [&](size_t at) { return &body.nodes[at]; });
}

std::set<std::string> names_read(const Body& body) {
  std::set<std::string> names;
  for (const SourceNode& node : body.nodes) names.merge(names_read_by(node));
  for (const Declaration& output : body.outputs) names.insert(output.name);
  return names;
}

}  // namespace hexlane::onnx_import
