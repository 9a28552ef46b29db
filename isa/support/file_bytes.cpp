#include "isa/support/file_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/files.h"

namespace hexlane {
namespace {

constexpr int64_t kMaxFileBytes = int64_t{64} << 30;  // To be read at once.
constexpr int64_t kPieceBytes = 1 << 18;
constexpr std::string_view kLfsPointer = "version https://git-lfs";

// One call for all the pages is quicker than a fault for each. A kernel that does not know it leaves them be.
void map_at_once(uint8_t* memory, size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % page;
  if (bytes > skipped + page) madvise(memory + skipped, (bytes - skipped) / page * page, MADV_POPULATE_WRITE);
}

}  // namespace

FileBytes::FileBytes(const std::string& path) : name_(path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (!error) written_ = std::filesystem::last_write_time(path, error);
  if (!error) path_ = std::filesystem::absolute(path, error);
  if (error) refuse("{}: cannot read: {}", path, error.message());
  FileClaims::input(path);
  size_ = static_cast<int64_t>(size);
  if (as_text(start(std::ssize(kLfsPointer))) == kLfsPointer)
    refuse("{}: this is a Git LFS pointer, not the file itself; run 'git lfs pull' in its repository", path);
}

FileBytes::FileBytes(std::shared_ptr<const Bytes> contents)
    : size_(std::ssize(*contents)), contents_(std::move(contents)) {}

Bytes FileBytes::read(int64_t offset, int64_t count) const {
  ensure(offset >= 0 && count >= 0 && offset <= size_ - count, "a read goes past the end of its file");
  if (contents_) return {contents_->begin() + offset, contents_->begin() + offset + count};
  if (count > kMaxFileBytes)
    refuse("{}: it has {} bytes, and a file may have {} GiB", name_, size_, kMaxFileBytes >> 30);
  Bytes bytes;
  try {
    bytes.reserve(count);
    map_at_once(bytes.data(), count);
  } catch (const std::bad_alloc&) {
    refuse("{}: the host has no memory for its {} bytes", name_, count);
  }
  std::ifstream file(path_, std::ios::binary);
  if (!file) refuse("{}: cannot read: {}", name_, std::generic_category().message(errno));
  file.seekg(offset);
  // A piece is cleared before it is filled, which costs little while it is in the cache.
  for (int64_t done = 0; done < count && file; done = std::ssize(bytes)) {
    const int64_t piece = std::min(count - done, kPieceBytes);
    bytes.resize(done + piece);
    file.read(reinterpret_cast<char*>(&bytes[done]), piece);
  }
  if (std::error_code error; std::filesystem::last_write_time(path_, error) != written_)
    refuse("{}: it changed while it was being read", name_);
  if (!file) refuse("{}: cannot read: it ends before byte {}", name_, offset + count);
  return bytes;
}

std::shared_ptr<const Bytes> FileBytes::whole() const {
  return contents_ ? contents_ : std::make_shared<const Bytes>(read(0, size_));
}

}  // namespace hexlane
