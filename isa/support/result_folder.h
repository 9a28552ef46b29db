#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/support/file_lock.h"

namespace hexlane {

// Sole use of an existing folder, to replace some of its files in one step. Whenever the process is killed,
// their names give all the old contents or all the new, and the next to use the folder tidies up.
class ResultFolder {
 public:
  explicit ResultFolder(const std::string& folder);  // Waits for its turn.
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;
  ~ResultFolder();

  bool holds(const std::string& path) const;

  // Where to write what `path` is to hold. If nothing is written there, `path` is to be removed.
  std::string stage(const std::string& path);

  void commit();

 private:
  using Path = std::filesystem::path;

  Path entry(const char* kind, size_t number) const { return work_ / kind / std::to_string(number); }
  Path link_for(const Path& file, size_t number) const;
  void lock();
  void turn_into_links();
  void rename_one_by_one();
  void settle();

  Path given_;   // Its subfolders may be links that lead elsewhere.
  Path folder_;  // Resolved.
  Path work_;
  Path lock_file_;
  std::optional<FileLock> lock_;
  std::vector<Path> files_;
  std::vector<Path> unfinished_;
};

}  // namespace hexlane
