#include "hw/stress/workspace.h"

#include <ranges>

#include "isa/address_spaces.h"
#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane::stress {
namespace {

constexpr int64_t kSlotsBytes = kDescriptorSlots * kDescriptorBytes;
constexpr int64_t kConstantsBytes = int64_t{1} << 26;  // For each core.
constexpr int64_t kPaletteEntries = 256;

std::string format_descriptor(const Descriptor& descriptor) {
  const Transfer& transfer = descriptor.transfer;
  std::string text =
      fmt::format("  .descriptor {}={:#x}, dst={:#x}, bytes={}", transfer.fills ? "fill" : "src",
                  transfer.source, transfer.destination, transfer.run_bytes);
  for (size_t at = 0; at < transfer.axes.size(); ++at) {
    const TransferAxis& axis = transfer.axes[at];
    if (axis == TransferAxis{}) continue;
    text += fmt::format(", count{0}={1}, src_stride{0}={2}, dst_stride{0}={3}", at, axis.count,
                        axis.source_stride, axis.destination_stride);
  }
  if (transfer.is_indexed) text += ", indexed=1";
  if (descriptor.next != 0) text += fmt::format(", next={:#x}", descriptor.next);
  return text + "\n";
}

std::string format_bytes(std::span<const uint8_t> bytes) {
  constexpr size_t kBytesInLine = 64;
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += kBytesInLine)
    text +=
        fmt::format("  .hex \"{}\"\n", to_hex(bytes.subspan(at, std::min(kBytesInLine, bytes.size() - at))));
  return text;
}

std::string begin_data(int64_t address) { return fmt::format(".data data_{0:x}, at={0:#x}\n", address); }

std::string format_noise(int64_t address, int64_t bytes, int64_t seed, const Bytes& palette = {}) {
  return fmt::format(".random noise_{0:x}, {1}, at={0:#x}, seed={2}{3}\n", address, bytes, seed,
                     palette.empty() ? "" : fmt::format(", palette=\"{}\"", to_hex(palette)));
}

// The aligned range of that size in the area that is nearest to starting at `address`.
Interval nearest(Interval area, int64_t address, int64_t bytes, int64_t alignment) {
  const int64_t first = round_up(area.begin, alignment);
  const int64_t last = (area.end - bytes) & -alignment;
  ensure(first <= last, "a stress program's data fits its area");
  const int64_t begin = std::clamp(address & -alignment, first, last);
  return {begin, begin + bytes};
}

}  // namespace

Workspace::Workspace(const Machine& chip, const Repertoire& opcodes, Dice& source, Draft& draft, int64_t core)
    : machine(chip),
      repertoire(opcodes),
      dice(source),
      draft_(draft),
      core_(core),
      sharing_(dice.pick({0.0, 0.02, 0.1, 0.3})),
      chatter_(dice.pick({0.02, 0.1, 0.3})),
      next_constant_(kDramBase + core * kConstantsBytes) {
  const int64_t end = machine.tcm_bytes();
  if (dice.chance(0.5)) {
    tcm = {0, end - kSlotsBytes};
    tcm_slots = {tcm.end, end};
  } else {
    // A chain cannot lead to address 0.
    tcm_slots = {kDescriptorBytes, kDescriptorBytes + kSlotsBytes};
    tcm = {tcm_slots.end, end};
  }
  lay_out_dram();
}

// The regions lie across powers of two, to exercise every carry and every bit of an address.
void Workspace::lay_out_dram() {
  std::vector<int64_t> powers;
  for (int64_t power = 31 + core_; power <= 48; power += kMostCores) powers.push_back(int64_t{1} << power);
  dice.shuffle(powers);
  const auto across = [&](int64_t bytes, int64_t alignment) {
    const int64_t middle = powers.back();
    powers.pop_back();
    return nearest(info(Space::kDram).range, middle - dice.between(0, bytes), bytes, alignment);
  };
  const auto declare_scratch = [&](Interval range) {
    draft_.regions.push_back(
        {range, fmt::format(".scratch scratch_{0:x}, {1}, at={0:#x}\n", range.begin, range.size())});
    return range;
  };
  const auto some_bytes = [&] {
    const int64_t least =
        std::max<int64_t>(dice.pick({1 << 13, 1 << 13, 1 << 18}), 16 * machine.dma.burst_bytes);
    return least + dice.between(0, 255);
  };
  noise = across(some_bytes(), 1);
  draft_.regions.push_back({noise, format_noise(noise.begin, noise.size(), dice.bits(20))});
  scratch = declare_scratch(across(some_bytes(), 1));
  dram_slots = declare_scratch(across(kSlotsBytes, kDescriptorBytes));
}

Interval Workspace::place(Interval area, int64_t bytes, int64_t alignment) {
  int64_t address = dice.between(area.begin, std::max(area.begin, area.end - bytes));
  if (dice.chance(0.3)) address &= -machine.tcm.bank_bytes;
  if (dice.chance(0.06)) address = dice.pick({area.begin, area.end});
  return nearest(area, address, bytes, alignment);
}

