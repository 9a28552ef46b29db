// The rules of the operators that reduce, move or pick elements.
#include <algorithm>
#include <set>

#include "compiler_bridge/import/tosa/check.h"

namespace hexlane::tosa {
namespace {

size_t checked_axis(const Check& check, std::string_view rank) {
  const int64_t axis = check.integer("axis");
  const Shape& shape = check.input().shape;
  check.error_if(axis < 0 || axis >= std::ssize(shape), fmt::format("axis < 0 || axis >= {}", rank),
                 "axis is {} and the input has rank {}", axis, shape.size());
  return axis;
}

void error_in_shapes_if(const Check& check, bool is_error, std::string_view rule) {
  check.error_if(is_error, rule, "the input has shape {} and the output {}", to_string(check.input().shape),
                 to_string(check.output().shape));
}

void check_same_rank(const Check& check, std::string_view rule = "rank(shape1) != rank(shape)") {
  error_in_shapes_if(check, check.input().shape.size() != check.output().shape.size(), rule);
}

void check_same_size(const Check& check) {
  const Shape& result = check.output().shape;
  error_in_shapes_if(check,
                     !has_elements(result) || element_count(check.input().shape) != element_count(result),
                     "tensor_size(shape1) != tensor_size(shape)");
}

void check_output_shape(const Check& check, const Shape& wanted, std::string_view rule) {
  check.error_if(check.output().shape != wanted, rule, "the output has shape {}, but must have {}",
                 to_string(check.output().shape), to_string(wanted));
}

// The output is the input with another size on one axis, which has a rule of its own.
void check_resized_axis(const Check& check, size_t axis, int64_t size, std::string_view rule) {
  Shape wanted = check.input().shape;
  wanted[axis] = size;
  const Shape& actual = check.output().shape;
  check_output_shape(check, wanted,
                     actual.size() == wanted.size() && actual[axis] != size ? rule : kOutputsRule);
}

// Refuses with the operand that, with the input's shape, should give the output's.
void error_in_operand_if(const Check& check, bool is_error, std::string_view rule, std::string_view name,
                         const std::vector<int64_t>& operand) {
  check.error_if(is_error, rule, "{} is {}, the input has shape {} and the output {}", name,
                 to_string(operand), to_string(check.input().shape), to_string(check.output().shape));
}

}  // namespace

void check_argmax(const Check& check) {
  Shape wanted = check.input().shape;
  wanted.erase(wanted.begin() + checked_axis(check, "rank(shape1)"));
  check_output_shape(check, wanted, "flatten(left_shape, right_shape) != shape");
}

void check_reduction(const Check& check) {
  check_resized_axis(check, checked_axis(check, "rank(shape1)"), 1, "shape[axis] != 1");
}

void check_reverse(const Check& check) { checked_axis(check, "rank(shape)"); }

void check_concat(const Check& check) {
  const size_t axis = checked_axis(check, "max(1,rank(shapes1[0]))");
  const Shape& first = check.input().shape;
  int64_t sum = 0;
  for (size_t index = 0; index < check.input_count(); ++index) {
    Shape shape = check.input(index).shape;
    const std::string facts =
        fmt::format("input {} has shape {} and input 0 has {}", index, to_string(shape), to_string(first));
    check.error_if(shape.size() != first.size(), "rank(shapes1[shape_index]) != rank(shapes1[0])", "{}",
                   facts);
    sum += std::exchange(shape[axis], first[axis]);
    check.error_if(shape != first, "shapes1[shape_index][axis_index] != shapes1[0][axis_index]",
                   "{}, but only axis {} may differ", facts, axis);
  }
  check_resized_axis(check, axis, sum, "axis_sum != shape[axis]");
}

void check_pad(const Check& check) {
  const Shape& shape = check.input().shape;
  check_same_rank(check, "rank(shape) != rank(shape1)");
  check.need_size("2*rank(shape1)", 2 * std::ssize(shape));
  const std::vector<int64_t> padding = check.known_integers(1);
  check.error_if(std::ranges::any_of(padding, [](int64_t amount) { return amount < 0; }),
                 "padding[i * 2] < 0 || padding[(i * 2) + 1] < 0", "padding is {}", to_string(padding));
  for (size_t i = 0; i < padding.size() / 2; ++i) {
    error_in_operand_if(check,
                        check.output().shape[i] != Wide{padding[2 * i]} + shape[i] + padding[2 * i + 1],
                        "shape[i] != padding[i * 2] + shape1[i] + padding[(i * 2) + 1]", "padding", padding);
  }
}

void check_reshape(const Check& check) {
  const Shape& result = check.output().shape;
  check_same_size(check);
  check.need_size("rank(shape)", std::ssize(result));
  if (!check.input(1).data) return;
  const std::vector<int64_t> stated = check.known_integers(1);
  Shape wanted = stated;
  // MLIR, and files that were written from it, may leave one size to be inferred.
  if (const auto open = std::ranges::find(wanted, -1); open != wanted.end())
    *open = result[open - wanted.begin()];
  error_in_operand_if(check, wanted != result, kOutputsRule, "shape", stated);
}

void check_slice(const Check& check) {
  const Shape& shape = check.input().shape;
  const int64_t starts = check.size("length(start)");
  const int64_t sizes = check.size("length(size)");
  check.error_if(std::ssize(shape) != starts || std::ssize(shape) != sizes,
                 "rank(shape1) != length(start) || rank(shape1) != length(size)",
                 "the input has rank {}, start has length {} and size has length {}", shape.size(), starts,
                 sizes);
  check_same_rank(check);
  const std::vector<int64_t> start = check.known_integers(1);
  const std::vector<int64_t> size = check.known_integers(2);
  if (start.empty() || size.empty()) return;
  check.error_if(std::ranges::min(start) < 0, "start[index] < 0", "start is {}", to_string(start));
  check.error_if(std::ranges::min(size) <= 0, "size[index] <= 0", "size is {}", to_string(size));
  for (size_t i = 0; i < shape.size(); ++i) {
    check.error_if(Wide{start[i]} + size[i] > shape[i], "start[index] + size[index] > shape1[index]",
                   "start is {}, size is {} and the input has shape {}", to_string(start), to_string(size),
                   to_string(shape));
  }
  check_output_shape(check, size, "shape[index] != size[index]");
}

void check_tile(const Check& check) {
  const Shape& shape = check.input().shape;
  check_same_rank(check);
  check.need_size("rank(shape1)", std::ssize(shape));
  const std::vector<int64_t> multiples = check.known_integers(1);
  for (size_t i = 0; i < multiples.size(); ++i) {
    error_in_operand_if(check, Wide{shape[i]} * multiples[i] != check.output().shape[i],
                        "shape1[i] * multiples[i] != shape[i]", "multiples", multiples);
  }
}

void check_transpose(const Check& check) {
  const Shape& shape = check.input().shape;
  const std::vector<int64_t>& perms = check.list("perms");
  const auto error_if = [&](bool is_error, std::string_view rule) {
    error_in_operand_if(check, is_error, rule, "perms", perms);
  };
  check_same_rank(check);
  error_if(perms.size() != shape.size(), kAttributesRule);
  error_if(std::ranges::max(perms) >= std::ssize(shape), "index >= rank(shape1)");
  error_if(std::ranges::min(perms) < 0, "index < 0");
  error_if(std::set(perms.begin(), perms.end()).size() != perms.size(), "indexes_used[index] == true");
  check_same_size(check);
  for (size_t i = 0; i < perms.size(); ++i) {
    error_if(shape[perms[i]] != check.output().shape[i], "shape1[perms[i]] != shape[i]");
  }
}

void check_gather(const Check& check) {
  const int64_t rows = check.size("K");
  for (const int64_t index : check.known_integers(1)) {
    check.require(0 <= index && index < rows, "0 <= k && k < K", "an index is {} and K is {}", index, rows);
  }
}

void check_scatter(const Check& check) {
  constexpr std::string_view kWrittenOnce = "output_modified[n,k,c] == false";
  check_gather(check);
  const int64_t width = check.size("W");
  check.require(width <= check.size("K"), kWrittenOnce, "{} indices below K = {} must repeat", width,
                check.size("K"));
  std::vector<int64_t> indices = check.known_integers(1);
  for (auto batch = indices.begin(); batch != indices.end(); batch += width) {
    std::sort(batch, batch + width);
    for (auto index = batch + 1; index != batch + width; ++index) {
      check.require(*index != index[-1], kWrittenOnce, "the index {} is repeated", *index);
    }
  }
}

}  // namespace hexlane::tosa
