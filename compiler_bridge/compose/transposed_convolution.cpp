#include <algorithm>

#include "compiler_bridge/compose/lists.h"
#include "compiler_bridge/compose/weights.h"
#include "isa/support/error.h"

namespace hexlane::graph {
namespace {

// A transposed convolution, as one of stride 1 that has a set of outputs for each phase of the stride.
class Phases {
 public:
  Phases(GraphBuilder& builder, const Product& product, Sliding sliding, int64_t groups, Shape sizes)
      : builder_(builder),
        product_(product),
        sliding_(std::move(sliding)),
        groups_(groups),
        sizes_(std::move(sizes)),
        filter_(builder.shape(product.weights)),
        axes_(std::ssize(sizes_)),
        plain_(completed({}, axes_)) {
    for (int64_t axis = 0; axis < axes_; ++axis) plan_axis(axis);
    for (const Shape& shape :
         {joined({taps_, sliding_.stride}), joined({sliding_.stride, {filter_.back()}})}) {
      check_shape(shape);
      need_at_most(element_count(shape), kMaxTableEntries, "taps or outputs over the phases of its stride");
    }
    phases_ = element_count(sliding_.stride);
    const int64_t group_outputs = filter_.back() / groups;
    sources_ = counting(phases_ * filter_.back());
    for (int64_t& source : sources_)
      source = source / (phases_ * group_outputs) * group_outputs + source % group_outputs;
  }

  TensorId build() {
    Product phased = product_;
    phased.weights = phased_weights();
    phased.source_macs =
        count_sliding_macs(filter_, axes_between(builder_.shape(product_.x), 0, axes_ + 1), sizes_, sliding_);
    if (phased.bias) {
      const TensorId sources = index_constant(builder_, sources_, {std::ssize(sources_)});
      const auto repeat = [&](TensorId bare) { return builder_.apply(Gather{0}, {bare, sources}); };
      phased.bias = relaid(builder_, *phased.bias, repeat, sources_);
    }
    phased.has_filler_taps = element_count(taps_) * phases_ > filter_taps();
    if (auto& rescale = phased.stage.rescale) {
      rescale->check(filter_.back());
      for (auto* entries : {&rescale->multipliers, &rescale->shifts}) *entries = repeated(*entries);
    }
    return cropped(interleave(convolve(builder_, phased, plain_, groups_)));
  }

 private:
  // Position q * stride + phase, before the padding is cut off, draws on the inputs from q - reach to q.
  void plan_axis(int64_t axis) {
    const int64_t stride = sliding_.stride[axis];
    const int64_t dilation = sliding_.dilation[axis];
    const int64_t cut = sliding_.pad_before[axis];
    const int64_t reach = (window_span(filter_[axis], dilation) - 1) / stride;
    const int64_t first = std::min(reach, cut < 0 ? -ceil_div(-cut, stride) : cut / stride);
    const int64_t last = (cut + sizes_[axis] - 1) / stride;
    plain_.dilation[axis] = dilation % stride == 0 ? dilation / stride : 1;
    plain_.pad_before[axis] = reach - first;
    plain_.pad_after[axis] = std::max<int64_t>(0, last + 1 - builder_.shape(product_.x)[axis + 1]);
    taps_.push_back(reach / plain_.dilation[axis] + 1);
    crop_.push_back(cut - first * stride);
  }

  // For an index of [taps..., phases...], the tap of the filter; one past the last stands for zeros.
  int64_t source_tap(const Shape& index) const {
    int64_t source = 0;
    for (int64_t axis = 0; axis < axes_; ++axis) {
      const int64_t offset = (taps_[axis] - 1 - index[axis]) * plain_.dilation[axis] * sliding_.stride[axis] +
                             index[axes_ + axis];
      const int64_t tap = offset / sliding_.dilation[axis];
      if (offset % sliding_.dilation[axis] != 0 || tap >= filter_[axis]) return filter_taps();
      source = source * filter_[axis] + tap;
    }
    return source;
  }

  int64_t filter_taps() const { return element_count(axes_between(filter_, 0, axes_)); }

