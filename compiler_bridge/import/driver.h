#pragma once

#include "compiler_bridge/import/import.h"

namespace hexlane {

// Ends a rule without a problem of its own: the node depends on one that has been refused.
struct CannotBeJudged : std::exception {};

struct DeclaredOutput {
  std::string name;
  std::optional<Shape> shape;  // Absent if the file does not say; a negative size fits any.
  bool has_value = false;      // Something else has given it one already.
  size_t least_rank = 0;       // For a format that writes a scalar as [1].
};

// One node of a file, as its format hands it to the driver. Outputs go by their place in the node.
struct FileNode {
  std::optional<std::string> type;  // In the format's words; absent for a call that only its body stands for.
  std::string name;
  std::string place;
  std::string subject;  // What its problem starts with, if not the place and the name.
  size_t output_count;

  std::function<std::vector<graph::TensorId>()> translate;
  std::function<DeclaredOutput(size_t)> declared;  // Null if a format's declarations bind nothing.
  std::function<void(size_t, graph::TensorId)> define;

  // Gives an output of a refused node a placeholder, so that later nodes can still be judged. It may refuse.
  std::function<void(size_t)> stand_in;
};

// Builds the graph of a file in any format. It goes on past whatever is refused, so that all of it is listed.
class Driver {
 public:
  explicit Driver(const ImportOptions& given) : options(given) {}

  // Whether `action` succeeded. Its refusal becomes a problem that starts with `subject`.
  bool attempt(const std::string& subject, const std::function<void()>& action);
  bool has_problems() const { return !imported_.problems.empty(); }

  // A refusal that ends the whole import, however deep in calls it is.
  [[noreturn]] void give_up(const std::string& reason);

  Shape input_shape(const std::string& name, const std::optional<Shape>& declared);
  graph::TensorId add_input(const std::string& name, const Shape& shape, const graph::Format& format,
                            const std::string& alias = "");

  // What the user gave for a tensor, if it is an input. The graph then takes no other value there.
  std::optional<Bytes> given_value(graph::TensorId id);

  bool add_node(const FileNode& node);  // Whether it can run.
  ImportedGraph finish();

  const ImportOptions& options;
  graph::GraphBuilder builder;

 private:
  ImportedGraph imported_;
  std::vector<graph::TensorId> input_ids_;
  std::vector<graph::Tensor> inputs_;
  bool has_given_up_ = false;
};

}  // namespace hexlane
