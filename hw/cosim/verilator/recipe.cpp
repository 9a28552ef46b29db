#include "hw/cosim/verilator/recipe.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

#include "hw/cosim/verilator/packages.h"
#include "isa/support/digest.h"
#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane::cosim {
namespace {

// The tools see hexlane's RTL by this name, so that what they make is the same wherever hexlane is.
constexpr std::string_view kOwnLink = "hw/rtl";
constexpr size_t kMostErrorLines = 40;

Path real_path_of(const std::string& input) {
  if (!input.starts_with(kOwnLink)) return input;
  return own_rtl_folder() / input.substr(kOwnLink.size() + 1);
}

std::string contents_or_mark(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return "missing";
  FileClaims::input(path);
  std::ostringstream text;
  text << "found " << file.rdbuf();
  return text.str();
}

std::string harness_digest() {
  std::vector<std::string> parts;
  for (const char* name : {"Makefile", "interface.h", "runtime.cpp", "block.cpp"})
    parts.push_back(contents_or_mark(own_rtl_folder() / "harness" / name));
  return digest(parts);
}

void link_folders(const Toolchain& tools, const Path& scratch) {
  create_directories((scratch / kOwnLink).parent_path());
  create_directory_symlink(own_rtl_folder(), scratch / kOwnLink);
  create_directory_symlink(tools.verilator_root, scratch / "verilator");
}

std::string first_lines(std::vector<std::string> lines) {
  if (lines.size() > kMostErrorLines) {
    lines.resize(kMostErrorLines);
    lines.emplace_back("...");
  }
  return join(lines, "\n");
}

// Each error with the lines that go with it, or everything if Verilator crashed before it reported one.
std::string errors_in(std::string_view output) {
  std::vector<std::string> lines;
  bool is_wanted = true;
  for (const std::string_view text : split(output, '\n')) {
    if (text.starts_with('%')) is_wanted = text.starts_with("%Error") && !text.starts_with("%Error: Exiting");
    if (!is_wanted || text.empty()) continue;
    std::string& line = lines.emplace_back(text);
    if (const size_t at = line.find(fmt::format(" {}/", kOwnLink)); at != std::string::npos)
      line.replace(at + 1, kOwnLink.size(), own_rtl_folder().string());
  }
  return lines.empty() ? std::string(output) : first_lines(lines);
}

Path run_make(const std::string& target, const Path& scratch, const std::string& soname = "") {
  const ToolResult result = run_tool(
      {"make", "--silent", fmt::format("--jobs={}", std::max(1U, std::thread::hardware_concurrency())),
       fmt::format("--file={}/harness/Makefile", kOwnLink),
       find_on_path("ccache") ? "CCACHE=ccache" : "CCACHE=", "SONAME=" + soname, target},
      scratch);
  if (!result.succeeded) {
    const auto lines = split(result.output, '\n');
    refuse("Verilator's C++ does not build in {}:\n{}", scratch.string(),
           first_lines({lines.begin(), lines.end()}));
  }
  return scratch / target;
}

// Every file that Verilator read, included ones too, but for its own and the generated packages.
std::vector<std::string> files_read(const Toolchain& tools, const Path& scratch) {
  std::vector<std::string> files;
  std::ifstream record(scratch / "Vblock__verFiles.dat");
  for (std::string line; std::getline(record, line);) {
    if (!line.starts_with("S ")) continue;
    const size_t start = line.find('"') + 1;
    const std::string file = line.substr(start, line.rfind('"') - start);
    const bool is_source = file.starts_with(kOwnLink) || file.starts_with('/');
    if (is_source && !file.ends_with("/verilator_bin") &&
        !file.starts_with((tools.verilator_root / "include/").string()))
      files.push_back(file);
  }
  ensure(!files.empty(), "Verilator lists the files that it read");
  return files;
}

}  // namespace

Toolchain::Toolchain() {
  for (const char* tool : {"verilator", "make", "c++"}) {
    if (!find_on_path(tool)) {
      refuse(
          "this RTL is not built in, and '{}' is not on the path to build it; on Debian: apt-get install "
          "verilator make g++ zlib1g-dev",
          tool);
    }
  }
  const ToolResult about = run_tool({"verilator", "-V"});
  std::istringstream words(about.output);
  std::string version;
  words >> version >> version;
  // The environment's, which comes second, overrides the one that is compiled in.
  for (const std::string_view line : split(about.output, '\n')) {
    const size_t at = line.find("= /");
    if (line.find("VERILATOR_ROOT") < at && at != std::string::npos) verilator_root = line.substr(at + 2);
  }
  if (!about.succeeded || verilator_root.empty()) refuse("'verilator -V' fails:\n{}", about.output);
  if (parse_real(version).value_or(0) < 5) refuse("RTL needs Verilator 5, and this is {}", version);
  name = fmt::format("verilator-{}-{}", version,
                     digest({about.output.substr(0, about.output.find('\n')),
                             run_tool({"c++", "-dumpfullversion", "-dumpversion"}).output,
                             run_tool({"c++", "-dumpmachine"}).output}));
}

