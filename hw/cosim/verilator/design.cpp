#include "hw/cosim/verilator/design.h"

#include <algorithm>

#include "hw/cosim/verilator/packages.h"
#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane::cosim {
namespace {

bool is_package(const std::string& file) { return file.ends_with("_pkg.sv"); }

std::vector<std::string> own_files(RtlBlock block, const Path& own_folder, std::string_view extension) {
  std::vector<std::string> files;
  for (const Path folder : {std::string_view("common"), name_of(block)}) {
    std::set<Path> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(own_rtl_folder() / folder, error)) {
      if (entry.path().extension() == extension) names.insert(entry.path().filename());
    }
    for (const Path& name : names) files.push_back(own_folder / folder / name);
  }
  std::ranges::stable_partition(files, is_package);
  return files;
}

// A user's file takes the place of hexlane's file of the same name. hexlane's top module is there only
// for such files, or else a forgotten `top` would run it in place of the user's.
std::vector<std::string> merge_files(const std::vector<std::string>& own, std::vector<std::string> users,
                                     const std::string& top) {
  std::vector<std::string> packages;
  std::string own_top;
  bool replaces_any = false;
  for (const std::string& file : own) {
    const Path name = Path(file).filename();
    const auto other = std::ranges::find(users, name, [](const Path& path) { return path.filename(); });
    const bool is_replaced = other != users.end();
    replaces_any |= is_replaced;
    if (is_package(file)) {
      packages.push_back(is_replaced ? *other : file);
      if (is_replaced) users.erase(other);
    } else if (!is_replaced && name.stem() == top) {
      own_top = file;
    }
  }
  packages.insert(packages.end(), users.begin(), users.end());
  if (replaces_any && !own_top.empty()) packages.push_back(own_top);
  return packages;
}

std::string quoted_for_list(const std::string& word) {
  if (word.find_first_of(" \t\"\\") == std::string::npos) return word;
  std::string text = "\"";
  for (const char letter : word) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

}  // namespace

std::vector<std::string> Design::arguments() const {
  std::vector<std::string> words = options;
  for (const std::string& folder : search_folders) words.insert(words.end(), {"-y", folder});
  words.insert(words.end(), files.begin(), files.end());
  return words;
}

Design design_of(RtlBlock block, const RtlSources& sources, const Path& own_folder) {
  const RtlSource source = sources.contains(block) ? sources.at(block) : RtlSource{};
  Design design{.top = source.top.empty() ? fmt::format("hexlane_{}", name_of(block)) : source.top,
                .files = own_files(block, own_folder, ".sv"),
                .search_folders = source.include_folders};
  if (!source.files.empty()) {
    design.files = merge_files(design.files, source.files, design.top);
    design.options.emplace_back("--relative-includes");
  }
  if (!source.files.empty() || !own_files(block, own_folder, ".svh").empty())
    design.search_folders.insert(design.search_folders.end(),
                                 {own_folder / name_of(block), own_folder / "common"});
  for (const auto& [name, value] : source.defines)
    design.options.push_back(fmt::format("-D{}{}{}", name, value.empty() ? "" : "=", value));
  for (const auto& [name, value] : source.parameters)
    design.options.push_back(fmt::format("-G{}={}", name, value));
  return design;
}

void write_rtl_sources(const Machine& machine, const std::set<RtlBlock>& blocks, const RtlSources& sources,
                       const Path& folder) {
  const Path root = absolute(folder).lexically_normal();
  FileBatch batch(root);
  batch.add(root / kIsaPackageFile, isa_package());
  for (const RtlBlock block : blocks) {
    const Path package = root / name_of(block) / kMachinePackageFile;
    batch.add(package, machine_package(machine, block));
    Design design = design_of(block, sources, own_rtl_folder());
    design.files.insert(design.files.begin(), {root / kIsaPackageFile, package});
    const bool names_top = sources.contains(block) && !sources.at(block).top.empty();
    std::string list = names_top ? fmt::format("--top-module {}\n", design.top) : "";
    for (const std::string& word : design.arguments())
      list += quoted_for_list(word) + (word == "-y" ? " " : "\n");
    batch.add(root / fmt::format("{}.f", name_of(block)), list);
  }
  batch.commit();
}

}  // namespace hexlane::cosim
