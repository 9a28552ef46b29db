#include "hw/export/recording.h"

#include <fmt/format.h>

#include <array>
#include "isa/encoding.h"
#include "isa/support/file_claims.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane {
namespace {

constexpr int kExportVersion = 1;

using Data = Recording::Data;

// As one number, so that %h puts byte i in bits 8i and up.
std::string as_number(const Bytes& bytes) { return to_hex(Bytes(bytes.rbegin(), bytes.rend())); }

uint64_t as_bits(int64_t value) { return static_cast<uint64_t>(value); }

template <typename... Args>
void add_line(std::string& text, fmt::format_string<Args...> format, Args&&... args) {
  fmt::format_to(std::back_inserter(text), format, std::forward<Args>(args)...);
  text += '\n';
}

std::string format_memory(const std::vector<Data>& lines, bool has_steps) {
  std::vector<const Data*> sorted;
  sorted.reserve(lines.size());
  for (const Data& line : lines) sorted.push_back(&line);
  std::ranges::stable_sort(sorted, {}, has_steps ? &Data::step : &Data::place);
  std::string text;
  for (const Data* line : sorted) {
    if (has_steps) text += fmt::format("{:x} ", line->step);
    add_line(text, "{:x} {:x} {}", line->place, line->bytes.size(), as_number(line->bytes));
  }
  return text;
}

std::string format_registers(const std::vector<Data>& lines) {
  std::string text;
  for (const Data& line : lines) add_line(text, "{:x} {:x} {}", line.step, line.place, as_number(line.bytes));
  return text;
}

std::string format_commands(const std::vector<Recording::Step>& steps) {
  std::string text;
  for (size_t at = 0; at < steps.size(); ++at) {
    const auto& [op, selector, values] = steps[at].command;
    add_line(text, "{:x} {:x} {:x} {:x} {:x} {:x} {:x} {:x}", at, steps[at].packet, steps[at].after,
             static_cast<int>(op), selector, as_bits(values[0]), as_bits(values[1]), as_bits(values[2]));
  }
  return text;
}

std::string format_signals(const std::vector<Recording::Step>& steps) {
  std::string text;
  for (size_t at = 0; at < steps.size(); ++at) {
    if (steps[at].command.is_signal()) add_line(text, "{:x} {:x}", at, steps[at].command.selector);
  }
  return text;
}

std::string format_packets(const std::vector<Recording::Step>& steps) {
  std::string text;
  for (size_t at = 0; at < steps.size(); ++at) {
    const Recording::Step& step = steps[at];
    std::array<Packet, 1> packet;
    packet[0].instructions.reserve(step.operations.size());
    for (const auto& operation : step.operations) packet[0].instructions.push_back(operation.instruction);
    const std::vector<uint64_t> words = encode(packet);
    for (size_t slot = 0; slot < words.size(); ++slot) {
      const auto [s, n] = step.operations[slot].scalars;
      add_line(text, "{:x} {:x} {:x} {:016x} {:x} {:x}", at, step.packet, step.after, words[slot], as_bits(s),
               as_bits(n));
    }
  }
  return text;
}

constexpr std::array kExportFiles{"packets.txt",  "presets.txt", "registers.txt", "commands.txt",
                                  "signals.txt",  "memory.txt",  "updates.txt",   "writes.txt",
                                  "machine.yaml", "manifest.txt"};

}  // namespace

void claim_export_files(const std::string& folder) {
  FileClaims::outputs("--out", folder, {kExportFiles.begin(), kExportFiles.end()});
}

void write_export_files(const Recording& recording, const Machine& machine, const std::string& folder) {
  FileBatch files(folder);
  const auto add = [&](const char* name, const std::string& text) { files.add(folder + "/" + name, text); };
  // An earlier export of another block may have left others.
  for (const char* name : kExportFiles) files.remove(folder + "/" + name);
  if (recording.block == RtlBlock::kVector) {
    add("packets.txt", format_packets(recording.steps));
    add("presets.txt", format_registers(recording.presets));
    add("registers.txt", format_registers(recording.results));
  } else {
    add("commands.txt", format_commands(recording.steps));
    add("signals.txt", format_signals(recording.steps));
  }
  add("memory.txt", format_memory(recording.memory, false));
  add("updates.txt", format_memory(recording.updates, true));
  add("writes.txt", format_memory(recording.writes, true));
  add("machine.yaml", to_yaml(machine));
  add("manifest.txt",
      fmt::format("hexlane-export {:x}\nblock {}\ninstance {:x}\nsteps {:x}\n", kExportVersion,
                  name_of(recording.block), recording.instance, recording.steps.size()));
  files.commit();
}

}  // namespace hexlane
