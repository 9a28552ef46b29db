#include "sim/sweep/own_compiler.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <nlohmann/json.hpp>

#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane::sim {
namespace {

constexpr size_t kMostOutputShown = 500;
constexpr std::string_view kInPlaceholder = "abcdefghijklmnopqrstuvwxyz0123456789_.";

using Filler = std::function<std::string(const std::string& name)>;

// Other braces, and the shell's ${name}, stay as they are.
std::string filled_in(std::string text, const Filler& fill) {
  for (size_t open = text.find('{'); open != std::string::npos; open = text.find('{', open + 1)) {
    const size_t close = text.find_first_not_of(kInPlaceholder, open + 1);
    if (close == std::string::npos || text[close] != '}' || close == open + 1) continue;
    if (open > 0 && text[open - 1] == '$') continue;
    const std::string value = fill(text.substr(open + 1, close - open - 1));
    text.replace(open, close + 1 - open, value);
    open += value.size() - 1;
  }
  return text;
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("/._-+", letter) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

std::vector<std::string> words_to_run(const Json& command, const Filler& fill) {
  if (command.is_string())
    return {"/bin/sh", "-c",
            filled_in(command, [&](const std::string& name) { return shell_word(fill(name)); })};
  std::vector<std::string> words = command;
  for (std::string& word : words) word = filled_in(word, fill);
  return words;
}

// A rough split is enough, since it only looks for files.
std::vector<std::string> words_in_line(const std::string& line) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char letter : line) {
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote != 0 || std::string_view(" \t\n;&|<>()").find(letter) == std::string_view::npos) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

std::string end_of(std::string output) {
  output.erase(output.find_last_not_of(" \r\n") + 1);
  std::ranges::replace(output, '\n', ' ');
  return output.size() <= kMostOutputShown ? output : "..." + output.substr(output.size() - kMostOutputShown);
}

}  // namespace

void check_command(const Json& command) {
  bool has_output = false;
  words_to_run(command, [&](const std::string& name) {
    has_output |= name == "output";
    std::vector<std::string> names{"output", "config", "machine", "precision"};
    for (const MachineKey& key : machine_keys()) names.emplace_back(key.name);
    if (std::ranges::count(names, name) == 0 && name != kRetiredKey)
      refuse("{{{}}} is not a placeholder{}", name, did_you_mean(name, names));
    return name;
  });
  if (!has_output) refuse("the command must write its program to {{output}}");
}

std::vector<std::string> files_in_command(const Json& command, const Path& folder) {
  const auto words = command.is_string() ? words_in_line(command) : command.get<std::vector<std::string>>();
  std::vector<std::string> files;
  if (const auto program = find_on_path(words.front())) files.push_back(absolute(*program));
  for (const std::string& word : words) {
    const std::string path = word.substr(word.starts_with('-') ? word.find('=') + 1 : 0);
    if (std::error_code error; is_regular_file(folder / path, error)) files.push_back(path);
  }
  return files;
}

void run_own_compiler(Json& options, const Machine& machine, const Path& scratch) {
  const std::string output = scratch / options.value("output", "program");
  bool takes_precision = false;
  const auto written = [&](const char* name, const std::string& text) {
    write_file(scratch / "machine" / name, text);
    return (scratch / "machine" / name).string();
  };
  const ToolResult result = run_tool(words_to_run(options["command"], [&](const std::string& name) {
    if (name == "output") return std::string(output);
    if (name == "config") return written("config.yaml", to_yaml(machine));
    if (name == "machine") return written("machine.json", to_text(machine_json(machine)));
    if (name == kRetiredKey) return std::string("1");
    if (name != "precision") return machine_key(name).text(machine);
    if (!options.contains(name)) refuse("the command asks for {{precision}}, and this point has none");
    takes_precision = true;
    return options[name].get<std::string>();
  }));
  if (!result.succeeded) refuse("the command failed: {}", end_of(result.output));
  if (std::error_code error; !exists(Path(output), error)) refuse("the command wrote nothing to {{output}}");
  if (takes_precision) options.erase("precision");
  options["model"] = output;
}

}  // namespace hexlane::sim
