#include "compiler_bridge/import/onnx/external_data.h"

#include <algorithm>
#include <filesystem>

#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane::onnx_import {
namespace {

namespace fs = std::filesystem;

// In Hugging Face's cache, each file under REPOSITORY/snapshots is a link into REPOSITORY/blobs. A large one
// may lead on from there to blobs/PREFIX, beside the repositories.
bool are_blobs_of_snapshot(const fs::path& folder, const fs::path& model, const fs::path& data) {
  for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
    const fs::path repository = above.parent_path();
    const auto is_blob = [&](const fs::path& file) {
      return file.parent_path() == repository / "blobs" ||
             file.parent_path().parent_path() == repository.parent_path() / "blobs";
    };
    if (above.filename() == "snapshots" && is_blob(model) && is_blob(data)) return true;
  }
  return false;
}

void check_is_in_folder(const std::string& model, const std::string& location) {
  const fs::path relative(location);
  if (location.empty() || location.find('\0') != std::string::npos) refuse("that is not a file's name");
  if (relative.is_absolute() || std::ranges::count(relative, fs::path("..")) > 0)
    refuse("it must be a relative path within the model's folder, without '..'");
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model, error).parent_path(), error);
  const fs::path file = error ? fs::path() : fs::canonical(folder / relative, error);
  if (error) refuse("it cannot be opened: {}", error.message());
  if (std::ranges::mismatch(folder, file).in1 != folder.end() &&
      !are_blobs_of_snapshot(folder, fs::canonical(model, error), file))
    refuse("it is a link that leads out of the model's folder");
  if (!fs::is_regular_file(file, error)) refuse("it is not a regular file");
}

int64_t count_of(const std::map<std::string, std::string>& entries, const std::string& key,
                 int64_t otherwise) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return otherwise;
  const std::optional<int64_t> count = parse_integer(entry->second);
  if (!count || *count < 0) refuse("its {} '{}' is not a number of bytes", key, entry->second);
  return *count;
}

}  // namespace

FilePlace find_external_data(const std::string& model, const std::map<std::string, std::string>& entries,
                             int64_t size) {
  const auto location = entries.find("location");
  if (location == entries.end()) refuse("its external data has no location");
  return at_place(fmt::format("external data '{}'", location->second.c_str()), [&] {
    check_is_in_folder(model, location->second);
    const int64_t offset = count_of(entries, "offset", 0);
    if (const int64_t length = count_of(entries, "length", size); length != size)
      refuse("its length is {} bytes, but the tensor has {}", length, size);
    const FileBytes file(beside(model, location->second));
    if (offset > file.size() - size)
      refuse("{} bytes from offset {} go past the end of its {} bytes", size, offset, file.size());
    return FilePlace{file, offset, size};
  });
}

}  // namespace hexlane::onnx_import
