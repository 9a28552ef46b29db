#include "compiler_bridge/schedule/tasks/hazards.h"

namespace hexlane::schedule {
namespace {

constexpr size_t kMostUsesKeptApart = 40;

int64_t past(int64_t address, int64_t column, int64_t pitch) {
  return ((address - column) % pitch + pitch) % pitch;
}

// Within a range that both have.
bool share_a_byte(const Access& a, const Access& b, Interval range) {
  for (const Access* one : {&a, &b}) {
    if (one->pitch == 0) continue;
    const int64_t start = past(range.begin, one->column, one->pitch);
    if (start >= one->width && start + range.size() <= one->pitch) return false;
  }
  if (a.pitch == 0 || b.pitch == 0) return true;
  const int64_t pitch = std::gcd(a.pitch, b.pitch);
  const int64_t start = past(b.column, a.column, pitch);
  return start < a.width || start + b.width > pitch;
}

bool has_columns_of(const Access& wide, const Access& narrow) {
  return wide.pitch == 0 || (narrow.pitch == wide.pitch &&
                             past(narrow.column, wide.column, wide.pitch) + narrow.width <= wide.width);
}

Access with_columns_of(Access access, const Access& other) {
  if (access.pitch != 0 && access.pitch == other.pitch)
    access.width = std::max(access.width, past(other.column, access.column, access.pitch) + other.width);
  if (access.pitch != other.pitch || access.width >= access.pitch) access.pitch = 0;
  return access;
}

}  // namespace

Access Access::to(const kernels::Placed& part, bool writes) {
  Access access{
      {part.address, part.address + part.element_bytes}, writes, 0, part.address, part.element_bytes};
  for (size_t axis = part.strides.size(); axis-- > 0;) {
    const int64_t count = part.box.size[axis];
    access.range.end += (count - 1) * part.strides[axis];
    if (access.pitch == 0 && part.strides[axis] == access.width) {
      access.width *= count;
    } else if (count > 1) {
      access.pitch = std::gcd(access.pitch, part.strides[axis]);
    }
  }
  if (access.width >= access.pitch) return {access.range, writes};
  // Whole rows add no byte of these columns, and let the tiles of one band have the same range.
  for (size_t axis = 0; axis < part.strides.size(); ++axis)
    access.range.begin -= part.strides[axis] < access.pitch ? part.box.start[axis] * part.strides[axis] : 0;
  access.range.begin = std::max<int64_t>(0, access.range.begin);
  access.range.end = access.range.begin + round_up(access.range.size(), access.pitch);
  return access;
}

void Hazards::find(const Access& access, int worker, Counts& needed) const {
  uses_.for_each(access.range, [&](Interval range, const std::vector<Use>& uses) {
    for (const Use& use : uses) {
      if (use.task <= needed[use.worker] || (!access.writes && !use.access.writes)) continue;
      // A unit's own writes land in order.
      if (access.writes && use.access.writes && use.worker == worker) continue;
      if (share_a_byte(access, use.access, range)) needed[use.worker] = use.task;
    }
  });
}

// A use that a later one of its worker's stands for is dropped. Past the limit, two are joined.
void Hazards::add(std::vector<Use>& uses, const Use& use) {
  const auto stands_for = [](const Use& later, const Use& old) {
    return later.worker == old.worker && later.task >= old.task && later.access.writes == old.access.writes &&
           has_columns_of(later.access, old.access);
  };
  if (std::ranges::any_of(uses, [&](const Use& other) { return stands_for(other, use); })) return;
  std::erase_if(uses, [&](const Use& other) { return stands_for(use, other); });
  uses.push_back(use);
  for (auto old = uses.begin(); uses.size() > kMostUsesKeptApart && old != uses.end(); ++old) {
    const auto later = std::find_if(old + 1, uses.end(), [&](const Use& other) {
      return other.worker == old->worker && other.access.writes == old->access.writes;
    });
    if (later == uses.end()) continue;
    *later = {with_columns_of(old->access, later->access), old->worker, std::max(old->task, later->task)};
    uses.erase(old);
    return;
  }
}

// The range becomes one piece with all the uses of those that it held. That can only add waits for older
// tasks.
std::vector<Hazards::Use> Hazards::take_uses(Interval range) {
  std::vector<Use> all;
  uses_.update(range, [&](Interval, std::vector<Use>& uses) {
    if (all.empty()) return all.swap(uses);
    for (const Use& use : uses) add(all, use);
  });
  return all;
}

void Hazards::record(const Access& access, int worker, int32_t task) {
  std::vector<Use> uses;
  if (!access.writes || access.pitch != 0) uses = take_uses(access.range);
  if (access.writes) std::erase_if(uses, [&](const Use& old) { return has_columns_of(access, old.access); });
  add(uses, {access, worker, task});
  uses_.assign(access.range, std::move(uses));
}

void Hazards::record_for_all(const Access& access, const Counts& tasks) {
  std::vector<Use> uses = take_uses(access.range);
  for (int worker = 0; worker < std::ssize(tasks); ++worker) {
    if (tasks[worker] > 0) add(uses, {access, worker, tasks[worker]});
  }
  uses_.assign(access.range, std::move(uses));
}

}  // namespace hexlane::schedule
