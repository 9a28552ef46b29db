#include "compiler_bridge/import/onnx/rules.h"

namespace hexlane::onnx_import {
namespace {

using graph::Reduce;
using enum Function1;

// The reduction that a node asks for, to be applied to its input or to something of that shape.
class Reduction {
 public:
  explicit Reduction(Call& call)
      : builder_(call.builder),
        keeps_axes_(call.flag("keepdims", true)),
        axes_(resolve_axes(call.list("axes", 1), call.rank())) {
    if (axes_.empty() && !call.flag("noop_with_empty_axes")) axes_ = counting(0, call.rank());
  }

  TensorId operator()(Reduce::Kind kind, TensorId x, const Format& format) const {
    return graph::reduce(builder_, x, kind, axes_, keeps_axes_, format);
  }
  TensorId keeping_axes(Reduce::Kind kind, TensorId x, const Format& format) const {
    return graph::reduce(builder_, x, kind, axes_, true, format);
  }

 private:
  GraphBuilder& builder_;
  bool keeps_axes_;
  std::vector<int64_t> axes_;
};

auto plain_reduction(Reduce::Kind kind) {
  return [kind](Call& call) { call.give(Reduction(call)(kind, call.input(), call.format())); };
}

// after(the sum of before(x))
auto sum_between(std::optional<Function1> before, std::optional<Function1> after) {
  return [before, after](Call& call) {
    const TensorId terms = before ? call.wide_arithmetic()(*before, call.input()) : call.input();
    const TensorId sum =
        Reduction(call)(Reduce::Kind::kSum, terms, after ? call.wide_format() : call.format());
    call.give(after ? Arithmetic(call.builder, call.float_format())(*after, sum) : sum);
  };
}

void log_sum_exp(Call& call) {
  const Reduction reduce(call);
  Arithmetic math = call.wide_arithmetic();
  const TensorId greatest = reduce.keeping_axes(Reduce::Kind::kMax, call.input(), call.float_format());
  const TensorId shift = math.select(math(kIsInfinite, greatest), 0.0, greatest);
  const TensorId sum =
      reduce(Reduce::Kind::kSum, math(kExp, math.subtract(call.input(), shift)), graph::kWideFloat);
  call.give(call.arithmetic().add(math(kLog, sum), call.builder.reshape(shift, call.builder.shape(sum))));
}

auto extreme_index(bool finds_least) {
  return [finds_least](Call& call) {
    const graph::ArgMax op{call.axis(0), finds_least, call.flag("select_last_index")};
    call.give(common::arg_max(call.builder, call.moved(), op, call.flag("keepdims", true), {DataType::kI64}));
  };
}

// Before opset 13, these operators treat all the axes from `axis` on as one.
template <typename Apply>
TensorId along_softmax_axis(Call& call, TensorId x, int64_t opset, Apply apply) {
  if (opset >= 13) return apply(x, call.axis(-1));
  const int64_t axis = call.axis(1);
  const Shape flat = joined(
      {axes_between(call.shape(), 0, axis), {element_count(axes_between(call.shape(), axis, call.rank()))}});
  return call.builder.reshape(apply(call.builder.reshape(x, flat), axis), call.shape());
}

auto softmax_rule(bool takes_log) {
  return [takes_log](Call& call) {
    call.give(softmax(call, call.input(), call.opset(), takes_log, call.float_format()));
  };
}

void hardmax(Call& call) {
  GraphBuilder& builder = call.builder;
  call.give(along_softmax_axis(call, call.input(), call.opset(), [&](TensorId x, int64_t axis) {
    const Shape shape = builder.shape(x);
    const TensorId positions =
        integer_constant(builder, counting(0, shape[axis]), along_axis(std::ssize(shape), axis, shape[axis]));
    const TensorId greatest = builder.apply(graph::ArgMax{axis}, {x}, {DataType::kI64});
    Arithmetic math = call.arithmetic();
    return math.select(math(Function2::kEqual, positions, greatest), 1.0, 0.0);
  }));
}

auto running(Function2 kind, double neutral) {
  return [kind, neutral](Call& call) {
    const auto combine = [&](TensorId a, TensorId b) { return call.wide_arithmetic()(kind, a, b); };
    const common::Scan op{call.integer(1), call.flag("exclusive"), call.flag("reverse"), neutral, combine};
    call.give(common::scan(call.builder, unquantised(call.builder, call.filled(0)), op), call.format());
  };
}

}  // namespace

TensorId softmax(Call& call, TensorId x, int64_t opset, bool takes_log, const Format& result) {
  return along_softmax_axis(call, x, opset, [&](TensorId rows, int64_t axis) {
    return call.builder.apply(graph::Softmax{axis, 1, takes_log}, {rows}, result);
  });
}

Rules reduction_rules() {
  constexpr std::string_view kReduce = "axes keepdims noop_with_empty_axes";
  constexpr std::string_view kIndex = "axis keepdims select_last_index";
  return {
      {"ArgMax", extreme_index(false), 1, kIndex},
      {"ArgMin", extreme_index(true), 1, kIndex},
      {"CumProd", running(Function2::kMultiply, 1), 2, "exclusive reverse"},
      {"CumSum", running(Function2::kAdd, 0), 2, "exclusive reverse"},
      {"Hardmax", hardmax, 1, "axis"},
      {"LogSoftmax", softmax_rule(true), 1, "axis"},
      {"ReduceL1", sum_between(kAbs, std::nullopt), 2, kReduce},
      {"ReduceL2", sum_between(kSquare, kSqrt), 2, kReduce, "Floats only."},
      {"ReduceLogSum", sum_between(std::nullopt, kLog), 2, kReduce, "Floats only."},
      {"ReduceLogSumExp", log_sum_exp, 2, kReduce, "Floats only."},
      {"ReduceMax", plain_reduction(Reduce::Kind::kMax), 2, kReduce},
      {"ReduceMean", plain_reduction(Reduce::Kind::kMean), 2, kReduce},
      {"ReduceMin", plain_reduction(Reduce::Kind::kMin), 2, kReduce},
      {"ReduceProd", plain_reduction(Reduce::Kind::kProduct), 2, kReduce},
      {"ReduceSum", plain_reduction(Reduce::Kind::kSum), 2, kReduce},
      {"ReduceSumSquare", sum_between(kSquare, std::nullopt), 2, kReduce},
      {"Softmax", softmax_rule(false), 1, "axis"},
  };
}

}  // namespace hexlane::onnx_import
