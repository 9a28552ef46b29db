#include "compiler_bridge/workloads/builtin.h"

#include <cctype>

#include "compiler_bridge/compose/lists.h"
#include "compiler_bridge/workloads/catalogue.h"
#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane::workloads {
namespace {

const Workload& find_workload(std::string_view name) {
  const auto found = std::ranges::find(all_workloads(), name, &Workload::name);
  if (found != all_workloads().end()) return *found;
  const std::vector<std::string> names = each_of<std::string>(all_workloads(), &Workload::name);
  refuse("no such workload; there are {}{}", join(names, ", "), did_you_mean(name, names));
}

class SizeReader {
 public:
  explicit SizeReader(const Workload& workload)
      : workload_(workload), sizes_(workload.defaults.begin(), workload.defaults.end()) {}

  void read(std::string_view setting) {
    if (const size_t equals = setting.find('='); equals != std::string_view::npos) {
      set(setting.substr(0, equals), setting.substr(equals + 1));
    } else if (sizes_.contains("m")) {
      const std::vector<std::string_view> values = split(setting, 'x');
      if (values.size() != 3) refuse("expected three sizes, as in builtin:gemm:1024x1024x1024");
      for (size_t at = 0; at < values.size(); ++at) set(workload_.defaults[at].first, values[at]);
    } else {
      choose_size(setting);
    }
  }

  // A single parameter overrides a named size, whichever comes first.
  Sizes sizes() const {
    Sizes all = given_;
    if (named_ != nullptr) all.insert(named_->settings.begin(), named_->settings.end());
    all.insert(sizes_.begin(), sizes_.end());
    return all;
  }

 private:
  [[noreturn]] void refuse_unknown(std::string_view word) const {
    std::vector<std::string> names = each_of<std::string>(workload_.named_sizes, &NamedSize::name);
    const std::string named = names.empty() ? "" : ", and the named sizes " + join(names, ", ");
    for (const auto& [name, value] : sizes_) names.emplace_back(name);
    refuse("there is no such parameter or size as '{}'; {} has {}{}{}", word, workload_.name,
           describe(workload_.defaults), named, did_you_mean(word, names));
  }

  void set(std::string_view name, std::string_view text) {
    if (!sizes_.contains(name)) refuse_unknown(name);
    const Parameter& parameter = *std::ranges::find(all_parameters(), name, &Parameter::name);
    const std::optional<int64_t> value = parse_integer(text);
    if (!value || *value < parameter.least || *value > parameter.most) {
      refuse("{} is '{}', and must be a whole number from {} to {}", name, text, parameter.least,
             with_commas(parameter.most));
    }
    if (!given_.emplace(parameter.name, *value).second) refuse("{} is given twice", name);
  }

  void choose_size(std::string_view name) {
    if (sizes_.contains(name)) refuse("{0} needs a value, as in {0}={1}", name, sizes_.at(name));
    const auto found = std::ranges::find(workload_.named_sizes, name, &NamedSize::name);
    if (found == workload_.named_sizes.end()) refuse_unknown(name);
    if (named_ != nullptr) refuse("it names two sizes, {} and {}", named_->name, name);
    named_ = &*found;
  }

  const Workload& workload_;
  Sizes sizes_;
  Sizes given_;
  const NamedSize* named_ = nullptr;
};

}  // namespace

graph::Graph make_builtin(std::string_view request, const PrecisionOptions& options, bool widens_head) {
  std::string text(request);
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const size_t colon = text.find(':');
  const Workload& workload = find_workload(text.substr(0, colon));
  SizeReader reader(workload);
  if (colon != std::string::npos) {
    for (const std::string_view setting : split(std::string_view(text).substr(colon + 1), ','))
      reader.read(setting);
  }
  const Precision chosen = options.precision.value_or(workload.precision);
  precision::check_weight_block(chosen, options.weight_block);
  Network net(chosen, options.weight_block, widens_head);
  workload.build(net, reader.sizes());
  return net.done();
}

}  // namespace hexlane::workloads
