#pragma once

#include <filesystem>
#include <functional>

namespace hexlane {

// Keeps other processes and threads out for as long as it lives. Programs that this one starts inherit it, so
// that one that outlives a killed hexlane still does. The holder may remove the file, as the last thing it
// does.
class FileLock {
 public:
  // Throws a filesystem_error if the file cannot be made or locked.
  explicit FileLock(const std::filesystem::path& path, const std::function<void()>& report_waiting = [] {});
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int descriptor_ = -1;
};

}  // namespace hexlane
