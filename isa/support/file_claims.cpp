#include "isa/support/file_claims.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "isa/support/error.h"

namespace hexlane {
namespace {

thread_local FileClaims* innermost_claims = nullptr;

// None for a device or a pipe, which loses nothing by being written.
std::optional<std::string> identity_of(const std::string& path) {
  if (innermost_claims == nullptr || path.empty()) return std::nullopt;
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) {
    std::string place = resolved(path);
    if (stat(place.c_str(), &file) != 0) return place;
  }
  if (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)) return std::nullopt;
  return fmt::format("{}:{}", file.st_dev, file.st_ino);
}

[[noreturn]] void refuse_loss(const std::string& option, const std::string& output,
                              const std::string& input) {
  refuse("{} would replace {}{}, which this command reads; write somewhere else", option, output,
         output == input ? "" : ", the same file as " + input);
}

}  // namespace

std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::path place;
  // Part by part, since a link may follow the `..` of a folder that is not there yet.
  for (const std::filesystem::path& part : absolute(path, error)) {
    if (part.empty() || part == ".") continue;
    std::filesystem::path real = canonical(place / part, error);
    place = !error ? std::move(real) : part == ".." ? place.parent_path() : place / part;
  }
  return place;
}

FileClaims::FileClaims() : outer_(std::exchange(innermost_claims, this)) {}
FileClaims::~FileClaims() { innermost_claims = outer_; }

void FileClaims::input(const std::string& path) {
  std::error_code error;
  const auto identity = std::filesystem::is_regular_file(path, error) ? identity_of(path) : std::nullopt;
  if (!identity) return;
  for (FileClaims* claims = innermost_claims; claims != nullptr; claims = claims->outer_) {
    claims->inputs_.emplace(*identity, path);
    if (std::ranges::count(claims->paths_read_, path) == 0) claims->paths_read_.push_back(path);
    if (const auto output = claims->outputs_.find(*identity); output != claims->outputs_.end())
      refuse_loss(output->second.option, output->second.path, path);
  }
}

void FileClaims::output(const std::string& option, const std::string& path) {
  const auto identity = identity_of(path);
  if (!identity) return;
  if (const auto input = innermost_claims->inputs_.find(*identity); input != innermost_claims->inputs_.end())
    refuse_loss(option, path, input->second);
  const Output& first = innermost_claims->outputs_.try_emplace(*identity, Output{option, path}).first->second;
  if (first.option != option) {
    refuse("{} and {} would both write {}{}", first.option, option, first.path,
           first.path == path ? "" : ", the same file as " + path);
  }
}

void FileClaims::outputs(const std::string& option, const std::string& folder,
                         const std::vector<std::string>& names) {
  if (folder.empty()) return;
  output(option, folder);
  for (const std::string& name : names) output(option, std::filesystem::path(folder) / name);
}

void FileClaims::need_unread(const std::string& path) {
  const auto identity = identity_of(path);
  if (identity && innermost_claims->inputs_.contains(*identity))
    refuse_loss("the results", path, innermost_claims->inputs_.at(*identity));
}

}  // namespace hexlane
