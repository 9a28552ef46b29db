#include "compiler_bridge/kernels/builder/kernel_builder.h"

#include "compiler_bridge/kernels/builder/packer.h"
#include "compiler_bridge/kernels/builder/register_allocator.h"
#include "isa/support/error.h"
#include "isa/support/integers.h"

namespace hexlane::kernels {
namespace {

// From the most overlap to the fewest registers.
constexpr std::array<size_t, 8> kWindows{96, 64, 48, 32, 20, 12, 6, 1};

// Packed a few at a time, since each takes a scalar register on the way.
constexpr size_t kPrologueOperations = 16;

void run_steps(int64_t first, int64_t end, const std::vector<KernelBuilder::Walk>& walks,
               const KernelBuilder::Body& body) {
  for (int64_t step = first; step < end; ++step) {
    std::vector<Address> addresses;
    addresses.reserve(walks.size());
    for (const KernelBuilder::Walk& walk : walks) addresses.push_back(walk.start + step * walk.step);
    body(addresses);
  }
}

}  // namespace

void KernelBuilder::emit(Op op, Operands operands, int64_t immediate) {
  ensure(fits_int32(immediate), "a kernel's offset does not fit an immediate");
  Operation operation{op, {}, static_cast<int32_t>(immediate)};
  std::ranges::copy(operands, operation.fields.begin());
  blocks_.back().operations.push_back(operation);
}

Ref KernelBuilder::define(OperandKind kind, Op op, Operands inputs, int64_t immediate) {
  const Ref result{static_cast<int>(kinds_.size())};
  kinds_.push_back(kind);
  emit(op, {result}, immediate);
  std::ranges::copy(inputs, blocks_.back().operations.back().fields.begin() + 1);
  return result;
}

Vector KernelBuilder::invariant(int32_t word) {
  if (const auto found = hoisted_.find(word); found != hoisted_.end()) return found->second;
  if (shared_ && shared_->contains(word)) return shared_->at(word);
  std::vector<Operation>& operations = blocks_.back().operations;
  const int64_t before = std::ssize(operations);
  const Vector lanes = splat(Op::kVsplatW, word);
  if (hoisted_.size() < favours_.invariants) {
    prologue_.insert(prologue_.end(), operations.begin() + before, operations.end());
    operations.resize(before);
    hoisted_.emplace(word, lanes);
  } else if (shared_) {
    for (Operation& operation : std::span(operations).subspan(before)) operation.is_shared = true;
    shared_->emplace(word, lanes);
  }
  return lanes;
}

void KernelBuilder::assign(Vector variable, Vector value) {
  std::vector<Operation>& operations = blocks_.back().operations;
  if (!operations.empty() && operations.back().fields[0].value == value.value &&
      !operations.back().is_shared && kinds_[value.value] == OperandKind::kVector &&
      !info(operations.back().op).operands[0].read) {
    operations.back().fields[0] = variable;
  } else {
    emit(Op::kVmov, {variable, value});
  }
}

void KernelBuilder::side_by_side(size_t count, const std::function<void(size_t)>& write) {
  std::vector<Operation>& operations = blocks_.back().operations;
  for (size_t first = 0; first < count; first += favours_.strands) {
    const int64_t before = std::ssize(operations);
    std::vector<std::pair<size_t, Operation>> woven;
    if (favours_.shares_values) shared_.emplace();
    for (size_t strand = first; strand < std::min(count, first + favours_.strands); ++strand) {
      write(strand);
      // The first strand makes the shared values, and the others stay behind it.
      size_t position = 0;
      for (const Operation& operation : std::span(operations).subspan(before)) {
        woven.emplace_back(position, operation);
        position += operation.is_shared ? 0 : 1;
      }
      operations.resize(before);
    }
    shared_.reset();
    std::ranges::stable_sort(woven, {}, &std::pair<size_t, Operation>::first);
    for (const auto& [position, operation] : woven) operations.push_back(operation);
  }
}

Vector KernelBuilder::load(Address from, int64_t bytes) {
  if (!is_whole(bytes)) return vector(Op::kVldn, {from.base, constant(bytes)}, from.offset);
  return vector(is_aligned(from) ? Op::kVld : Op::kVldu, {from.base}, from.offset);
}

void KernelBuilder::store(Address to, Vector value, int64_t bytes) {
  if (is_whole(bytes)) {
    emit(is_aligned(to) ? Op::kVst : Op::kVstu, {to.base, value}, to.offset);
  } else {
    emit(Op::kVstn, {to.base, value, constant(bytes)}, to.offset);
  }
}

void KernelBuilder::repeat(int64_t count, int64_t unroll, const std::vector<Walk>& walks, const Body& body) {
  const int64_t trips = count / unroll >= 2 ? count / unroll : 0;
  if (trips > 0) loop(trips, unroll, walks, body);
  run_steps(trips * unroll, count, walks, body);
}

void KernelBuilder::repeat_in_chunks(int64_t length, int64_t chunk, int64_t unroll, std::vector<Walk> walks,
                                     const std::function<void(std::span<const Address>, int64_t)>& body) {
  repeat(length / chunk, unroll, walks, [&](std::span<const Address> at) { body(at, chunk); });
  if (length % chunk == 0) return;
  for (Walk& walk : walks) walk.start = walk.start + length / chunk * walk.step;
  repeat(1, 1, walks, [&](std::span<const Address> at) { body(at, length % chunk); });
}

void KernelBuilder::loop(int64_t trips, int64_t unroll, const std::vector<Walk>& walks, const Body& body) {
  std::vector<Walk> moving = walks;
  for (Walk& walk : moving) {
    if (walk.step == 0) continue;
    walk.start = {scalar(Op::kMov, {walk.start.base}, walk.start.offset), 0,
                  is_aligned(walk.start) && walk.step * unroll % vector_bytes() == 0};
  }
  const size_t before = blocks_.size() - 1;
  blocks_.emplace_back();
  run_steps(0, unroll, moving, body);
  for (const Walk& walk : moving) {
    if (walk.step != 0) emit(Op::kMov, {walk.start.base, walk.start.base}, walk.step * unroll);
  }
  int level = 0;
  for (const Block& inner : std::span(blocks_).subspan(before + 1))
    level = std::max(level, inner.ends_loop + 1);
  ensure(level < kHardwareLoops && fits_int32(trips), "a kernel's loops do not fit the hardware");
  orders_a_trip_ = orders_a_trip_ || (level == 0 && blocks_.size() > before + 2);
  blocks_[before].operations.push_back(
      {level == 0 ? Op::kLoop0 : Op::kLoop1, {}, static_cast<int32_t>(trips)});
  blocks_.back().ends_loop = level;
  loops_.push_back({static_cast<int64_t>(before) + 1, std::ssize(blocks_)});
  blocks_.emplace_back();
}

std::optional<std::vector<Packet>> KernelBuilder::finish() {
  emit(Op::kRet, {Ref{-1, kLinkRegister}});
  for (const size_t window : kWindows) {
    if (window < favours_.least_window) break;
    std::vector<Bundle> code;
    for (size_t at = 0; at < prologue_.size(); at += kPrologueOperations) {
      const auto some =
          std::span(prologue_).subspan(at, std::min(kPrologueOperations, prologue_.size() - at));
      std::ranges::move(pack(some, machine_, window), std::back_inserter(code));
    }
    std::vector<int64_t> starts;
    for (const Block& block : blocks_) {
      starts.push_back(std::ssize(code));
      std::ranges::move(pack(block.operations, machine_, window), std::back_inserter(code));
      if (block.ends_loop >= 0) code.back().ends_loop.at(block.ends_loop) = true;
    }
    std::vector<Interval> loops;
    loops.reserve(loops_.size());
    for (const Interval& blocks : loops_) loops.push_back({starts[blocks.begin], starts[blocks.end]});
    if (const auto registers = allocate_registers(code, kinds_, loops)) {
      std::vector<Packet> packets;
      packets.reserve(code.size());
      for (const Bundle& bundle : code) packets.push_back(to_packet(bundle, *registers));
      return packets;
    }
  }
  return std::nullopt;
}

}  // namespace hexlane::kernels
