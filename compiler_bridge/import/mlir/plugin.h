#pragma once

#include <functional>

#include "compiler_bridge/import/tosa/model.h"

// What passes between hexlane and its plug-in, the only code that links MLIR. LLVM is built without
// exceptions, so none may cross in either direction.
namespace hexlane::mlir_import {

using Sizes = std::vector<int64_t>;

inline constexpr std::string_view kBytecodeMagic = "ML\xefR";
inline constexpr std::string_view kNarrowsDoubles = "Tensors of type f64 are narrowed to fp32.";

struct Request {
  std::string path;
  std::string contents;

  // The shape to build an input with, or nothing to give up. `declared` has -1 for a dynamic size, and is
  // absent if even the rank is unknown.
  std::function<std::optional<Sizes>(const std::string& name, const std::optional<Sizes>& declared)>
      fix_input;
};

enum class Outcome : uint8_t { kMalformed, kRefused, kRead };  // kMalformed: it does not parse or verify.

struct Reply {
  Outcome outcome = Outcome::kMalformed;
  std::vector<std::string> errors;  // Each starts with its place.
  tosa::Model model;
};

}  // namespace hexlane::mlir_import

extern "C" __attribute__((visibility("default"))) void hexlane_read_mlir(
    const hexlane::mlir_import::Request& request, hexlane::mlir_import::Reply& reply);
