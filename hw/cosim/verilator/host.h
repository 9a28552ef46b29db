#pragma once

#include <filesystem>
#include <string>
#include <vector>

// The folders and programs of the computer that hexlane runs on.
namespace hexlane::cosim {

using Path = std::filesystem::path;

const Path& own_rtl_folder();
std::vector<Path> built_in_folders();  // Any of them may be missing.
Path cache_folder();

bool is_on_path(const std::string& program);

struct ToolResult {
  bool succeeded;
  std::string output;  // With its standard error.
};
ToolResult run_tool(const std::vector<std::string>& command, const Path& folder = ".");

}  // namespace hexlane::cosim
