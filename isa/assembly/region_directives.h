#pragma once

#include <functional>
#include <vector>

#include "isa/assembly/symbols.h"
#include "isa/program/program.h"

namespace hexlane::assembly {

double read_real(Cursor& cursor);

using Options = std::map<std::string, std::function<void()>>;

// Reads `key=value` pairs, separated by commas, to the end of the line; each handler reads its value.
void read_options(Cursor& cursor, const Options& options);

// The directives that declare DRAM regions and fill the constant ones.
class RegionDirectives {
 public:
  explicit RegionDirectives(Symbols& symbols) : symbols_(symbols) {}

  // False if `directive` is none of them.
  bool read(const Token& directive, Cursor& cursor);
  static std::vector<std::string> names();

  // From .data up to close_data(), labels name addresses in that region.
  bool in_data() const { return in_data_; }
  int64_t data_address() const { return regions_.back().range().end; }
  void close_data() { in_data_ = false; }

  // Call once every symbol is defined.
  std::vector<DramRegion> finish();

 private:
  using Handler = void (RegionDirectives::*)(const Token&, Cursor&);
  using Filler = std::function<void(uint8_t*)>;

  // Bytes whose expressions may name later symbols.
  struct Patch {
    size_t region;
    int64_t offset;
    Filler fill;
  };

  static const std::map<std::string, Handler>& handlers();
  void declare(const Token& name, DramRegion region, Cursor& cursor, Options options);
  void read_tensor(const Token& directive, Cursor& cursor);
  void read_scratch(const Token& directive, Cursor& cursor);
  void read_random(const Token& directive, Cursor& cursor);
  void read_data(const Token& directive, Cursor& cursor);
  void read_numbers(const Token& directive, Cursor& cursor);
  void read_padding(const Token& directive, Cursor& cursor);
  void read_hex(const Token& directive, Cursor& cursor);
  void read_incbin(const Token& directive, Cursor& cursor);
  void read_descriptor(const Token& directive, Cursor& cursor);
  uint8_t* extend(const Token& directive, int64_t bytes);
  void extend_later(const Token& directive, int64_t bytes, Filler fill);

  Symbols& symbols_;
  std::vector<DramRegion> regions_;
  std::vector<const Token*> names_;  // Of each region.
  std::map<size_t, Bytes> contents_;
  std::vector<Patch> patches_;
  bool in_data_ = false;
};

}  // namespace hexlane::assembly
