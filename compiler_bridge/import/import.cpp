#include "compiler_bridge/import/import.h"

#include <algorithm>

#include "compiler_bridge/compose/lists.h"
#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane {

ImportedGraph as_imported(graph::Graph graph) {
  ImportedGraph imported{std::move(graph)};
  for (const graph::Node& node : imported.graph.nodes)
    imported.source_types.emplace_back(graph::name_of(node.op));
  return imported;
}

Blob constant_in(const FileBytes& file, int64_t offset, int64_t size, DataType type) {
  const auto read = [=] { return file.read(offset, size); };
  return size >= kLeastDeferredBytes && graph::can_defer(type) ? Blob::deferred(size, read) : Blob(read());
}

bool fits_declared(const Shape& declared, const Shape& shape) {
  return std::ranges::equal(declared, shape,
                            [](int64_t stated, int64_t size) { return stated < 0 || stated == size; });
}

Shape fix_input_shape(const std::string& name, const std::optional<Shape>& declared,
                      const ImportOptions& options, std::vector<std::string>& assumptions) {
  const auto given = options.shapes.find(name);
  const bool is_given = given != options.shapes.end();
  if (!declared && !is_given) refuse("input '{0}' has no shape; give one with --shape {0}=...", name);
  if (!declared) return given->second;
  Shape shape = *declared;
  const auto sizes = each_of(shape, [](int64_t size) { return size < 0 ? "?" : std::to_string(size); });
  if (is_given && !fits_declared(shape, given->second))
    refuse("--shape gives {} for input '{}', which is {}", to_string(given->second), name, join(sizes, "x"));
  if (is_given) return given->second;
  if (shape.empty() || std::ranges::min(shape) >= 0) return shape;
  if (shape[0] < 0) shape[0] = 1;
  if (std::ranges::min(shape) < 0)
    refuse("input '{}' has dynamic sizes: give them as --shape {}={}", name, name, join(sizes, "x"));
  assumptions.push_back(fmt::format("The batch size of input '{}' is not set, so it is 1.", name));
  return shape;
}

}  // namespace hexlane
