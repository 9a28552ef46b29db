// One computation: from the application's buffers, through a simulation, and back.

#include <algorithm>

#include "sim/nnapi/handles.h"
#include "sim/run/run.h"

namespace hexlane::nnapi {
namespace {

using Phase = ExecutionState::Phase;

std::vector<Binding> all_set(const std::vector<std::optional<Binding>>& bindings, std::string_view role) {
  std::vector<Binding> set;
  for (const std::optional<Binding>& binding : bindings) {
    if (!binding) refuse("{} {} has not been set", role, set.size());
    set.push_back(*binding);
  }
  return set;
}

// Adds the contents to `given`, and gives the operand in the shape that they have.
Operand take_input(const Binding& binding, sim::Request& given) {
  Operand operand = binding.operand;
  if (operand.is_omitted) return operand;
  std::span<const uint8_t> bytes = binding.buffer;
  if (binding.memory && binding.memory->is_described()) {
    const std::optional<Bytes>& contents = binding.memory->contents;
    if (!contents) throw Failure(ANEURALNETWORKS_OP_FAILED, "nothing has been written to an input's memory");
    operand.shape = merged_shape(operand.shape, binding.memory->tensor.shape);
    bytes = *contents;
  }
  const std::string label = fmt::format("input {}", given.inputs.size());
  given.inputs.push_back(label);
  given.arrays[label] = std::make_shared<sim::NpyArray>(
      sim::NpyArray{info(operand.type).name[0], byte_size(operand.type), operand.shape,
                    Bytes(bytes.begin(), bytes.begin() + operand.bytes())});
  return operand;
}

// False if it has no room.
bool give_output(const Binding& binding, const Shape& shape, const Bytes& values) {
  merged_shape(binding.operand.shape, shape);
  if (binding.memory && binding.memory->is_described()) {
    binding.memory->tensor.shape = merged_shape(binding.memory->tensor.shape, shape);
    binding.memory->contents = values;
  } else if (!binding.operand.is_omitted) {
    if (binding.buffer.size() < values.size()) return false;
    std::ranges::copy(values, binding.buffer.begin());
  }
  return true;
}

std::string next_folder(const std::string& out) {
  static std::atomic<int64_t> executions = 0;
  return out.empty() ? "" : fmt::format("{}/execution-{}", out, executions++);
}

void simulate_once(ExecutionState& execution, uint64_t timeout_ns) {
  sim::Request request;
  std::vector<Operand> inputs;
  for (const Binding& binding : all_set(execution.inputs, "input"))
    inputs.push_back(take_input(binding, request));
  const std::shared_ptr<const sim::Model> model = execution.compiled->for_inputs(inputs, request);
  const Settings& settings = execution.compiled->source().settings;
  request.out = next_folder(settings.out);
  const sim::RunResult result = sim::run_and_report(*model, settings.machine, request).result;
  execution.hardware_ns =
      static_cast<double>(result.simulation.statistics.cycles) * 1000 / settings.machine.clock_mhz;
  execution.driver_ns = execution.hardware_ns + settings.machine.launch_us * 1000;
  for (const uint64_t limit : {timeout_ns, execution.timeout_ns}) {
    if (limit != 0 && execution.driver_ns > static_cast<double>(limit))
      throw Failure(ANEURALNETWORKS_MISSED_DEADLINE_PERSISTENT,
                    fmt::format("it takes {:.0f} simulated ns, and has {}", execution.driver_ns, limit));
  }
  std::vector<Shape> shapes;
  const std::vector<Binding> outputs = all_set(execution.outputs, "output");
  for (const DramRegion* region : model->program().regions_of(DramRegion::Kind::kOutput)) {
    execution.output_fits.push_back(
        give_output(outputs[shapes.size()], region->shape, result.simulation.outputs[shapes.size()]));
    shapes.push_back(region->shape);
  }
  execution.output_shapes = std::move(shapes);
  if (std::ranges::count(execution.output_fits, false) > 0)
    throw Failure(ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE, "an output's buffer is too small");
}

}  // namespace

void begin_computing(ExecutionState& execution) {
  Phase phase = execution.phase;
  need_state(phase == Phase::kPreparing || (phase == Phase::kDone && execution.is_reusable),
             "the execution has started already");
  all_set(execution.inputs, "input");
  all_set(execution.outputs, "output");
  need_state(execution.phase.compare_exchange_strong(phase, Phase::kComputing),
             "the execution has started already");
}

int compute(const char* call, ExecutionState& execution,
            const std::vector<std::shared_future<int>>& dependencies, uint64_t timeout_ns) noexcept {
  execution.output_shapes.clear();
  execution.output_fits.clear();
  const int result = execution.result = guarded(call, [&] {
    for (const std::shared_future<int>& dependency : dependencies) {
      if (dependency.get() != ANEURALNETWORKS_NO_ERROR)
        throw Failure(ANEURALNETWORKS_OP_FAILED, "what it depends on has failed");
    }
    simulate_once(execution, timeout_ns);
  });
  execution.phase = Phase::kDone;
  return result;
}

}  // namespace hexlane::nnapi
