// No system call renames several files, and the folder as a whole cannot be swapped: it may hold the user's
// files, or be where a shell stands. So for a moment each file is a link to current/N in a work folder, and
// one rename moves `current` from old/ to new/. The links are then replaced by what they lead to. names/N
// lists them, for whoever finds that work half done.

#include "isa/support/result_folder.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/unfinished_files.h"

namespace hexlane {
namespace {

namespace fs = std::filesystem;

// Its own last part is not followed, since that is what a rename replaces.
fs::path place_of(const fs::path& file) { return resolved(absolute(file).parent_path()) / file.filename(); }

fs::path spare_name(const fs::path& file) { return file.parent_path() / ".hexlane-next.partial"; }

void put_link(const fs::path& target, const fs::path& link) {
  fs::remove(spare_name(link));
  create_symlink(target, spare_name(link));
  fs::rename(spare_name(link), link);
}

// Removes `to` if there is no `from`. A subfolder may be on another disk.
void put_file(const fs::path& from, const fs::path& to) {
  if (!exists(from)) {
    fs::remove(to);
    return;
  }
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return;
  fs::remove(spare_name(to));
  copy_file(from, spare_name(to));
  fs::rename(spare_name(to), to);
}

// Such as a file system that has no locks, or no links.
bool is_unsupported(const std::error_code& error) {
  return std::ranges::count(std::array{ENOLCK, ENOSYS, EOPNOTSUPP, EPERM}, error.value()) > 0;
}

template <typename Action>
void writing_in(const std::string& folder, const Action& action) {
  try {
    action();
  } catch (const fs::filesystem_error& error) {
    refuse("{}: cannot write: {}", folder, error.code().message());
  }
}

}  // namespace

ResultFolder::ResultFolder(const std::string& folder)
    : given_((absolute(Path(folder)) / "").lexically_normal().parent_path()),
      folder_(resolved(folder)),
      work_(folder_ / ".hexlane.partial"),
      lock_file_(folder_ / ".hexlane-lock.partial") {
  writing_in(folder, [&] {
    lock();
    settle();
  });
  note_unfinished(lock_file_);
}

ResultFolder::~ResultFolder() {
  const SignalsHeld held;
  try {
    settle();
  } catch (const fs::filesystem_error&) {  // NOLINT(bugprone-empty-catch): the links still give one result.
  }
  for (const Path& path : unfinished_) forget_unfinished(path);
  forget_unfinished(lock_file_);
  std::error_code ignored;
  fs::remove(lock_file_, ignored);
}

void ResultFolder::lock() {
  try {
    lock_.emplace(lock_file_);
  } catch (const fs::filesystem_error& error) {
    if (!is_unsupported(error.code())) throw;
  }
}

bool ResultFolder::holds(const std::string& path) const {
  const auto is_within = [](const Path& folder, const Path& file) {
    return std::ranges::mismatch(folder, file).in1 == folder.end();
  };
  return is_within(folder_, place_of(path)) || is_within(given_, absolute(Path(path)).lexically_normal());
}

std::string ResultFolder::stage(const std::string& path) {
  if (files_.empty()) {
    for (const Path& folder : {work_, work_ / "new"}) {
      note_unfinished(unfinished_.emplace_back(folder));
      writing_in(folder_, [&] { create_directory(folder); });
    }
  }
  files_.push_back(place_of(path));
  note_unfinished(unfinished_.emplace_back(entry("new", files_.size() - 1)));
  return unfinished_.back();
}

void ResultFolder::commit() {
  const SignalsHeld held;
  writing_in(folder_, [&] {
    create_directories(work_);
    std::error_code error;
    create_symlink("old", work_ / "current", error);
    if (is_unsupported(error)) {
      rename_one_by_one();
    } else if (error) {
      throw fs::filesystem_error("cannot link", error);
    } else {
      turn_into_links();
      put_link("new", work_ / "current");
    }
    settle();
  });
}

fs::path ResultFolder::link_for(const Path& file, size_t number) const {
  return entry("current", number).lexically_relative(file.parent_path());
}

void ResultFolder::turn_into_links() {
  for (const char* kind : {"old", "names"}) create_directories(work_ / kind);
  for (size_t number = 0; number < files_.size(); ++number) {
    const Path& file = files_[number];
    if (exists(file)) {
      std::error_code error;
      create_hard_link(canonical(file), entry("old", number), error);
      if (error) copy_file(file, entry("old", number));
    }
    create_symlink(file.lexically_relative(folder_), entry("names", number));
    put_link(link_for(file, number), file);
  }
}

// Without links, the best is that no old file is left when the first new one comes.
void ResultFolder::rename_one_by_one() {
  for (const Path& file : std::views::reverse(files_)) fs::remove(file);
  for (size_t number = 0; number < files_.size(); ++number) put_file(entry("new", number), files_[number]);
}

void ResultFolder::settle() {
  for (size_t number = 0; is_symlink(entry("names", number)); ++number) {
    const Path file = (folder_ / read_symlink(entry("names", number))).lexically_normal();
    std::error_code error;
    if (read_symlink(file, error) == link_for(file, number)) put_file(entry("current", number), file);
    fs::remove(spare_name(file), error);
  }
  remove_all(work_);
}

}  // namespace hexlane
