#include "compiler_bridge/kernels/lines/lines.h"

#include <map>

#include "compiler_bridge/kernels/lanes/limits.h"

namespace hexlane::kernels {
namespace {

using Walks = std::vector<KernelBuilder::Walk>;
using Family = Axis::Family;

constexpr int64_t kMostRememberedVectors = 8;
constexpr double kPacketsAcrossLanes = 16;

// An operand's part of a tile, as a subroutine sees it.
struct Stream {
  DataType type;
  Shape steps;  // In bytes, along each of the three axes; 0 where the operand does not vary.
};

// One line if it lies across the lanes, or else one chunk of lines.
class LineWriter final : public Line {
 public:
  struct Extent {
    bool is_across_lanes;
    int64_t length;
    WordLayout layout;
    bool continues;  // From an earlier tile.
  };

  LineWriter(KernelBuilder& builder, const std::vector<Stream>& streams, std::span<const Address> starts,
             const Extent& extent)
      : builder_(builder), streams_(streams), starts_(starts), extent_(extent) {}

  KernelBuilder& builder() override { return builder_; }

  std::vector<Words> fold(size_t inputs, const Folding& folding, const Term& term) override {
    std::vector<Words> totals(groups());
    for (Words& total : totals) total = {&builder_, builder_.splat(Op::kVsplatW, folding.identity())};
    walk(inputs, term, [&](std::span<const Address>, const WordLayout& layout, Parts terms) {
      if (const int64_t used = layout.chunk % layout.lanes; extent_.is_across_lanes && used != 0) {
        const Predicate inside = builder_.predicate(Op::kQset, {builder_.constant(4 * used)});
        terms.back() = select(inside, Words{&builder_, terms.back()}, folding.identity()).lanes;
      }
      for (size_t part = 0; part < terms.size(); ++part) {
        const Words total = totals[part % totals.size()];
        builder_.assign(total.lanes, folding(total, {&builder_, terms[part]}).lanes);
      }
    });
    // Each step pairs the same lanes from both sides, so that all end up with the same bits.
    for (int64_t bytes = builder_.vector_bytes() / 2; extent_.is_across_lanes && bytes >= 4; bytes /= 2)
      totals[0] = folding(totals[0], totals[0].shifted(Op::kVror, bytes));
    return totals;
  }

  std::vector<Words> first_elements() override { return load_groups(0); }

  void write_all(size_t inputs, const Term& term) override {
    walk(inputs, term, [&](std::span<const Address> at, const WordLayout& layout, Parts terms) {
      store_words(builder_, at.back(), streams_.back().type, layout, std::move(terms));
    });
  }

  void write_one(const std::vector<Words>& values, const Folding& with_earlier_tiles) override {
    const std::vector<Words> earlier =
        extent_.continues ? load_groups(streams_.size() - 1) : std::vector<Words>();
    Parts parts(values.size());
    for (size_t at = 0; at < parts.size(); ++at)
      parts[at] = (earlier.empty() ? values[at] : with_earlier_tiles(earlier[at], values[at])).lanes;
    store_words(builder_, starts_.back(), streams_.back().type, group_layout(), parts);
  }

 private:
  using Take = std::function<void(std::span<const Address>, const WordLayout&, Parts)>;

  WordLayout group_layout() const {
    return extent_.is_across_lanes ? extent_.layout.cut_to(1) : extent_.layout;
  }
  size_t groups() const { return group_layout().parts(); }

  std::vector<Words> load_groups(size_t operand) {
    std::vector<Words> groups;
    for (const Vector lanes : load_words(builder_, starts_[operand], streams_[operand].type, group_layout(),
                                         extent_.is_across_lanes))
      groups.push_back({&builder_, lanes});
    return groups;
  }

