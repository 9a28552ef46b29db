#include <algorithm>
#include <set>

#include "compiler_bridge/import/op_package/op_package.h"
#include "isa/assembly/symbols.h"
#include "isa/support/error.h"
#include "isa/support/files.h"
#include "isa/support/text.h"
#include "isa/support/yaml_field.h"

namespace hexlane {
namespace {

constexpr int kPackageVersion = 1;
constexpr std::string_view kRowsMark = "...";

DataType read_type(const YamlField& field) {
  const auto type = find_data_type(field.text());
  if (!type || *type == DataType::kI4)
    field.reject(
        fmt::format("'{}' is not a type; there are u8, i8, u16, i16, u32, i32, u64, i64, f16, f32 and bool",
                    field.text()));
  return *type;
}

class OperatorReader {
 public:
  OwnOperator read(const YamlField& entry, const std::string& path) {
    entry.allow_only({"name", "nnapi_code", "inputs", "outputs", "parameters", "kernel"});
    OwnOperator op{entry["name"].text()};
    if (const auto code = entry.find("nnapi_code")) op.nnapi_code = code->integer(0, UINT16_MAX);
    op.inputs = read_operands(entry["inputs"]);
    op.outputs = read_operands(entry["outputs"]);
    if (const auto parameters = entry.find("parameters")) {
      for (const YamlField& parameter : parameters->elements())
        op.parameters.push_back(read_parameter(parameter));
    }
    const bool has_rows = std::ranges::any_of(op.inputs, &OwnOperator::Operand::has_rows);
    if (std::ranges::count(op.outputs, !has_rows, &OwnOperator::Operand::has_rows) > 0)
      entry["outputs"].reject("must all start with ... if an input does, and may not otherwise");
    op.kernel_file = beside(path, entry["kernel"].text());
    op.kernel_text = at_place(entry["kernel"].place(), [&] { return read_text_file(op.kernel_file); });
    return op;
  }

 private:
  std::string read_name(const YamlField& entry) {
    std::string name = entry["name"].text();
    if (!assembly::is_free_name(name) || name == "rows")
      entry["name"].reject(fmt::format("'{}' cannot be a symbol in assembly", name));
    if (!names_.insert(name).second) entry["name"].reject(fmt::format("'{}' is used twice", name));
    return name;
  }

  std::vector<OwnOperator::Operand> read_operands(const YamlField& list) {
    std::vector<OwnOperator::Operand> operands;
    for (const YamlField& entry : list.elements()) {
      entry.allow_only({"name", "type", "shape"});
      OwnOperator::Operand operand{.name = read_name(entry), .sizes = entry["shape"].texts()};
      for (const YamlField& type : entry["type"].elements()) operand.types.push_back(read_type(type));
      if (operand.types.empty()) entry["type"].reject("is empty");
      operand.has_rows = !operand.sizes.empty() && operand.sizes[0] == kRowsMark;
      if (operand.has_rows) operand.sizes.erase(operand.sizes.begin());
      if (std::ranges::count(operand.sizes, kRowsMark) > 0)
        entry["shape"].reject("may have ... only at its start");
      operands.push_back(std::move(operand));
    }
    if (operands.empty()) list.reject("is empty");
    return operands;
  }

  OwnOperator::Parameter read_parameter(const YamlField& entry) {
    entry.allow_only({"name", "type", "default"});
    OwnOperator::Parameter parameter{read_name(entry)};
    if (const auto type = entry.find("type")) {
      parameter.is_float = type->text() == "float";
      if (!parameter.is_float && type->text() != "int") type->reject("is int or float");
    }
    if (const auto value = entry.find("default"))
      parameter.otherwise =
          parameter.is_float ? value->real() : static_cast<double>(value->integer(INT32_MIN, UINT32_MAX));
    return parameter;
  }

  std::set<std::string> names_;
};

}  // namespace

void OpPackages::load(const std::string& path) {
  const YamlField root = YamlField::parse(read_text_file(path), path, "an operator package");
  root.allow_only({"version", "domain", "nnapi_tensor_types", "operators"});
  root.check_version(kPackageVersion);
  const std::vector<std::string> domains = root["domain"].texts();
  if (domains.empty() || std::ranges::count(domains, "") > 0) root["domain"].reject("is empty");
  if (const auto types = root.find("nnapi_tensor_types")) {
    for (const YamlField& type : types->members()) {
      const int64_t code = parse_integer(type.name()).value_or(-1);
      if (code < 0 || code > UINT16_MAX) type.reject("is not a code from 0 to 65,535");
      for (const std::string& domain : domains) nnapi_tensor_types[{domain, code}] = read_type(type);
    }
  }
  for (const YamlField& entry : root["operators"].elements()) {
    OwnOperator op = OperatorReader().read(entry, path);
    op.domains = domains;
    for (const OwnOperator& other : operators) {
      const bool clashes = other.name == op.name || (op.nnapi_code && other.nnapi_code == op.nnapi_code);
      if (clashes && std::ranges::find_first_of(other.domains, domains) != other.domains.end())
        refuse("{}: '{}' has the name or nnapi_code of '{}' in the same domain", entry.place(), op.name,
               other.name);
    }
    operators.push_back(std::move(op));
  }
}

const OwnOperator* OpPackages::find(const std::string& domain, const std::string& name) const {
  const OwnOperator* found = nullptr;
  for (const OwnOperator& op : operators) {
    if (op.name != name || (!domain.empty() && std::ranges::count(op.domains, domain) == 0)) continue;
    if (found != nullptr)
      refuse("several packages define '{}', and the model does not say which it means", name);
    found = &op;
  }
  return found;
}

const OwnOperator& OpPackages::need(const std::string& domain, const std::string& name) const {
  if (const OwnOperator* op = find(domain, name)) return *op;
  refuse("custom operator '{}'{} is not supported; --op-package gives it a kernel", name,
         domain.empty() ? "" : fmt::format(" of '{}'", domain));
}

std::map<std::string, double> parameters_in_text(const std::string& text) {
  std::map<std::string, double> parameters;
  if (text.empty()) return parameters;
  for (const YamlField& field : YamlField::parse(text, "its attributes", "the text").members())
    parameters[field.name()] = field.real();
  return parameters;
}

}  // namespace hexlane