CacheEntry RuntimeRecipe::entry_in(const Path& folder) const {
  return {folder / "runtime", [](const std::vector<std::string>&) { return harness_digest(); }};
}

CacheEntry::Built RuntimeRecipe::build(const Toolchain& tools, const Path& scratch) const {
  link_folders(tools, scratch);
  const std::string fingerprint = harness_digest();
  return {run_make("runtime.so", scratch, fmt::format("hexlane-{}-{}.so", tools.name, fingerprint)),
          {},
          fingerprint};
}

BlockRecipe::BlockRecipe(RtlBlock block, const Machine& machine, const RtlOptions& options)
    : block_(block),
      design_(design_of(block, options.sources, kOwnLink)),
      isa_package_(isa_package()),
      machine_package_(machine_package(machine, block)),
      command_{"verilator",
               "--cc",
               "--prefix",
               "Vblock",
               "--Mdir",
               ".",
               "--assert",
               "--no-timing",
               "--timescale",
               "1ns/1ps",
               "-Wno-fatal",
               "-Wno-lint",
               "--unroll-count",
               "256",
               "--expand-limit",
               "8",
               "--output-split",
               "40000",
               "--output-split-cfuncs",
               "2000"} {
  if (!options.wave.empty()) {
    command_.insert(command_.end(), {"--trace-fst", "--trace-structs", "--no-trace-params",
                                     "--trace-max-width", "65536", "--trace-max-array", "64"});
  }
  if (!options.coverage.empty()) command_.emplace_back("--coverage-line");
  command_.insert(command_.end(), {"--top-module", design_.top, kIsaPackageFile, kMachinePackageFile});
  std::ranges::move(design_.arguments(), std::back_inserter(command_));
}

CacheEntry BlockRecipe::entry_in(const Path& folder) const {
  const std::string key = digest({digest(command_), isa_package_, machine_package_, harness_digest()});
  return {folder / fmt::format("{}-{}", name_of(block_), key),
          [this](const std::vector<std::string>& inputs) { return fingerprint(inputs); }};
}

// A new file in a folder that is searched may hide one that was read, so their namesakes count too.
std::string BlockRecipe::fingerprint(const std::vector<std::string>& inputs) const {
  std::set<Path> folders;
  for (const std::string& folder : design_.search_folders) folders.insert(folder);
  for (const std::string& input : inputs) folders.insert(Path(input).parent_path());
  std::vector<std::string> parts = inputs;
  for (const std::string& input : inputs) {
    parts.push_back(contents_or_mark(real_path_of(input)));
    for (const Path& folder : folders) {
      std::error_code error;
      parts.emplace_back(exists(real_path_of(folder) / Path(input).filename(), error) ? "there" : "");
    }
  }
  return digest(parts);
}

// Rolled loops make far less C++, but Verilator has to unroll one that assigns to an array with <=.
void BlockRecipe::verilate(const Path& scratch) const {
  std::vector<std::string> rolled = command_;
  rolled.insert(rolled.end(), {"--unroll-stmts", "16"});
  ToolResult result = run_tool(rolled, scratch);
  if (!result.succeeded && result.output.find("BLKLOOPINIT") != std::string::npos)
    result = run_tool(command_, scratch);
  if (result.succeeded) return;
  const bool lacks_top = result.output.find("Specified --top-module") != std::string::npos;
  if (lacks_top) {
    refuse("the files of rtl.{0} have no module '{1}'; rtl.{0}.top names the top module", name_of(block_),
           design_.top);
  }
  refuse("Verilator refuses the {} block:\n{}", name_of(block_), errors_in(result.output));
}

CacheEntry::Built BlockRecipe::build(const Toolchain& tools, const Path& runtime, const Path& scratch) const {
  link_folders(tools, scratch);
  create_symlink(runtime, scratch / "verilated.so");
  write_file(scratch / kIsaPackageFile, isa_package_);
  write_file(scratch / kMachinePackageFile, machine_package_);
  CacheEntry::Built built;
  // A file that is saved while Verilator runs must not lend its fingerprint to the older text.
  for (bool is_stale = true; is_stale;) {
    const auto start = std::filesystem::file_time_type::clock::now();
    verilate(scratch);
    built.inputs = files_read(tools, scratch);
    built.fingerprint = fingerprint(built.inputs);
    is_stale = std::ranges::any_of(built.inputs, [&](const std::string& input) {
      std::error_code error;
      const auto saved = last_write_time(real_path_of(input), error);
      return saved >= start && saved <= std::filesystem::file_time_type::clock::now();
    });
  }
  built.object = run_make("block.so", scratch);
  return built;
}

}  // namespace hexlane::cosim