  void visit(size_t inputs, const Term& term, const Take& take, std::span<const Address> at,
             const WordLayout& layout, std::optional<int64_t> first_place) {
    std::vector<Parts> loaded(inputs);
    for (size_t input = 0; input < inputs; ++input) {
      const Stream& stream = streams_[input];
      loaded[input] = load_words(builder_, at[input], stream.type, layout,
                                 stream.steps[extent_.is_across_lanes ? kAlong : kInner] == 0);
    }
    Parts terms(layout.parts());
    builder_.side_by_side(terms.size(), [&](size_t part) {
      const auto input = [&](size_t index) { return Words{&builder_, loaded.at(index)[part]}; };
      terms[part] =
          term({part % groups(), input,
                first_place ? std::optional(*first_place + static_cast<int64_t>(part)) : std::nullopt})
              .lanes;
    });
    take(at, layout, std::move(terms));
  }

  void walk(size_t inputs, const Term& term, const Take& take) {
    const WordLayout& layout = extent_.layout;
    const int64_t stride = extent_.is_across_lanes ? layout.chunk : 1;
    const int64_t whole = extent_.length / stride;
    const bool is_short = ceil_div(extent_.length, stride) * layout.parts() <= kMostRememberedVectors;
    Walks walks(streams_.size());
    for (size_t at = 0; at < walks.size(); ++at) {
      const bool is_used = at < inputs || at + 1 == walks.size();
      walks[at] = {starts_[at], is_used ? stride * streams_[at].steps[kAlong] : 0};
    }
    int64_t chunks = 0;
    const auto body = [&](std::span<const Address> at, int64_t count) {
      visit(inputs, term, take, at, count == stride ? layout : layout.cut_to(count),
            is_short ? std::optional(chunks++ * layout.parts()) : std::nullopt);
    };
    builder_.repeat_in_chunks(extent_.length, stride, is_short ? std::max<int64_t>(whole, 1) : 1, walks,
                              body);
  }

  KernelBuilder& builder_;
  const std::vector<Stream>& streams_;
  std::span<const Address> starts_;
  Extent extent_;
};

// A subroutine loops over the outer axis or over chunks of the inner one, whichever is longer, and is
// called for each step of the other.
class LineKernel final : public VectorKernel {
 public:
  LineKernel(const KernelContext& context, LineProgram program)
      : VectorKernel(context), program_(std::move(program)) {
    const graph::Tensor input = context.input(0);
    const Shape whole = graph::around_axes(input.shape, program_.first_axis, program_.end_axis);
    is_across_lanes_ = whole[kInner] == 1;
    std::vector<DataType> streamed;
    const auto add_operand = [&](graph::TensorId id, const Shape& sizes) {
      types_.push_back(context.graph.tensors[id].type);
      if (sizes[is_across_lanes_ ? kAlong : kInner] > 1) streamed.push_back(types_.back());
      Operand& operand =
          operands.emplace_back(Operand{.tensor = id, .element_bytes = byte_size(types_.back())});
      operand.takes_pitch = true;
      for (size_t axis = 0; axis < sizes.size(); ++axis)
        operand.dimensions.push_back(sizes[axis] == 1 ? Dimension{1} : Dimension{sizes[axis], {{axis}}});
    };
    for (const graph::TensorId id : program_.inputs) {
      const Shape shape = graph::with_rank(context.graph.tensors[id].shape, input.shape.size());
      add_operand(id, graph::around_axes(shape, program_.first_axis, program_.end_axis));
    }
    add_operand(context.node.output(),
                {whole[kOuter], program_.gives_one ? 1 : whole[kAlong], whole[kInner]});
    layout_ = WordLayout::of(streamed, bytes_);
    const int64_t piece = is_across_lanes_ ? layout_.chunk : 1;
    axes = {{Family::kRows, whole[kOuter]},
            {Family::kReduction, whole[kAlong], program_.may_be_cut ? piece : whole[kAlong]},
            {Family::kColumns, whole[kInner], kColumnGranule}};
    if (!program_.gives_one && byte_size(input.type) == byte_size(types_.back()))
      reusable = {program_.inputs[0]};
  }

