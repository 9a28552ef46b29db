#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/support/integers.h"

namespace hexlane {

// Refuses a file that cannot be read, and a Git LFS pointer that stands in for one.
Bytes read_file(const std::string& path);

// A file's text as UTF-8, decoded as its byte-order mark says.
std::string decode_text(const Bytes& file, const std::string& path);
inline std::string read_text_file(const std::string& path) { return decode_text(read_file(path), path); }

// `path` as seen from the folder that holds `file`.
std::string beside(const std::string& file, const std::string& path);

inline std::string_view as_text(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class ResultFolder;

// Files that appear together or not at all. Each is written under a temporary name, and takes its
// own only in commit(); without that, the temporaries and the folders made for them are removed.
class FileBatch {
 public:
  using Append = std::function<void(std::string_view)>;

  // Batches for one folder take turns, and what they have in it changes in one step, even if the process is
  // killed.
  explicit FileBatch(const std::string& folder = "");
  FileBatch(const FileBatch&) = delete;
  FileBatch& operator=(const FileBatch&) = delete;
  ~FileBatch();

  void add(const std::string& path, std::string_view contents);
  void stream(const std::string& path, const std::function<void(const Append&)>& produce);
  void remove(const std::string& path);  // At commit(), unless it is added later. It must be in the folder.
  void commit();

 private:
  struct Loose {
    std::string temporary;
    std::string path;
  };

  void make_folders(const std::string& path);

  std::vector<Loose> loose_;  // Those outside the folder.
  std::set<std::string> obsolete_;
  std::vector<std::string> made_folders_;
  std::unique_ptr<ResultFolder> folder_;
};

void write_file(const std::string& path, std::string_view contents);

}  // namespace hexlane
