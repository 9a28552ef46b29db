#include "compiler_bridge/kernels/lines/pool_run.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler_bridge/kernels/lanes/limits.h"
#include "isa/support/region.h"

namespace hexlane::kernels {
namespace {

using Planes = PoolLanes::Planes;

constexpr int64_t kVectorsForRows = 14;  // The registers that may hold what windows share.
constexpr int64_t kMostVectorsOfARow = 4;
constexpr int64_t kUsualRowsAtOnce = 8;

// These bound the size of the code.
constexpr int64_t kMostLoadsWithoutALoop = 32;
constexpr int64_t kLoadsOfATrip = 16;
constexpr int64_t kMostLoadsForSharing = 256;

}  // namespace

// One step along the run, for all of its rows.
class RunPlan::StepWriter {
 public:
  StepWriter(KernelBuilder& builder, const RunPlan& plan, const Image& input, int64_t elements,
             int64_t readable)
      : builder_(builder),
        plan_(plan),
        lanes_(*plan.lanes_),
        input_(input),
        elements_(elements),
        readable_(readable) {}

  // The windows that begin before the end of the first all meet there. Each joins what lies above that row,
  // which is built upwards, to what lies below it, which is built downwards.
  void fold_windows(std::span<const Window> windows, const std::function<void(size_t, Planes)>& take) {
    for (const Window& window : windows) cuts_.insert({window.rows.begin, window.rows.end});
    for (size_t next = 0; next < windows.size();) {
      const int64_t meeting = windows[next].rows.end;
      std::map<int64_t, Row> above;
      Row total;
      for (auto cut = cuts_.find(meeting); *cut > windows[next].rows.begin;) {
        --cut;
        above[*cut] = total = joined(total, band_from(*cut));
      }
      total.clear();
      for (auto cut = cuts_.find(meeting); next < windows.size() && windows[next].rows.begin < meeting;
           ++next) {
        for (; *cut < windows[next].rows.end; ++cut) total = joined(total, band_from(*cut));
        take(next, across(joined(above.at(windows[next].rows.begin), total)));
      }
    }
  }

 private:
  using Row = std::vector<Planes>;  // A chunk after another.

  Row joined(Row first, const Row& second) const {
    if (first.empty()) return second;
    for (size_t at = 0; at < second.size(); ++at) first[at] = lanes_.combine(builder_, first[at], second[at]);
    return first;
  }

  // The rows from one cut to the next, which no window parts.
  const Row& band_from(int64_t first) {
    Row& band = bands_[first];
    if (!band.empty()) return band;
    const Repeat rows{*cuts_.upper_bound(first) - first, input_.row_bytes};
    const Address corner = input_.start + first * input_.row_bytes;
    if (!plan_.shifts_)
      return band = {fold_taps(corner, rows, {plan_.run_.columns, input_.pixel_bytes}, elements_)};
    for (int64_t at = 0; at < elements_ + plan_.halo(); at += lanes_.chunk()) {
      band.push_back(fold_taps(corner + at * lanes_.input_bytes(), rows, {1, 0},
                               std::min(lanes_.chunk(), readable_ - at)));
    }
    return band;
  }

  // There is one hardware loop left, and the longer side gets it.
  Planes fold_taps(Address corner, Repeat lines, Repeat within, int64_t elements) const {
    if (lines.count < within.count) std::swap(lines, within);
    const auto fold_lines = [&](Address first, int64_t count) {
      std::vector<Address> taps;
      taps.reserve(count * within.count);
      for (int64_t tap = 0; tap < count * within.count; ++tap)
        taps.push_back(first + tap / within.count * lines.stride + tap % within.count * within.stride);
      return lanes_.fold(builder_, taps, elements);
    };
    if (lines.count * within.count <= kMostLoadsWithoutALoop) return fold_lines(corner, lines.count);
    const Planes totals = lanes_.identity(builder_, elements);
    const int64_t group = std::max<int64_t>(1, kLoadsOfATrip / within.count);
    builder_.repeat_in_chunks(lines.count, group, 1, {{corner, group * lines.stride}},
                              [&](std::span<const Address> at, int64_t count) {
                                const Planes more = fold_lines(at[0], count);
                                for (size_t plane = 0; plane < more.size(); ++plane)
                                  builder_.assign(totals[plane],
                                                  lanes_.combine(builder_, totals[plane], more[plane]));
                              });
    return totals;
  }

