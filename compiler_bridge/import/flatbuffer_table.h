#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/support/integers.h"

namespace hexlane {

// With '?' for whatever is not printable ASCII.
std::string printable(std::string_view text);

// A table of a FlatBuffer, read by field number without a schema. Every read goes through the library's
// verifier, and refuses a damaged file. An absent table has no fields. The file must outlive its tables.
class FlatTable {
 public:
  FlatTable() = default;

  static bool has_identifier(std::span<const uint8_t> file, std::string_view identifier);
  static FlatTable root(std::span<const uint8_t> file);

  bool is_present() const { return file_ != nullptr; }

  template <typename T>
  T scalar(int field, T absent = T{}) const {
    const uint8_t* value = find(field, sizeof(T));
    return value != nullptr ? load_as<T>(value) : absent;
  }
  bool flag(int field, bool absent = false) const { return scalar<uint8_t>(field, absent ? 1 : 0) != 0; }

  // A vector of T, each widened to an As.
  template <typename T, typename As = T>
  std::vector<As> numbers(int field) const {
    const std::span<const uint8_t> stored = for_copying(array(field, sizeof(T)));
    std::vector<As> values(stored.size() / sizeof(T));
    for (size_t at = 0; at < values.size(); ++at) values[at] = load_as<T>(stored.data() + at * sizeof(T));
    return values;
  }

  std::span<const uint8_t> bytes(int field) const { return array(field, 1); }
  // Bytes that a format keeps after the FlatBuffer, at an offset from the start of the file.
  std::span<const uint8_t> bytes_at(uint64_t offset, uint64_t size) const;
  // Tables can share their contents, so this refuses a file whose copies outgrow it many times.
  std::span<const uint8_t> for_copying(std::span<const uint8_t> contents) const;

  std::string text(int field) const;                       // Made printable.
  std::vector<std::string_view> strings(int field) const;  // As they are stored.
  FlatTable table(int field) const;
  std::vector<FlatTable> tables(int field) const;

 private:
  struct File;

  FlatTable(std::shared_ptr<File> file, const uint8_t* start);

  const uint8_t* find(int field, size_t size) const;
  const uint8_t* follow(int field) const;
  std::span<const uint8_t> array(int field, size_t element_size) const;

  std::shared_ptr<File> file_;
  const uint8_t* start_ = nullptr;
};

}  // namespace hexlane
