#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>

#include "isa/support/integers.h"

namespace hexlane {

// A file whose parts are read when they are asked for, or bytes that stand for one. It holds nothing open,
// since a model may have thousands of files, and refuses to read one that has changed.
class FileBytes {
 public:
  explicit FileBytes(const std::string& path);  // Refuses one that cannot be read, and a Git LFS pointer.
  explicit FileBytes(std::shared_ptr<const Bytes> contents);

  int64_t size() const { return size_; }
  Bytes read(int64_t offset, int64_t count) const;
  Bytes start(int64_t count) const { return read(0, std::min(count, size_)); }
  std::shared_ptr<const Bytes> whole() const;

 private:
  std::string name_;
  std::filesystem::path path_;  // Absolute.
  std::filesystem::file_time_type written_;
  int64_t size_ = 0;
  std::shared_ptr<const Bytes> contents_;
};

}  // namespace hexlane
