#include "isa/machine/file_list.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane {
namespace {

constexpr std::string_view kBlanks = " \t\r\n\f\v";

bool is_name_letter(char letter) { return std::isalnum(static_cast<uint8_t>(letter)) != 0 || letter == '_'; }

// $NAME, ${NAME} and $(NAME).
std::string expand_variables(std::string_view text) {
  std::string result;
  for (size_t dollar = text.find('$'); dollar != std::string::npos; dollar = text.find('$')) {
    result += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const std::string_view closer = text.starts_with('{') ? "}" : text.starts_with('(') ? ")" : "";
    text.remove_prefix(closer.size());
    const std::string name(text.begin(), std::ranges::find_if_not(text, is_name_letter));
    text.remove_prefix(name.size());
    if (name.empty() || !text.starts_with(closer)) refuse("'$' starts $NAME, ${{NAME}} or $(NAME)");
    text.remove_prefix(closer.size());
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) refuse("the environment variable {} is not set", name);
    result += value;
  }
  return result += text;
}

// Links are kept, so that pointing one elsewhere is seen as an edit.
std::string locate_source(const std::string& path, const std::string& named_in, bool is_folder) {
  const std::string wanted = beside(named_in, expand_variables(path));
  std::error_code error;
  const auto status = std::filesystem::status(wanted, error);
  if (path.empty() || !(is_folder ? is_directory(status) : is_regular_file(status))) {
    refuse("there is no {} '{}'{}", is_folder ? "folder" : "file", path.empty() ? path : wanted,
           wanted.starts_with(path) ? "" : "; a path is relative to the file that names it");
  }
  const std::filesystem::path whole = std::filesystem::absolute(wanted);
  return equivalent(whole.lexically_normal(), whole, error) ? whole.lexically_normal() : whole;
}

void append_once(std::vector<std::string>& paths, const std::string& path) {
  if (std::ranges::count(paths, path) == 0) paths.push_back(path);
}

std::pair<std::string, std::string> split_assignment(const std::string& text) {
  const size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  if (name.empty() || !std::ranges::all_of(name, is_name_letter))
    refuse("'{}' is not a SystemVerilog name", name);
  return {name, equals == std::string::npos ? "" : text.substr(equals + 1)};
}

// The words of a .f list, without its comments.
class ListWords {
 public:
  explicit ListWords(const std::string& file) : file_(file), text_(read_text_file(file)) {}

  std::string place() const {
    return fmt::format("{}:{}", file_, std::ranges::count(text_.substr(0, start_), '\n') + 1);
  }

  std::optional<std::string> next() {
    while ((at_ = text_.find_first_not_of(kBlanks, at_)) != std::string::npos) {
      start_ = at_;
      if (is_at("//") || is_at("#")) {
        at_ = text_.find('\n', at_);
      } else if (is_at("/*")) {
        at_ = text_.find("*/", at_ + 2);
        if (at_ == std::string::npos) refuse("this comment does not end");
        at_ += 2;
      } else if (std::string word = read_word(); !word.empty()) {
        return word;
      }
    }
    return std::nullopt;
  }

 private:
  bool is_at(std::string_view mark) const { return std::string_view(text_).substr(at_).starts_with(mark); }

  std::string read_word() {
    std::string word;
    bool is_quoted = false;
    for (; at_ < text_.size() && !is_at("\n"); ++at_) {
      if (!is_quoted && kBlanks.find(text_[at_]) != std::string::npos) break;
      if (is_at("\\\"") || is_at("\\\\") || is_at("\\ ")) {
        word += text_[++at_];
      } else if (is_at("\"")) {
        is_quoted = !is_quoted;
      } else if (!is_at("\\\n") && !is_at("\\\r")) {
        word += text_[at_];
      }
    }
    if (is_quoted) refuse("this quotation does not end");
    return word;
  }

  std::string file_;
  std::string text_;
  size_t at_ = 0;
  size_t start_ = 0;
};

class ListReader {
 public:
  explicit ListReader(RtlSource& source) : source_(source) {}

  void add_file(const std::string& path, const std::string& named_in, bool is_list = false) {
    const std::string file = locate_source(path, named_in, false);
    const std::string extension = std::filesystem::path(file).extension();
    if (extension == ".c" || extension == ".cc" || extension == ".cpp" || extension == ".vhd" ||
        extension == ".vhdl")
      refuse("'{}': a block is made of SystemVerilog or Verilog only", path);
    if (is_list || extension == ".f" || extension == ".F" || extension == ".flist" || extension == ".vc") {
      read_list(file);
    } else {
      append_once(source_.files, file);
    }
  }

 private:
  void read_list(const std::string& file) {
    if (!open_.insert(std::filesystem::canonical(file)).second) refuse("'{}' includes itself", file);
    ListWords words(file);
    try {
      while (const auto word = words.next()) take(*word, words, file);
    } catch (const InputError& error) {
      refuse("{}: {}", words.place(), error.what());
    }
    open_.erase(std::filesystem::canonical(file));
  }

  void take(const std::string& word, ListWords& words, const std::string& file) {
    const auto argument = [&] {
      const auto next = words.next();
      if (!next) refuse("{} needs a value after it", word);
      return *next;
    };
    if (word == "-f" || word == "-F" || word == "-v") {
      add_file(argument(), file, word != "-v");
    } else if (word == "-y" || word == "-incdir" || word.starts_with("-I")) {
      add_include_folder(source_, word.starts_with("-I") && word != "-I" ? word.substr(2) : argument(), file);
    } else if (word == "--top-module" || word == "--top" || word == "-top") {
      source_.top = argument();
    } else if (word.starts_with("-D")) {
      add_define(source_, word.substr(2));
    } else if (word.starts_with("-G")) {
      add_parameter(source_, word.substr(2));
    } else if (word.starts_with("+incdir+") || word.starts_with("+define+") || word.starts_with("+libext+")) {
      for (const std::string_view part : split(std::string_view(word).substr(8), '+')) {
        if (!part.empty()) take_part(word, std::string(part), file);
      }
    } else if (!word.starts_with('-') && !word.starts_with('+')) {
      add_file(word, file);
    } else if (word != "-sv" && word != "-sverilog" && word != "--relative-includes") {
      refuse(
          "'{}' is not among a list's options: -f, -F, -v, -y, -I, -D, -G, --top-module, +incdir+, +define+",
          word);
    }
  }

  void take_part(const std::string& option, const std::string& part, const std::string& file) {
    if (option.starts_with("+incdir+")) {
      add_include_folder(source_, part, file);
    } else if (option.starts_with("+define+")) {
      add_define(source_, part);
    } else if (part != ".v" && part != ".sv") {
      refuse("+libext+{}: folders are searched only for .v and .sv files", part);
    }
  }

  RtlSource& source_;
  std::set<std::string> open_;
};

}  // namespace

void add_rtl_file(RtlSource& source, const std::string& path, const std::string& named_in) {
  ListReader(source).add_file(path, named_in);
}

void add_include_folder(RtlSource& source, const std::string& path, const std::string& named_in) {
  append_once(source.include_folders, locate_source(path, named_in, true));
}

void add_define(RtlSource& source, const std::string& assignment) {
  const auto [name, value] = split_assignment(assignment);
  source.defines[name] = value;
}

void add_parameter(RtlSource& source, const std::string& assignment) {
  const auto [name, value] = split_assignment(assignment);
  if (value.empty()) refuse("the parameter {} needs a value", name);
  source.parameters[name] = value == "true" ? "1" : value == "false" ? "0" : value;
}

}  // namespace hexlane
