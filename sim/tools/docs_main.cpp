// Rewrites the tables of the manual that come from the instruction table, the config keys and the operators.
// Each stands between <!-- generated: NAME --> and <!-- end --> in a page of the given folder.

#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>

#include "compiler_bridge/import/format_table.h"
#include "compiler_bridge/interface/optimisations.h"
#include "isa/machine/machine.h"
#include "isa/packet_rules.h"
#include "isa/semantics/matrix_registers.h"
#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"
#include "sim/run/request.h"

namespace hexlane {
namespace {

using Cells = std::vector<std::string>;

std::string row(const Cells& cells) {
  std::string text = "|";
  for (const std::string& cell : cells) {
    text += ' ';
    for (const char letter : cell) text.append(letter == '|' || letter == '*' ? "\\" : "").push_back(letter);
    text += " |";
  }
  return text + "\n";
}

std::string heading(const Cells& cells) { return row(cells) + row(Cells(cells.size(), "---")); }
std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

Cells instruction_cells(const OpInfo& op) {
  return {code(op.mnemonic), fmt::format("{:#05x}", static_cast<int>(op.op)), code(op.signature),
          std::string(rules(op.op_class).name), std::string(op.meaning)};
}

std::string instructions() {
  std::string text = heading({"Instruction", "Opcode", "Operands", "Class", "Meaning", "HVX"});
  for (const OpInfo& op : instruction_table()) {
    Cells cells = instruction_cells(op);
    cells.push_back(code(op.hvx_intrinsic));
    text += row(cells);
  }
  return text;
}

std::string control_instructions() {
  std::string text = heading({"Instruction", "Opcode", "Operands", "Class", "Meaning"});
  for (const OpInfo& op : instruction_table()) {
    if (!op.is_vector()) text += row(instruction_cells(op));
  }
  return text;
}

std::string classes() {
  const auto choices = [](const std::vector<uint16_t>& sets) {
    Cells alternatives;
    alternatives.reserve(sets.size());
    for (const uint16_t set : sets) alternatives.push_back(join(resource_names(set), " + "));
    return join(alternatives, ", or ");
  };
  std::string text = heading({"Class", "Slots", "Units", "Reads early"});
  for (const ClassRules& rule : class_rules()) {
    text += row(
        {std::string(rule.name), choices(rule.slots), choices(rule.units), rule.reads_early ? "yes" : ""});
  }
  return text;
}

std::string matrix_registers() {
  std::string text = heading({"Number", "Register", "Range", "At reset", "Meaning"});
  int number = 0;
  for (const MatrixRegisterInfo& one : matrix_register_table()) {
    text += row({std::to_string(number++), code(one.name), fmt::format("{} to {}", one.min, one.max),
                 std::to_string(MatrixRegisters{}.*one.member), std::string(one.meaning)});
  }
  return text;
}

std::string config_keys() {
  const Machine base = load_machine("base");
  const Machine tiny = load_machine("tiny");
  std::string text = heading({"Key", "`base`", "`tiny`", "Range", "Binds", "Meaning"});
  for (const MachineKey& key : machine_keys()) {
    if ((key.flags & MachineKey::kOfToolchain) != 0) continue;
    const char* steps = (key.flags & MachineKey::kPowerOfTwo) != 0 ? ", power of 2" : "";
    text += row({code(key.name), key.text(base), key.text(tiny),
                 key.choices.empty() ? fmt::format("{} to {}{}", key.min, key.max, steps)
                                     : join({key.choices.begin(), key.choices.end()}, ", "),
                 (key.flags & MachineKey::kBindsPrograms) != 0 ? "yes" : "", std::string(key.meaning)});
  }
  return text;
}

std::string toolchain_keys() {
  const Machine qnn = load_machine("base", {"toolchain=qnn"});
  std::string text = heading({"Key", "`qnn`", "Range", "Unit", "Meaning"});
  for (const MachineKey& key : machine_keys()) {
    if ((key.flags & MachineKey::kOfToolchain) == 0) continue;
    const bool is_switch = (key.flags & MachineKey::kSwitch) != 0;
    text +=
        row({code(key.name), key.text(qnn), is_switch ? "0 or 1" : fmt::format("{} to {}", key.min, key.max),
             is_switch ? "switch" : std::string(key.unit), std::string(key.meaning)});
  }
  return text;
}

std::string run_options() {
  std::string text = heading({"Flag", "In Python", "`compile`", "Sweeps", "Meaning"});
  for (const sim::Option& option : sim::run_options()) {
    text += row({code(fmt::format("{}{}{}", option.flag, option.form.empty() ? "" : " ", option.form)),
                 code(option.name), option.is_for_compiling() ? "yes" : "",
                 option.has(sim::Option::kInSweeps) ? "yes" : "", fmt::format("{}.", option.help)});
  }
  return text;
}

std::string optimisations() {
  std::string text = heading({"Name", "What it does"});
  for (const auto& [name, meaning] : kOptimisations) text += row({code(name), std::string(meaning)});
  return text;
}

template <typename... Operators>
std::string operator_rows(const std::variant<Operators...>*) {
  const auto describe = []<typename Operator>(const Operator*) {
    std::string meaning(Operator::kMeaning);
    if constexpr (requires { Operator::kKindNames; })
      meaning +=
          fmt::format(" Kinds: {}.", join({Operator::kKindNames.begin(), Operator::kKindNames.end()}, ", "));
    return row({std::string(Operator::kName), meaning});
  };
  return (describe(static_cast<const Operators*>(nullptr)) + ...);
}

std::string graph_operators() {
  return heading({"Operator", "Meaning"}) + operator_rows(static_cast<const graph::Operator*>(nullptr));
}

// Those with the same limits share a row.
std::string source_operators(const std::vector<SourceOperator>& operators) {
  std::map<std::string, Cells> by_limits;
  for (const SourceOperator& op : operators) by_limits[op.limits].push_back(op.name);
  std::string text = heading({fmt::format("{} operators", operators.size()), "Notes"});
  for (const auto& [limits, names] : by_limits) text += row({join(names, ", "), limits});
  return text;
}

void refresh(const std::string& path) {
  std::map<std::string_view, std::function<std::string()>> tables{
      {"instructions", instructions},
      {"control instructions", control_instructions},
      {"classes", classes},
      {"matrix registers", matrix_registers},
      {"config keys", config_keys},
      {"toolchain keys", toolchain_keys},
      {"run options", run_options},
      {"optimisations", optimisations},
      {"graph operators", graph_operators}};
  for (const FileFormat& format : kFileFormats) {
    if (format.operators != nullptr)
      tables[format.operators_table] = [&format] { return source_operators(format.operators()); };
  }
  std::string page = read_text_file(path);
  for (const auto& [name, make] : tables) {
    const std::string opener = fmt::format("<!-- generated: {} -->\n", name);
    const size_t at = page.find(opener);
    if (at == std::string::npos) continue;
    const size_t end = page.find("<!-- end -->", at);
    if (end == std::string::npos) refuse("{}: the table of {} has no end", path, name);
    page.replace(at, end - at, opener + make());
  }
  write_file(path, page);
}

}  // namespace
}  // namespace hexlane

int main(int argc, char** argv) {
  try {
    for (const auto& entry : std::filesystem::directory_iterator(argc > 1 ? argv[1] : "docs")) {
      if (entry.path().extension() == ".md") hexlane::refresh(entry.path().string());
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
