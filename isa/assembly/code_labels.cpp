#include "isa/assembly/code_labels.h"

#include <set>

#include "isa/assembly/packet_syntax.h"

namespace hexlane::assembly {

CodeLabels::CodeLabels(const Program& program) {
  std::set<std::string> taken;
  for (const auto& [packet, name] : program.labels) {
    if (is_free_name(name) && taken.insert(name).second) names_[packet].push_back(name);
  }
  const auto ensure_label = [&](int64_t packet) {
    if (names_.contains(packet)) return;
    std::string name = fmt::format("L{}", packet);
    while (!taken.insert(name).second) name += '_';
    names_[packet].push_back(name);
  };
  for (const Entry& entry : program.entries) {
    ensure_label(entry.packet);
    if (entry.again) ensure_label(*entry.again);
  }
  for (const Packet& packet : program.packets) {
    for (const Instruction& instruction : packet.instructions) {
      if (info(instruction.op).has_label()) ensure_label(instruction.immediate);
    }
  }
}

std::string CodeLabels::definitions(int64_t packet) const {
  std::string text;
  if (const auto found = names_.find(packet); found != names_.end()) {
    for (const std::string& label : found->second) text += label + ":\n";
  }
  return text;
}

std::string CodeLabels::format(const Packet& packet) const {
  return format_packet(packet, [this](int32_t target) { return name(target); });
}

}  // namespace hexlane::assembly
