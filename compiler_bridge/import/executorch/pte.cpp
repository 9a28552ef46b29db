#include "compiler_bridge/import/executorch/pte.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler_bridge/import/flatbuffer_table.h"
#include "isa/program/program_file.h"
#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane::executorch {
namespace {

constexpr std::string_view kBackend = "HexlaneBackend";
constexpr std::string_view kSpecKey = "hexlane_compile_spec";
constexpr int kSpecVersion = 1;

enum ProgramField : uint8_t { kMethods = 1, kInlineData = 3, kSegments };
enum MethodField : uint8_t { kName, kInputs = 3, kOutputs, kChains, kOperators, kDelegates };
enum DelegateField : uint8_t { kId, kData, kSpecs };
enum InstructionKind : uint8_t { kKernelCall = 1, kDelegateCall, kMove, kJump, kFree };

const FlatTable& entry_of(const std::vector<FlatTable>& tables, int64_t index, std::string_view what) {
  if (index < 0 || index >= std::ssize(tables)) refuse("the file is damaged: it has no {} {}", what, index);
  return tables[index];
}

// The one call that makes up the method.
struct Delegation {
  explicit Delegation(const Bytes& file) : root(FlatTable::root(file)) {
    const std::vector<FlatTable> methods = root.tables(kMethods);
    const auto forward =
        std::ranges::find(methods, "forward", [](const FlatTable& one) { return one.text(kName); });
    method = forward != methods.end() ? *forward : entry_of(methods, 0, "method");
    has_other_methods = methods.size() > 1;
    const std::vector<FlatTable> operators = method.tables(kOperators);
    const std::vector<FlatTable> delegates = method.tables(kDelegates);
    std::map<std::string, int> outside;
    int calls = 0;
    for (const FlatTable& chain : method.tables(kChains)) {
      for (const FlatTable& instruction : chain.tables(2)) {
        const auto kind = instruction.scalar<uint8_t>(0);
        const FlatTable details = instruction.table(1);
        if (kind == kKernelCall) {
          ++outside[entry_of(operators, details.scalar<int32_t>(0), "operator").text(0)];
        } else if (kind == kDelegateCall) {
          const FlatTable& called = entry_of(delegates, details.scalar<int32_t>(0), "delegate");
          if (called.text(kId) != kBackend) ++outside["a delegate of " + called.text(kId)];
          delegate = called;
          arguments = details.numbers<int32_t, int64_t>(1);
          ++calls;
        } else if (kind != kFree) {
          ++outside["control flow"];
        }
      }
    }
    std::vector<std::string> names;
    names.reserve(outside.size());
    for (const auto& [name, count] : outside)
      names.push_back(count == 1 ? name : fmt::format("{} ({} times)", name, count));
    if (!names.empty())
      refuse("it is not wholly delegated to hexlane; these stayed outside: {}", join(names, ", "));
    if (calls != 1) refuse("it has {} calls of hexlane, and only a method of one can run", calls);
  }

  FlatTable root;
  FlatTable method;
  FlatTable delegate;
  std::vector<int64_t> arguments;  // Values of the method: the inputs, then the outputs.
  bool has_other_methods;
};

std::span<const uint8_t> delegated_bytes(const Bytes& file, const Delegation& call) {
  constexpr size_t kExtendedHeaderAt = 8;
  constexpr size_t kSegmentBaseAt = 24;
  const FlatTable reference = call.delegate.table(kData);
  const auto index = reference.scalar<uint32_t>(1);
  if (reference.scalar<uint8_t>(0) == 0)
    return entry_of(call.root.tables(kInlineData), index, "delegate data").bytes(0);
  if (file.size() < kSegmentBaseAt + sizeof(uint64_t) || std::memcmp(&file[kExtendedHeaderAt], "eh", 2) != 0)
    refuse("the file is damaged: it has segments, but no header for them");
  const FlatTable segment = entry_of(call.root.tables(kSegments), index, "segment");
  return call.root.bytes_at(load_as<uint64_t>(&file[kSegmentBaseAt]) + segment.scalar<uint64_t>(0),
                            segment.scalar<uint64_t>(1));
}

// The partitioner numbers a delegate's tensors as it meets them, which need not be the method's order.
void put_in_order(Program& program, DramRegion::Kind kind, std::span<const int64_t> passed,
                  const std::vector<int64_t>& of_method) {
  const std::string_view role = kRegionKindNames[static_cast<size_t>(kind)];
  std::vector<DramRegion*> places;
  std::multimap<int64_t, DramRegion> ordered;
  for (DramRegion& region : program.regions) {
    if (region.kind != kind) continue;
    const int64_t position = std::ranges::find(of_method, passed[places.size()]) - of_method.begin();
    if (position == std::ssize(of_method))
      refuse("its delegate's {} '{}' is not one of the method's, but a state or a constant", role,
             region.name);
    if (kind == DramRegion::Kind::kOutput) region.name = fmt::format("output{}", position);
    ordered.emplace(position, region);
    places.push_back(&region);
  }
  auto place = places.begin();
  for (auto& entry : ordered) **place++ = std::move(entry.second);
  if (ordered.size() < of_method.size()) {
    program.assumptions.push_back(
        fmt::format("Of the method's {} {}s, the {} that the delegate does not have are left out.",
                    of_method.size(), role, of_method.size() - ordered.size()));
  }
}

}  // namespace

bool looks_like_pte(const Bytes& file) { return FlatTable::has_identifier(file, "ET12"); }

Program read_program(const Bytes& file) {
  if (!looks_like_pte(file)) refuse("it is not an ExecuTorch program: bytes 4 to 7 are not ET12");
  const Delegation call(file);
  Program program = parse_program(delegated_bytes(file, call));
  const size_t inputs = program.regions_of(DramRegion::Kind::kInput).size();
  if (call.arguments.size() != inputs + program.regions_of(DramRegion::Kind::kOutput).size())
    refuse("the file is damaged: its delegate is called with {} tensors, which its program does not have",
           call.arguments.size());
  const std::span passed(call.arguments);
  put_in_order(program, DramRegion::Kind::kInput, passed.first(inputs),
               call.method.numbers<int32_t, int64_t>(kInputs));
  put_in_order(program, DramRegion::Kind::kOutput, passed.subspan(inputs),
               call.method.numbers<int32_t, int64_t>(kOutputs));
  if (call.has_other_methods)
    program.assumptions.push_back(
        fmt::format("Of the file's methods, '{}' is run.", call.method.text(kName)));
  return program;
}

CompileSpec read_compile_spec(const Bytes& file) {
  for (const FlatTable& spec : Delegation(file).delegate.tables(kSpecs)) {
    if (spec.text(0) != kSpecKey) continue;
    try {
      const std::span<const uint8_t> text = spec.bytes(1);
      const nlohmann::json json = nlohmann::json::parse(text.begin(), text.end());
      if (json.at("version") != kSpecVersion)
        refuse("its compile spec is of a version other than {}", kSpecVersion);
      CompileSpec machine{json.at("config"), json.at("overrides")};
      if (std::ranges::count(presets(), machine.config, &Preset::name) == 0)
        refuse("its compile spec names '{}', which is not a preset; give --config",
               printable(machine.config));
      return machine;
    } catch (const nlohmann::json::exception&) {
      refuse("its compile spec is damaged");
    }
  }
  refuse("its delegate has no {}; give --config", kSpecKey);
}

}  // namespace hexlane::executorch
