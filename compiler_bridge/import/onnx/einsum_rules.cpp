#include <cctype>

#include "compiler_bridge/compose/lists.h"
#include "compiler_bridge/import/onnx/rules.h"
#include "isa/support/text.h"

namespace hexlane::onnx_import {
namespace {

// A tensor with a letter for each axis. The axes of an ellipsis are digits, counted from its end.
struct Labelled {
  TensorId id;
  std::string labels;
};

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

std::string ellipsis_labels(int64_t count) {
  std::string labels;
  for (int64_t at = count - 1; at >= 0; --at) labels += static_cast<char>('0' + at);
  return labels;
}

std::string expand_term(std::string term, int64_t ellipsis_rank) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  for (const char label : term) {
    if (std::isalpha(static_cast<unsigned char>(label)) == 0) refuse("its equation is not valid");
    if (std::ranges::count(term, label) > 1) refuse("a diagonal is not supported");
  }
  return dots == std::string::npos ? term : term.insert(dots, ellipsis_labels(ellipsis_rank));
}

template <typename Test>
std::string those_of(std::string labels, Test keeps) {
  std::erase_if(labels, [&](char label) { return !keeps(label); });
  return labels;
}

std::vector<int64_t> axes_of(const Labelled& x, const std::string& labels) {
  return each_of<int64_t>(labels, [&](char label) { return x.labels.find(label); });
}

Shape sizes_of(const GraphBuilder& builder, const Labelled& x, const std::string& labels) {
  return each_of(axes_of(x, labels), [&](int64_t axis) { return builder.tensor(x.id).shape[axis]; });
}

Labelled sum_all_but(Call& call, const Labelled& x, const std::string& kept) {
  const std::string summed = those_of(x.labels, [&](char label) { return !has(kept, label); });
  if (summed.empty()) return x;
  return {
      graph::reduce(call.builder, x.id, graph::Reduce::Kind::kSum, axes_of(x, summed), false, call.format()),
      those_of(x.labels, [&](char label) { return has(kept, label); })};
}

// As [batch..., rows, columns].
TensorId as_matrices(GraphBuilder& builder, const Labelled& x, const std::string& batch,
                     const std::string& rows, const std::string& columns) {
  const Shape matrix{element_count(sizes_of(builder, x, rows)), element_count(sizes_of(builder, x, columns))};
  const TensorId ordered = builder.transpose(x.id, axes_of(x, batch + rows + columns));
  return builder.reshape(ordered, joined({sizes_of(builder, x, batch), matrix}));
}

Labelled contract(Call& call, Labelled a, Labelled b, const std::string& kept) {
  GraphBuilder& builder = call.builder;
  a = sum_all_but(call, a, kept + b.labels);
  b = sum_all_but(call, b, kept + a.labels);
  const std::string batch =
      those_of(a.labels, [&](char label) { return has(b.labels, label) && has(kept, label); });
  const std::string depth = those_of(a.labels, [&](char label) { return !has(kept, label); });
  const std::string rows = those_of(a.labels, [&](char label) { return !has(b.labels, label); });
  const std::string columns = those_of(b.labels, [&](char label) { return !has(a.labels, label); });
  if (sizes_of(builder, a, depth) != sizes_of(builder, b, depth))
    refuse("the axes that it sums differ in size");

  const TensorId left = as_matrices(builder, a, batch, rows, depth);
  const TensorId right = as_matrices(builder, b, batch, depth, columns);
  const auto multiply = call.value(0).is_float() ? graph::matrix_product : graph::integer_product;
  const TensorId product = depth.empty()
                               ? call.arithmetic().multiply(left, right)
                               : multiply(builder, {left, right, std::nullopt, call.format()}, false, false);
  const Shape batch_sizes = axes_between(builder.shape(product), 0, std::ssize(batch));
  const Shape shape = joined({batch_sizes, sizes_of(builder, a, rows), sizes_of(builder, b, columns)});
  return {builder.reshape(product, shape), batch + rows + columns};
}

std::string result_labels(const std::string& equation, const std::string& all) {
  int64_t ellipsis_rank = 0;
  while (has(all, static_cast<char>('0' + ellipsis_rank))) ++ellipsis_rank;
  if (const size_t arrow = equation.find("->"); arrow != std::string::npos) {
    const std::string stated = expand_term(equation.substr(arrow + 2), ellipsis_rank);
    if (!std::ranges::all_of(stated, [&](char label) { return has(all, label); }))
      refuse("its result has an axis that no input has");
    return stated;
  }
  std::string single =
      those_of(all, [&](char label) { return label > '9' && std::ranges::count(all, label) == 1; });
  std::ranges::sort(single);
  return ellipsis_labels(ellipsis_rank) + single;
}

void einsum(Call& call) {
  auto equation = call.attribute<std::string>("equation");
  std::erase(equation, ' ');
  const std::string left = equation.substr(0, equation.find("->"));
  const std::vector<std::string_view> terms = split(left, ',');
  if (terms.size() != call.input_count()) refuse("its equation has {} terms", terms.size());
  std::vector<Labelled> inputs;
  std::string all;
  for (size_t at = 0; at < terms.size(); ++at) {
    const std::string labels = expand_term(std::string(terms[at]), call.rank(at) + 3 - std::ssize(terms[at]));
    if (std::ssize(labels) != call.rank(at))
      refuse("'{}' does not fit {}", terms[at], to_string(call.shape(at)));
    inputs.push_back({call.input(at), labels});
    all += labels;
  }
  const std::string wanted = result_labels(equation, all);
  Labelled result = inputs.at(0);
  size_t labels_used = result.labels.size();
  for (const Labelled& next : std::span(inputs).subspan(1)) {
    labels_used += next.labels.size();
    result = contract(call, result, next, wanted + all.substr(labels_used));
  }
  result = sum_all_but(call, result, wanted);
  call.give_moved(call.builder.transpose(result.id, axes_of(result, wanted)));
}

}  // namespace

Rules einsum_rules() { return {{"Einsum", einsum, kAnyNumber, "equation", "No diagonals."}}; }

}  // namespace hexlane::onnx_import
