#include "compiler_bridge/import/tflite/tflite.h"

#include <algorithm>

#include "compiler_bridge/import/tflite/operation.h"
#include "compiler_bridge/import/tflite/translator.h"
#include "isa/support/error.h"

namespace hexlane::tflite {

const Rules& all_rules() {
  static const Rules kAll = [] {
    Rules all;
    for (const Rules& topic : {product_rules(), arithmetic_rules(), function_rules(), reduction_rules(),
                               resize_rules(), move_rules(), shape_rules(), lstm_rules()}) {
      all.insert(all.end(), topic.begin(), topic.end());
    }
    return all;
  }();
  return kAll;
}

bool looks_like_model(const Bytes& file) { return FlatTable::has_identifier(file, "TFL3"); }

ImportedGraph read_model(const std::string& path, const Bytes& file, const ImportOptions& options) {
  if (!looks_like_model(file)) refuse("{}: it is not a TFLite model: bytes 4 to 7 are not TFL3", path);
  return translate(at_place(path, [&] { return parse_model(file); }), path, options);
}

std::vector<SourceOperator> operators() {
  std::vector<SourceOperator> rows{{"STABLEHLO_COMPOSITE", "Runs as its decomposition."}};
  rows.reserve(rows.size() + all_rules().size());
  for (const Rule& rule : all_rules()) rows.push_back({std::string(rule.type), std::string(rule.limits)});
  std::ranges::sort(rows, {}, &SourceOperator::name);
  return rows;
}

}  // namespace hexlane::tflite
