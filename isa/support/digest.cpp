#include "isa/support/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <fstream>

#include "isa/support/error.h"
#include "isa/support/file_claims.h"
#include "isa/support/interruption.h"

namespace hexlane {
namespace {

class Hasher {
 public:
  Hasher() { XXH3_128bits_reset(&state_); }

  void add(const void* bytes, size_t count) { XXH3_128bits_update(&state_, bytes, count); }

  std::string text() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  XXH3_state_t state_{};
};

}  // namespace

std::string digest(const std::vector<std::string>& parts) {
  Hasher hasher;
  for (const std::string& part : parts) {
    const uint64_t size = part.size();
    hasher.add(&size, sizeof size);
    hasher.add(part.data(), size);
  }
  return hasher.text();
}

std::string digest_of_file(const std::string& path) {
  FileClaims::input(path);
  std::ifstream file(path, std::ios::binary);
  Hasher hasher;
  std::string piece(size_t{1} << 20, '\0');
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    hasher.add(piece.data(), file.gcount());
    Interruptible::poll();
  }
  if (!file.eof()) refuse("{}: cannot read: {}", path, std::generic_category().message(errno));
  return hasher.text();
}

}  // namespace hexlane
