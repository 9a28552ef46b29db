#include "isa/support/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "isa/support/interruption.h"

namespace hexlane {
namespace {

bool wait_for_lock(int descriptor, const std::function<void()>& report_waiting) {
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) return false;
  report_waiting();
  while (flock(descriptor, LOCK_EX) != 0) {
    if (errno != EINTR) return false;
    Interruptible::poll();
  }
  return true;
}

bool is_file_at(int descriptor, const std::filesystem::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

}  // namespace

FileLock::FileLock(const std::filesystem::path& path, const std::function<void()>& report_waiting) {
  for (;; close(descriptor_)) {
    descriptor_ = open(path.c_str(), O_RDWR | O_CREAT, 0666);
    try {
      if (descriptor_ < 0 || !wait_for_lock(descriptor_, report_waiting))
        throw std::filesystem::filesystem_error("cannot lock", path, {errno, std::generic_category()});
    } catch (...) {
      if (descriptor_ >= 0) close(descriptor_);
      throw;
    }
    if (is_file_at(descriptor_, path)) return;
  }
}

FileLock::~FileLock() {
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

}  // namespace hexlane
