// What a driver needs to run a program on hexlane. It needs no SystemC. See docs/platform.md.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace hexlane::platform {

// Offsets from the start of the control socket. Registers are little-endian.
namespace registers {

inline constexpr uint64_t kIdentity = 0x00;        // 32 bits, read only: kIdentityValue.
inline constexpr uint64_t kVersion = 0x04;         // 32 bits, read only: kVersionValue.
inline constexpr uint64_t kControl = 0x08;         // 32 bits: write kStart or kAbort.
inline constexpr uint64_t kStatus = 0x0c;          // 32 bits, read only: a Status.
inline constexpr uint64_t kInterrupt = 0x10;       // 32 bits: 1 while it is raised. Write 1 to lower it.
inline constexpr uint64_t kMessageBytes = 0x14;    // 32 bits, read only.
inline constexpr uint64_t kProgramAddress = 0x18;  // 64 bits: where the .hlx file is,
inline constexpr uint64_t kProgramBytes = 0x20;    // 64 bits: and its size.
inline constexpr uint64_t kDataAddress = 0x28;     // 64 bits: where the program's regions are,
inline constexpr uint64_t kDataBytes = 0x30;       // 64 bits: and the room for them.
inline constexpr uint64_t kCycleLimit = 0x38;      // 64 bits: a longer run faults. 0 is no limit.
inline constexpr uint64_t kCycles = 0x40;          // 64 bits, read only: of the last run.
inline constexpr uint64_t kMessage = 0x1000;       // Read only: why the last run failed, then zeros.
inline constexpr uint64_t kEnd = 0x2000;

inline constexpr uint32_t kIdentityValue = 0x4e4c5848;  // "HXLN"
inline constexpr uint32_t kVersionValue = 1;
inline constexpr uint32_t kStart = 1;
inline constexpr uint32_t kAbort = 2;

}  // namespace registers

enum class Status : uint8_t {
  kIdle = 0,
  kBusy = 1,
  kDone = 2,
  kRefused = 3,  // The program is damaged, or does not suit this machine or these registers.
  kFault = 4,    // It broke a rule or passed the cycle limit, or the memory answered with an error.
  kAborted = 5,
};

struct Buffer {
  std::string name;
  uint64_t offset = 0;  // From the data address.
  uint64_t bytes = 0;

  // The rest is for inputs and outputs, which are row-major.
  std::string type;  // "u8", "f16" and so on.
  std::vector<int64_t> shape;
  double scale = 1;  // real = scale * (stored - zero_point)
  int64_t zero_point = 0;
};

// A compiled program, and where its data goes. Bad input throws a std::runtime_error that says why.
class __attribute__((visibility("default"))) Executable {
 public:
  // From the contents of a .hlx file.
  explicit Executable(std::vector<uint8_t> file);

  // From whatever `hexlane compile` takes. The other two are its --config and --set.
  static Executable compile(const std::string& model, const std::string& config = "base",
                            const std::vector<std::string>& overrides = {});

  const std::vector<uint8_t>& file() const;
  uint64_t data_bytes() const;

  const std::vector<Buffer>& inputs() const;
  const std::vector<Buffer>& outputs() const;
  const std::vector<Buffer>& constants() const;
  const std::vector<uint8_t>& contents_of_constant(size_t index) const;

  // What the compiler assumed, such as invented weights, in sentences.
  const std::vector<std::string>& assumptions() const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace hexlane::platform
