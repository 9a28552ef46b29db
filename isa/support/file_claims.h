#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace hexlane {

// Where `path` leads once its links are followed, and the folders that it lacks have been made.
std::filesystem::path resolved(const std::filesystem::path& path);

// The files that one command reads and writes, on this thread. While it lives, an output that is also an
// input, or another option's output, is refused as soon as both are known, by whatever name or link.
class FileClaims {
 public:
  FileClaims();
  FileClaims(const FileClaims&) = delete;
  FileClaims& operator=(const FileClaims&) = delete;
  ~FileClaims();

  // These do nothing without a FileClaims, or for an empty path.
  static void input(const std::string& path);  // read_file does this by itself.
  static void output(const std::string& option, const std::string& path);
  static void outputs(const std::string& option, const std::string& folder,
                      const std::vector<std::string>& names);
  static void need_unread(const std::string& path);  // FileBatch does this by itself.

  const std::vector<std::string>& paths_read() const { return paths_read_; }  // In the order of first use.

 private:
  struct Output {
    std::string option;
    std::string path;
  };

  // Both are by what identifies a file.
  std::map<std::string, std::string> inputs_;
  std::map<std::string, Output> outputs_;
  std::vector<std::string> paths_read_;
  FileClaims* outer_;  // It hears of the inputs too.
};

}  // namespace hexlane