  Planes across(const Row& row) const {
    std::map<std::pair<int64_t, int64_t>, Planes> known;
    return plan_.shifts_ ? over_columns(row, plan_.run_.columns, 0, known) : row[0];
  }

  // Windows of so many columns, for one chunk of the row, from those of half as many. Lanes that reach past
  // the row are never stored.
  Planes over_columns(const Row& row, int64_t columns, int64_t chunk,
                      std::map<std::pair<int64_t, int64_t>, Planes>& known) const {
    chunk = std::min(chunk, std::ssize(row) - 1);
    if (columns == 1) return row[chunk];
    Planes& result = known[{columns, chunk}];
    if (!result.empty()) return result;
    const auto left = static_cast<int64_t>(std::bit_floor<uint64_t>(columns - 1));
    const auto [chunks, rest] = std::div(left * plan_.run_.channels, lanes_.chunk());
    Planes right = over_columns(row, columns - left, chunk + chunks, known);
    if (rest > 0)
      right =
          lanes_.shifted(builder_, right, over_columns(row, columns - left, chunk + chunks + 1, known), rest);
    return result = lanes_.combine(builder_, over_columns(row, left, chunk, known), right);
  }

  KernelBuilder& builder_;
  const RunPlan& plan_;
  const PoolLanes& lanes_;
  Image input_;
  int64_t elements_;
  int64_t readable_;  // The elements of a row that may be loaded for shifting.
  std::set<int64_t> cuts_;
  std::map<int64_t, Row> bands_;
};

RunPlan::RunPlan(const PoolLanes& lanes, const PoolRun& run)
    : lanes_(&lanes),
      run_(run),
      step_(std::min(units(), is_flat(run) ? lanes.chunk() : pixels_in_chunk(lanes, run))) {
  if (!run.is_dense || !lanes.can_shift() || run.columns == 1) return;
  // A shorter step may leave room for the halo in the same chunk.
  const int64_t room = lanes.chunk() - halo();
  const int64_t shorter =
      is_flat(run) ? room : ceil_div(room - run.channels + 1, run.stride[1] * run.channels);
  for (const int64_t step : {step_, std::min(step_, shorter)}) {
    if (step < 1) continue;
    RunPlan other = *this;
    other.step_ = step;
    other.shifts_ = true;
    if (other.chunks_of_a_row() * lanes.planes() <= kMostVectorsOfARow &&
        other.packets(kUsualRowsAtOnce) < packets(kUsualRowsAtOnce))
      *this = other;
  }
}

int64_t RunPlan::pixels_in_chunk(const PoolLanes& lanes, const PoolRun& run) {
  if (!run.is_dense || !lanes.can_pack() || run.channels > lanes.chunk() ||
      !(run.has_control || packs_by_dealing(run)))
    return 1;
  return (lanes.chunk() - run.channels) / (run.stride[1] * run.channels) + 1;
}

bool RunPlan::packs_by_dealing(const PoolRun& run) {
  return std::has_single_bit<uint64_t>(run.channels * run.stride[1]);
}

// Each stage of vrdelta gives every byte one more bit of its final place, from the lowest. Bytes that keep
// their order and close up never meet on the way.
Bytes RunPlan::packing_control(const PoolLanes& lanes, const PoolRun& run) {
  const int64_t pixel = run.channels * lanes.output_bytes();
  Bytes control(lanes.chunk() * lanes.output_bytes());
  for (int64_t to = 0; to < pixels_in_chunk(lanes, run) * pixel; ++to) {
    const int64_t from = to / pixel * run.stride[1] * pixel + to % pixel;
    for (int64_t bit = 1; bit < std::ssize(control); bit *= 2)
      control[(from & -2 * bit) | (to & (2 * bit - 1))] |= (from ^ to) & bit;
  }
  return control;
}

int64_t RunPlan::elements_in(int64_t units) const {
  return is_flat(run_) ? units : ((units - 1) * run_.stride[1] + 1) * run_.channels;
}

int64_t RunPlan::rows_at_once() const {
  const int64_t height = run_.window_rows;
  const int64_t overlapping = ceil_div(height, run_.stride[0]);
  const int64_t bands = height % run_.stride[0] == 0 ? overlapping : 2 * overlapping - 1;
  const int64_t kept = kVectorsForRows / (chunks_of_a_row() * lanes_->planes());
  // Windows that all meet in one row need no band twice.
  const int64_t rows =
      bands < kept ? std::max(kUsualRowsAtOnce, overlapping) : std::min(overlapping, kept - 1);
  const int64_t most_loads = overlapping > 1 ? kMostLoadsForSharing : kMostLoadsWithoutALoop;
  return std::min(rows, 1 + most_loads / (std::min(height, run_.stride[0]) * loads_of_a_row()));
}

// Each doubling of the window takes one for each chunk that the next still needs, unless it moves whole
// chunks.
int64_t RunPlan::shifts_of_a_row() const {
  int64_t shifts = 0;
  for (int64_t columns = 1; shifts_ && columns < run_.columns; columns *= 2) {
    if (columns * run_.channels % lanes_->chunk() != 0)
      shifts += 4 * columns <= run_.columns ? chunks_of_a_row() : 1;
  }
  return shifts * lanes_->planes();
}

double RunPlan::packets(int64_t rows) const {
  const int64_t calls = ceil_div(rows, rows_at_once());
  const int64_t new_rows = std::min(run_.window_rows, run_.stride[0]);
  const int64_t loads = (rows * new_rows + calls * (run_.window_rows - new_rows)) * loads_of_a_row();
  const double finish = lanes_->packets_to_store(elements_in(step_), run_.window_rows * run_.columns) +
                        static_cast<double>(shifts_of_a_row() + (packs() ? 1 : 0));
  return static_cast<double>(ceil_div(units(), step_)) *
             (static_cast<double>(loads) * lanes_->packets_to_fold() + static_cast<double>(rows) * finish) +
         static_cast<double>(calls * kCallPackets);
}

void RunPlan::write(KernelBuilder& builder, const Image& input, const Image& output,
                    std::span<const Window> windows, Address control) const {
  const bool flat = is_flat(run_);
  const Vector places = packs() && run_.has_control ? builder.load(control) : Vector{};
  const auto packer = [&](Vector pixels) {
    if (run_.has_control) return builder.vector(Op::kVrdelta, {pixels, places});
    for (int64_t stride = run_.stride[1]; stride > 1; stride /= 2)
      pixels = builder.pair(Op::kVdeal, {pixels, pixels, builder.constant(-output.pixel_bytes)}).low();
    return pixels;
  };
  const auto write_step = [&](std::span<const Address> at, int64_t units, int64_t readable) {
    std::optional<PoolLanes::Packing> packing;
    if (packs() && units > 1) packing = {packer, units * output.pixel_bytes};
    StepWriter(builder, *this, {at[0], input.row_bytes, input.pixel_bytes}, elements_in(units), readable)
        .fold_windows(windows, [&](size_t row, Planes totals) {
          lanes_->store(builder, at[1] + static_cast<int64_t>(row) * output.row_bytes, std::move(totals),
                        elements_in(units), {windows[row].rows.size() * run_.columns, windows[row].divisor},
                        packing);
        });
  };
  std::vector<KernelBuilder::Walk> walks{
      {input.start, step_ * (flat ? lanes_->input_bytes() : run_.stride[1] * input.pixel_bytes)},
      {output.start, step_ * (flat ? lanes_->output_bytes() : output.pixel_bytes)}};
  // A whole aligned vector is quicker to load than part of one, so steps load more than they need while the
  // run goes on that far.
  const int64_t whole_chunks = chunks_of_a_row() * lanes_->chunk();
  const int64_t beyond = (elements_in(units()) + halo() - whole_chunks) * lanes_->input_bytes();
  const bool is_aligned =
      input.start.base_is_aligned && (input.row_bytes | walks[0].step) % builder.vector_bytes() == 0;
  const int64_t roomy =
      shifts_ && is_aligned && beyond >= 0 ? std::min(beyond / walks[0].step + 1, units() / step_) : 0;
  builder.repeat(roomy, 1, walks, [&](std::span<const Address> at) { write_step(at, step_, whole_chunks); });
  for (KernelBuilder::Walk& walk : walks) walk.start = walk.start + roomy * walk.step;
  builder.repeat_in_chunks(units() - roomy * step_, step_, 1, walks,
                           [&](std::span<const Address> at, int64_t units) {
                             write_step(at, units, elements_in(units) + halo());
                           });
}

}  // namespace hexlane::kernels
