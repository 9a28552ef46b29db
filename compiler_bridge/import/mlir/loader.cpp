// Hands MLIR to the plug-in, which is loaded only now because libMLIR and libLLVM are slow to load.
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "compiler_bridge/import/format_table.h"
#include "compiler_bridge/import/mlir/child.h"
#include "compiler_bridge/import/mlir/plugin.h"
#include "compiler_bridge/import/tosa/tosa.h"
#include "isa/support/error.h"
#include "isa/support/host.h"
#include "isa/support/text.h"

namespace hexlane::tosa {
namespace {

namespace fs = std::filesystem;
using mlir_import::kBytecodeMagic;
using mlir_import::Outcome;

constexpr std::string_view kPluginFile = "libhexlane_mlir.so";
constexpr size_t kMostErrors = 5;

struct OldSpelling {
  std::string_view operation;
  std::string_view word;
};

constexpr OldSpelling kBeforeVersion1[] = {
    {"tosa.const", "{value ="},     {"tosa.", "tosa.fully_connected"}, {"tosa.", "quantization_info"},
    {"tosa.", "input_zp ="},        {"tosa.rescale", "double_round"},  {"tosa.reshape", "new_shape"},
    {"tosa.clamp", "min_int"},      {"tosa.clamp", "min_fp"},          {"tosa.mul", "shift ="},
    {"tosa.slice", "start ="},      {"tosa.tile", "multiples ="},      {"tosa.resize", "scale ="},
    {"tosa.", "tosa.reduce_prod "}, {"tosa.", "tosa.int_div"},         {"tosa.", "out_shape ="}};

struct Enumerator {
  std::string_view attribute;
  std::string_view type;
  std::string_view name;
};

constexpr Enumerator kEnumerators[] = {{"rounding_mode", "rounding_mode", "SINGLE_ROUND"},
                                       {"rounding_mode", "rounding_mode", "DOUBLE_ROUND"},
                                       {"rounding_mode", "rounding_mode", "INEXACT_ROUND"},
                                       {"nan_mode", "nan_mode", "PROPAGATE"},
                                       {"nan_mode", "nan_mode", "IGNORE"},
                                       {"mode", "resize_mode", "NEAREST_NEIGHBOR"},
                                       {"mode", "resize_mode", "BILINEAR"}};

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string_view code_of(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t\r"), line.size()));
  return line.substr(0, line.find("//"));
}

// MLIR 21 wrote TOSA 1.0's enumerations as strings, which MLIR 22 drops in silence.
std::string with_typed_enumerators(std::string text) {
  for (const auto& [attribute, type, name] : kEnumerators) {
    const std::string quoted = fmt::format("{} = \"{}\"", attribute, name);
    const std::string typed = fmt::format("{} = #tosa.{}<{}>", attribute, type, name);
    for (size_t at = text.find(quoted); at != std::string::npos; at = text.find(quoted, at))
      text.replace(at, quoted.size(), typed);
  }
  return text;
}

void refuse_old_text(const std::string& path, std::string_view text, const std::string& error) {
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    const std::string_view code = code_of(line);
    for (const auto& [operation, word] : kBeforeVersion1) {
      if (!has(code, operation) || !has(code, word)) continue;
      refuse(
          "{}:{}: this text is from before TOSA 1.0 (it has '{}'), and MLIR 22 reads only 1.0: export the "
          "model again with a current tool, or as a TOSA 0.80 flatbuffer\n{}",
          path, number, word, error);
    }
  }
}

auto load_plugin() {
  const fs::path folder = own_folder();
  for (const fs::path& file : {folder / kPluginFile, folder.parent_path() / "lib/hexlane" / kPluginFile}) {
    if (std::error_code error; !fs::exists(file, error)) continue;
    void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* entry = library == nullptr ? nullptr : dlsym(library, "hexlane_read_mlir");
    if (entry == nullptr)
      refuse("the MLIR plug-in, which needs the package libmlir-22, does not load: {}", dlerror());
    return reinterpret_cast<decltype(&hexlane_read_mlir)>(entry);
  }
  refuse(
      "this hexlane was built without MLIR ({} is not in {}): run ./dev build, or install libmlir-22-dev and "
      "llvm-22-dev and configure with -DHEXLANE_MLIR=ON",
      kPluginFile, folder.string());
}

std::string first_errors(std::vector<std::string> errors) {
  if (const size_t count = errors.size(); count > kMostErrors) {
    errors.resize(kMostErrors);
    errors.push_back(fmt::format("and {} more", count - kMostErrors));
  }
  return join(errors, "\n");
}

Model read_with_plugin(const std::string& path, std::string_view file, const ImportOptions& options) {
  const bool is_text = !file.starts_with(kBytecodeMagic);
  std::vector<std::string> assumptions;
  std::exception_ptr refusal;
  const auto fix_input = [&](const std::string& name, const std::optional<Shape>& declared) {
    std::optional<Shape> shape;
    try {
      shape = fix_input_shape(name, declared, options, assumptions);
    } catch (...) {
      refusal = std::current_exception();
    }
    return shape;
  };
  const mlir_import::Request request{
      path, is_text ? with_typed_enumerators(std::string(file)) : std::string(file), fix_input};
  mlir_import::Reply reply;
  at_place(path, [&] {
    load_plugin()(request, reply);
    if (refusal) std::rethrow_exception(refusal);
  });
  if (reply.outcome != Outcome::kRead) {
    if (reply.errors.empty()) refuse("{}: MLIR rejects this file without a reason", path);
    const std::string errors = first_errors(std::move(reply.errors));
    if (is_text && reply.outcome == Outcome::kMalformed) refuse_old_text(path, file, errors);
    refuse("{}", errors);
  }
  if (!options.precision.precision &&
      std::ranges::count(reply.model.assumptions, mlir_import::kNarrowsDoubles) > 0)
    refuse("{}: it has tensors of f64, which the machine lacks; --precision fp32 narrows them", path);
  reply.model.assumptions.insert(reply.model.assumptions.begin(), assumptions.begin(), assumptions.end());
  return std::move(reply.model);
}

}  // namespace

bool looks_like_mlir(const ModelFile& file) {
  if (as_text(file.bytes()).starts_with(kBytecodeMagic)) return true;
  constexpr std::string_view kOpenings[] = {"module {",   "module @",           "module attributes",
                                            "func.func ", "\"builtin.module\"", "\"func.func\""};
  return std::ranges::any_of(split(file.text(), '\n'), [&](std::string_view line) {
    return std::ranges::any_of(kOpenings,
                               [code = code_of(line)](auto word) { return code.starts_with(word); });
  });
}

// MLIR trusts its input: damaged bytecode can corrupt its heap, or make it allocate without limit.
Source read_mlir(const ModelFile& file) {
  const bool is_bytecode = as_text(file.bytes()).starts_with(kBytecodeMagic);
  const std::string_view contents = is_bytecode ? as_text(file.bytes()) : file.text();
  std::optional<uint64_t> most_bytes;
  if (is_bytecode) most_bytes = (uint64_t{2} << 30) + 32 * contents.size();
  std::optional<Model> model = mlir_import::read_in_child(
      [&] { return read_with_plugin(file.path, contents, file.options); }, most_bytes);
  if (!model) refuse("{}: MLIR crashed on this file, which is probably damaged", file.path);
  return translate(std::move(*model), file.options);
}

}  // namespace hexlane::tosa