  std::optional<double> cycles(const Shape& size) const override {
    const int64_t vectors = is_across_lanes_ ? ceil_div(size[kAlong], layout_.lanes)
                                             : size[kAlong] * ceil_div(size[kInner], layout_.lanes);
    const double per_line = static_cast<double>(vectors) * program_.packets +
                            (is_across_lanes_ ? program_.folds * kPacketsAcrossLanes : 0);
    const int64_t calls = std::min(size[kOuter], ceil_div(size[kInner], layout_.chunk));
    return static_cast<double>(interval_) *
           (static_cast<double>(size[kOuter]) * per_line + static_cast<double>(calls) * kCallPackets);
  }

  void emit(const Box& tile, std::span<const Placed> placed, TileCode& code) const override {
    const bool loops_over_outer = tile.size[kOuter] >= ceil_div(tile.size[kInner], layout_.chunk);
    Shape part_size = tile.size;
    part_size[loops_over_outer ? kInner : kOuter] = loops_over_outer ? layout_.chunk : 1;
    for_each_block(tile, part_size, [&](const Box& part) { emit_call(part, placed, code); });
  }

 private:
  void emit_call(const Box& part, std::span<const Placed> placed, TileCode& code) const {
    const bool continues = part.start[kAlong] > 0;
    Shape variant = part.size;
    variant.push_back(continues ? 1 : 0);
    Shape arguments;
    std::vector<Stream> streams;
    std::vector<Address> starts;
    for (size_t at = 0; at < operands.size(); ++at) {
      const int64_t address =
          arguments.emplace_back(placed[at].address_of(part_touched(operands[at], part).start));
      Stream& stream = streams.emplace_back(Stream{types_[at], placed[at].strides});
      for (size_t axis = 0; axis < stream.steps.size(); ++axis)
        stream.steps[axis] *= operands[at].dimensions[axis].extent > 1 ? 1 : 0;
      starts.push_back(KernelBuilder::argument(static_cast<int>(at), address % bytes_ == 0));
      variant.insert(variant.end(), stream.steps.begin(), stream.steps.end());
      variant.push_back(starts.back().base_is_aligned ? 1 : 0);
    }
    code.call(
        variant, [&](KernelBuilder& builder) { build(builder, part.size, streams, starts, continues); },
        arguments);
  }

  void build(KernelBuilder& builder, const Shape& size, const std::vector<Stream>& streams,
             const std::vector<Address>& starts, bool continues) const {
    const auto lines = [&](int64_t count, size_t axis, int64_t stride, int64_t skipped, int64_t columns) {
      Walks walks(streams.size());
      for (size_t at = 0; at < walks.size(); ++at)
        walks[at] = {starts[at] + skipped * streams[at].steps[axis], stride * streams[at].steps[axis]};
      const WordLayout layout = is_across_lanes_ ? layout_ : layout_.cut_to(columns);
      // Short rows are mostly latency, which a second one can fill.
      builder.repeat(count, is_across_lanes_ && size[kAlong] <= layout.chunk ? 2 : 1, walks,
                     [&](std::span<const Address> at) {
                       LineWriter line(builder, streams, at,
                                       {is_across_lanes_, size[kAlong], layout, continues});
                       program_.write(line);
                     });
    };
    if (size[kInner] <= layout_.chunk) {
      lines(size[kOuter], kOuter, 1, 0, size[kInner]);
      return;
    }
    const int64_t rest = size[kInner] % layout_.chunk;
    lines(size[kInner] / layout_.chunk, kInner, layout_.chunk, 0, layout_.chunk);
    lines(rest > 0 ? 1 : 0, kInner, 0, size[kInner] - rest, rest);
  }

  LineProgram program_;
  bool is_across_lanes_ = false;
  std::vector<DataType> types_;
  WordLayout layout_;
};

}  // namespace

Line::Term Line::remembered(Term term) {
  return
      [term = std::move(term), known = std::make_shared<std::map<int64_t, Words>>()](const Element& element) {
        if (!element.place) return term(element);
        const auto found = known->find(*element.place);
        return found != known->end() ? found->second
                                     : known->emplace(*element.place, term(element)).first->second;
      };
}

Kernel make_line_kernel(const KernelContext& context, LineProgram program) {
  return std::make_unique<LineKernel>(context, std::move(program));
}

}  // namespace hexlane::kernels