  // [taps + 1, depth, outputs], where the zeros of each output are its own zero point.
  TensorId with_zero_tap(TensorId bare) {
    const TensorId taps = builder_.reshape(bare, {filter_taps(), filter_[axes_], filter_.back()});
    const Tensor weights = builder_.tensor(product_.weights);
    if (weights.has_one_format() || !weights.data) return pad_with_zeros(builder_, taps, 0, 0, 1);
    std::vector<double> zeros(filter_[axes_] * filter_.back());
    for (int64_t at = 0; at < std::ssize(zeros); ++at)
      zeros[at] = static_cast<double>(weights.encoding(at % filter_.back()).zero_point);
    const Format format = builder_.format(bare);
    return concat(builder_, {taps, builder_.constant(zeros, {1, filter_[axes_], filter_.back()}, format)}, 0,
                  format);
  }

  TensorId phased_weights() {
    if (builder_.tensor(product_.weights).blocks) refuse("its weights cannot be in blocks");
    const Shape table = joined({taps_, sliding_.stride});
    std::vector<int64_t> picks = counting(element_count(table));
    for (int64_t& pick : picks) pick = source_tap(index_of(pick, table));
    const int64_t depth = filter_[axes_];
    const auto move = [&](TensorId bare) {
      const TensorId picked = builder_.apply(
          Gather{0}, {with_zero_tap(bare), index_constant(builder_, picks, {std::ssize(picks)})});
      return shuffle(builder_, picked,
                     {element_count(taps_), phases_, depth * groups_, filter_.back() / groups_}, {0, 2, 1, 3},
                     joined({taps_, {depth, phases_ * filter_.back()}}));
    };
    return relaid(builder_, product_.weights, move, sources_);
  }

  std::vector<int32_t> repeated(const std::vector<int32_t>& entries) const {
    if (entries.size() == 1) return entries;
    return each_of(sources_, [&](int64_t source) { return entries.at(source); });
  }

  // From [N, positions..., groups * phases * outputs of a group].
  TensorId interleave(TensorId sums) {
    const Shape pixels = axes_between(builder_.shape(sums), 0, axes_ + 1);
    const Shape view = joined({pixels, sliding_.stride, {filter_.back()}});
    const TensorId ungrouped =
        shuffle(builder_, sums, {element_count(pixels), groups_, phases_, filter_.back() / groups_},
                {0, 2, 1, 3}, view);
    std::vector<int64_t> order{0};
    Shape shape = joined({pixels, {filter_.back()}});
    for (int64_t axis = 1; axis <= axes_; ++axis) {
      order.insert(order.end(), {axis, axes_ + axis});
      shape[axis] *= sliding_.stride[axis - 1];
    }
    order.push_back(2 * axes_ + 1);
    return shuffle(builder_, ungrouped, view, order, shape);
  }

  TensorId cropped(TensorId whole) {
    const Shape shape = builder_.shape(whole);
    const Shape size = joined({{shape[0]}, sizes_, {shape.back()}});
    if (size == shape) return whole;
    return builder_.apply(Slice{joined({{0}, crop_, {0}}), Shape(size.size(), 1), size}, {whole});
  }

  GraphBuilder& builder_;
  Product product_;
  Sliding sliding_;
  int64_t groups_;
  Shape sizes_;
  Shape filter_;
  int64_t axes_;
  Sliding plain_;
  Shape taps_;
  Shape crop_;
  int64_t phases_ = 1;
  std::vector<int64_t> sources_;
};

}  // namespace

TensorId transposed_convolution(GraphBuilder& builder, const Product& product, const Sliding& sliding,
                                int64_t groups, const Shape& sizes) {
  const int64_t axes = spatial_rank(builder.shape(product.x));
  const Sliding whole = completed({sliding.stride, sliding.dilation, sliding.pad_before}, axes, true);
  check_shape(sizes);
  if (std::ssize(sizes) != axes) refuse("its result's sizes {} must have {} entries", to_string(sizes), axes);
  return with_checked_filter(builder, product, groups, [&](const Product& checked) {
    return Phases(builder, checked, whole, groups, sizes).build();
  });
}

}  // namespace hexlane::graph