Interval Workspace::place_on_written(Interval area, int64_t bytes, int64_t alignment) {
  for (const Interval& last : std::views::reverse(written_)) {
    if (!area.contains(last) || dice.chance(0.4)) continue;
    const int64_t shift = dice.chance(0.4) ? 0 : dice.between(1 - bytes, last.size() - 1);
    return nearest(area, last.begin + shift, bytes, alignment);
  }
  return place(area, bytes, alignment);
}

Interval Workspace::place_apart(Interval area, int64_t bytes, int64_t alignment) {
  Interval range;
  for (int tries = 0; tries < 16; ++tries) {
    range = place(area, bytes, alignment);
    if (std::ranges::none_of(in_use_, [&](Interval other) { return other.overlaps(range); })) break;
  }
  return in_use_.emplace_back(range);
}

Interval Workspace::place_result(Interval area, int64_t bytes) {
  return shares() ? place_on_written(area, bytes) : place_apart(area, bytes);
}

Interval Workspace::declare(int64_t bytes, int64_t alignment,
                            const std::function<std::string(int64_t)>& text) {
  const int64_t address = round_up(next_constant_, alignment);
  next_constant_ = address + bytes;
  draft_.regions.push_back({{address, next_constant_}, text(address)});
  return draft_.regions.back().range;
}

Interval Workspace::declare_descriptors(int64_t count,
                                        const std::function<std::vector<Descriptor>(int64_t)>& make) {
  return declare(count * kDescriptorBytes, kDescriptorBytes, [&](int64_t address) {
    std::string text = begin_data(address);
    for (const Descriptor& descriptor : make(address)) text += format_descriptor(descriptor);
    return text;
  });
}

Step Workspace::copy(int engine, Interval from, int64_t to) {
  const Interval descriptor = declare_descriptors(1, [&](int64_t) {
    return std::vector{Descriptor{{.source = from.begin, .destination = to, .run_bytes = from.size()}}};
  });
  Step step = begin({Actor::Kind::kDma, engine});
  step.add({Op::kDmaStart, {static_cast<uint8_t>(engine), step.hold(descriptor.begin)}});
  step.uses = {{descriptor}, {from}, {{to, to + from.size()}, true}};
  return step;
}

Interval Workspace::preload_from(Interval constant, int64_t alignment) {
  const Interval range = place_apart(tcm, constant.size(), alignment);
  const auto engine = static_cast<int>(dice.between(0, machine.dma.engines - 1));
  Step& step = preloads_.emplace_back(copy(engine, constant, range.begin));
  step.group = -std::ssize(preloads_);
  return range;
}

Interval Workspace::preload(const Bytes& contents, int64_t alignment) {
  const auto text = [&](int64_t address) { return begin_data(address) + format_bytes(contents); };
  return preload_from(declare(std::ssize(contents), 1, text), alignment);
}

Interval Workspace::preload(int64_t bytes, int64_t element_bytes, int64_t alignment,
                            const ElementSource& element) {
  const int64_t count = std::max<int64_t>(1, bytes / element_bytes);
  Bytes elements(std::min(count, kPaletteEntries) * element_bytes);
  for (size_t at = 0; at < elements.size(); at += element_bytes) {
    const uint64_t bits = element();
    std::memcpy(&elements[at], &bits, element_bytes);
  }
  if (count < kPaletteEntries) return preload(elements, alignment);
  const auto text = [&](int64_t address) {
    return format_noise(address, count * element_bytes, dice.bits(20), elements);
  };
  return preload_from(declare(count * element_bytes, 1, text), alignment);
}

Interval Workspace::preload_noise(int64_t bytes, int64_t alignment) {
  const auto text = [&](int64_t address) { return format_noise(address, bytes, dice.bits(20)); };
  return preload_from(declare(bytes, 1, text), alignment);
}

Step Workspace::begin(Actor actor) {
  const bool can_wait = repertoire.supports(actor.wait(0, 0, 0).op);
  return {.core = core_, .group = group_, .actor = actor, .sender_waits = dice.chance(0.15) || !can_wait};
}

// A wait for 0 or less passes at once, whatever the low half of the count looks like.
void Workspace::add_idle_wait(Step& step) {
  const auto count = dice.pick<int64_t>({0, -1, INT32_MIN, 5 - (int64_t{1} << 32), INT64_MIN + 1});
  const uint8_t number = step.hold(count);
  step.add(step.actor.wait(dice.between(0, kTokens - 1), number, 0));
}

void Workspace::add(Step step) {
  // A thread's steps are single packets, so it has many more of them.
  const double chatter = step.actor.kind == Actor::Kind::kThread ? chatter_ / 6 : chatter_;
  step.signals |= repertoire.draws(step.actor.signal(0).op) && dice.chance(chatter);
  if (repertoire.draws(step.actor.wait(0, 0, 0).op) && dice.chance(chatter)) {
    if (steps_.empty() || dice.chance(0.3)) {
      add_idle_wait(step);
    } else {
      step.awaits = steps_[std::ssize(steps_) - dice.scaled(std::ssize(steps_))].actor;
    }
  }
  for (const Use& use : step.uses) {
    if (use.writes) written_.push_back(use.range);
  }
  steps_.push_back(std::move(step));
}

void Workspace::finish() {
  std::ranges::move(preloads_, std::back_inserter(draft_.steps));
  std::ranges::move(steps_, std::back_inserter(draft_.steps));
}

}  // namespace hexlane::stress
