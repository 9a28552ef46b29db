#include "isa/support/files.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <ranges>

#include "isa/support/error.h"
#include "isa/support/file_bytes.h"
#include "isa/support/file_claims.h"
#include "isa/support/result_folder.h"
#include "isa/support/unfinished_files.h"

namespace hexlane {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string last_error() { return std::generic_category().message(errno); }

// A process's number would not do: threads share it, and containers repeat it.
std::string temporary_name(const std::string& path) {
  return fmt::format("{}.{:08x}.partial", path, std::random_device()());
}

void write_in_place(const std::string& path, const std::string& shown_path,
                    const std::function<void(const FileBatch::Append&)>& produce) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) refuse("{}: cannot write: {}", shown_path, last_error());
  };
  const File file(std::fopen(path.c_str(), "wb"));
  check(file != nullptr);
  produce([&](std::string_view text) {
    check(text.empty() || std::fwrite(text.data(), 1, text.size(), file.get()) == text.size());
  });
  check(std::fflush(file.get()) == 0);
}

}  // namespace

Bytes read_file(const std::string& path) {
  const FileBytes file(path);
  return file.read(0, file.size());
}

std::string decode_text(const Bytes& file, const std::string& path) {
  const std::span raw(reinterpret_cast<const char*>(file.data()), file.size());
  const auto size = static_cast<int32_t>(std::min<size_t>(raw.size(), INT32_MAX));
  int32_t mark = 0;
  UErrorCode status = U_ZERO_ERROR;
  std::string text;
  if (const char* encoding = ucnv_detectUnicodeSignature(raw.data(), size, &mark, &status)) {
    if (size == INT32_MAX) refuse("{}: text of 2 GiB or more must be UTF-8 with no byte-order mark", path);
    icu::UnicodeString(raw.data() + mark, size - mark, encoding).toUTF8String(text);
  } else {
    text = as_text(file);
  }
  // With bare carriage returns, the first comment would swallow the whole file.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string beside(const std::string& file, const std::string& path) {
  return (fs::path(file).parent_path() / path).string();
}

FileBatch::FileBatch(const std::string& folder) {
  if (folder.empty()) return;
  make_folders(folder);
  folder_ = std::make_unique<ResultFolder>(folder);
}

FileBatch::~FileBatch() {
  for (const Loose& file : loose_) {
    std::remove(file.temporary.c_str());
    forget_unfinished(file.temporary);
  }
  folder_.reset();
  for (const std::string& folder : std::views::reverse(made_folders_)) {
    rmdir(folder.c_str());
    forget_unfinished(folder);
  }
}

void FileBatch::add(const std::string& path, std::string_view contents) {
  stream(path, [&](const Append& append) { append(contents); });
}

void FileBatch::stream(const std::string& path, const std::function<void(const Append&)>& produce) {
  std::error_code error;
  if (fs::is_directory(path, error)) refuse("{}: cannot write: it is a folder", path);
  // Renaming over a device or a pipe would replace it.
  if (fs::is_other(path, error)) {
    write_in_place(path, path, produce);
    return;
  }
  FileClaims::need_unread(path);
  make_folders(fs::path(path).parent_path());
  obsolete_.erase(path);
  if (folder_ && folder_->holds(path)) {
    write_in_place(folder_->stage(path), path, produce);
    return;
  }
  const std::string temporary = loose_.emplace_back(Loose{temporary_name(path), path}).temporary;
  note_unfinished(temporary);
  write_in_place(temporary, path, produce);
}

void FileBatch::remove(const std::string& path) {
  FileClaims::need_unread(path);
  if (std::error_code error; fs::is_regular_file(path, error)) obsolete_.insert(path);
}

void FileBatch::commit() {
  const SignalsHeld held;
  if (folder_) {
    for (const std::string& path : obsolete_) folder_->stage(path);
    folder_->commit();
  }
  for (const auto& [temporary, path] : loose_) {
    if (std::rename(temporary.c_str(), path.c_str()) != 0) refuse("{}: cannot write: {}", path, last_error());
    forget_unfinished(temporary);
  }
  std::ranges::for_each(made_folders_, forget_unfinished);
  loose_.clear();
  made_folders_.clear();
  folder_.reset();
}

void FileBatch::make_folders(const std::string& path) {
  fs::path folder;
  for (const fs::path& part : fs::path(path)) {
    folder /= part;
    std::error_code error;
    if (fs::create_directory(folder, error)) note_unfinished(made_folders_.emplace_back(folder.string()));
    if (error) refuse("{}: cannot make this folder: {}", folder.string(), error.message());
  }
}

void write_file(const std::string& path, std::string_view contents) {
  FileBatch batch;
  batch.add(path, contents);
  batch.commit();
}

}  // namespace hexlane
