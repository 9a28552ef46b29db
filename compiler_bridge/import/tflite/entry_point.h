#pragma once

#include "compiler_bridge/import/tflite/model.h"

namespace hexlane::tflite {

// An input or an output, as the user knows it.
struct Port {
  int64_t tensor = 0;
  std::string name;
  std::string alias;  // The tensor's own name, where a signature gives it another.
};

// The subgraph to run, and how it is called.
struct EntryPoint {
  size_t subgraph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> assumptions;
};

std::vector<std::string> signature_keys(const Model& model);

// With an empty key, the signature of the first subgraph; in a model without any, that subgraph as it stands.
EntryPoint choose_entry_point(const Model& model, const std::string& key);

}  // namespace hexlane::tflite
