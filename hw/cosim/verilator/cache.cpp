#include "hw/cosim/verilator/cache.h"

#include <fstream>
#include <map>

#include "isa/support/error.h"
#include "isa/support/file_lock.h"
#include "isa/support/files.h"
#include "isa/support/text.h"

namespace hexlane::cosim {
namespace {

constexpr size_t kObjectsKept = 16;

}  // namespace

std::optional<Path> CacheEntry::find() const {
  std::ifstream list(folder_ / "inputs");
  if (!list) return std::nullopt;
  std::vector<std::string> inputs;
  for (std::string line; std::getline(list, line);) inputs.push_back(line);
  Path object = folder_ / (fingerprint_(inputs) + ".so");
  if (std::error_code error; !exists(object, error)) return std::nullopt;
  return object;
}

Path CacheEntry::fill(const std::function<Built(const Path&)>& build,
                      const std::function<void()>& report_waiting) const {
  try {
    create_directories(folder_);
    const FileLock lock(folder_ / "lock", report_waiting);
    if (const auto object = find()) return *object;
    const Path scratch = folder_ / "scratch";
    remove_all(scratch);
    create_directory(scratch);
    const Built built = build(scratch);
    drop_oldest_objects();
    Path object = folder_ / (built.fingerprint + ".so");
    std::filesystem::rename(built.object, object);
    write_file(folder_ / "inputs", join(built.inputs, "\n"));
    remove_all(scratch);
    return object;
  } catch (const std::filesystem::filesystem_error& error) {
    refuse("{}: cannot keep a Verilated block here: {}; HEXLANE_CACHE chooses another folder",
           folder_.string(), error.code().message());
  }
}

void CacheEntry::drop_oldest_objects() const {
  std::multimap<std::filesystem::file_time_type, Path> objects;
  for (const auto& file : std::filesystem::directory_iterator(folder_)) {
    if (file.path().extension() == ".so") objects.emplace(file.last_write_time(), file.path());
  }
  for (; objects.size() >= kObjectsKept; objects.erase(objects.begin()))
    std::filesystem::remove(objects.begin()->second);
}

}  // namespace hexlane::cosim
