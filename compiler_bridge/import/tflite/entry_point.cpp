#include "compiler_bridge/import/tflite/entry_point.h"

#include <algorithm>
#include <map>

#include "compiler_bridge/compose/lists.h"
#include "compiler_bridge/import/distinct_names.h"
#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane::tflite {
namespace {

const Signature& find_signature(const Model& model, const std::string& key) {
  static const Signature kUnnamed;
  const std::vector<Signature>& all = model.signatures;
  if (all.empty()) return kUnnamed;
  if (key.empty()) return *std::ranges::min_element(all, {}, &Signature::subgraph);
  const auto found = std::ranges::find(all, key, &Signature::key);
  if (found == all.end())
    refuse("--signature: it has no signature '{}', only {}", key, join(signature_keys(model), ", "));
  return *found;
}

// Those of the signature in its order, and then any of the subgraph's that it leaves out.
std::vector<Port> ports_of(const Subgraph& subgraph, const std::vector<int64_t>& tensors,
                           const std::vector<Signature::Entry>& entries, std::string_view role,
                           std::vector<std::string>& assumptions) {
  const auto own_name = [&](int64_t index) { return subgraph.tensors[index].name; };
  const std::vector<std::string> own_names = distinct_names(each_of(tensors, own_name), role);

  std::map<int64_t, size_t> places;
  for (size_t at = 0; at < tensors.size(); ++at) places.emplace(tensors[at], at);
  std::set<int64_t> named;
  std::vector<Port> ports;
  std::vector<std::string> names;
  for (const auto& [name, tensor] : entries) {
    // One result can be given out twice, but nothing can be given in twice.
    if (!places.contains(tensor) || (!named.insert(tensor).second && role == "input")) {
      assumptions.push_back(fmt::format(
          "The signature's {0} '{1}' is left out: it has no {0} of the graph to name.", role, name));
      continue;
    }
    ports.push_back({.tensor = tensor, .alias = own_names[places[tensor]]});
    names.push_back(name.empty() ? ports.back().alias : name);
  }
  for (size_t at = 0; at < tensors.size(); ++at) {
    if (named.contains(tensors[at])) continue;
    ports.push_back({tensors[at]});
    names.push_back(own_names[at]);
  }

  names = distinct_names(std::move(names), role);
  std::set<std::string> taken(names.begin(), names.end());
  for (size_t at = 0; at < ports.size(); ++at) {
    ports[at].name = names[at];
    if (!taken.insert(ports[at].alias).second) ports[at].alias.clear();
  }
  return ports;
}

}  // namespace

std::vector<std::string> signature_keys(const Model& model) {
  return each_of(model.signatures, &Signature::key);
}

EntryPoint choose_entry_point(const Model& model, const std::string& key) {
  const Signature& signature = find_signature(model, key);
  const Subgraph& subgraph = model.subgraphs[signature.subgraph];
  EntryPoint entry{signature.subgraph};
  if (key.empty() && model.signatures.size() > 1) {
    entry.assumptions.push_back(fmt::format("Of the signatures {}, '{}' is run; --signature chooses another.",
                                            join(signature_keys(model), ", "), signature.key));
  }
  entry.inputs = ports_of(subgraph, subgraph.inputs, signature.inputs, "input", entry.assumptions);
  entry.outputs = ports_of(subgraph, subgraph.outputs, signature.outputs, "output", entry.assumptions);
  return entry;
}

}  // namespace hexlane::tflite
