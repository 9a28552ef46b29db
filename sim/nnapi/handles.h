#pragma once

#include <atomic>
#include <future>
#include <map>
#include <mutex>

#include "compiler_bridge/import/nnapi/model.h"
#include "sim/nnapi/boundary.h"
#include "sim/run/run.h"

// What the handles stand for. They share their state, so an application may free them in any order.
namespace hexlane::nnapi {

// As the environment was when a model was created.
struct Settings {
  Machine machine;
  OpPackages packages;
  std::string out;

  static Settings from_environment();
};

struct ModelState {
  Settings settings = Settings::from_environment();
  Model model;
  bool allows_halves = false;
  bool is_finished = false;
  bool is_invalid = false;
};

// A finished model, compiled once for each set of input shapes that it meets.
class CompiledModel {
 public:
  explicit CompiledModel(std::shared_ptr<const ModelState> source) : source_(std::move(source)) {}

  const ModelState& source() const { return *source_; }
  const Operand& operand(bool is_input, uint32_t index) const;

  void prepare();  // Refuses a model that cannot run.
  std::shared_ptr<const sim::Model> for_inputs(const std::vector<Operand>& inputs, sim::Request request = {});

 private:
  std::shared_ptr<const ModelState> source_;
  std::mutex mutex_;
  std::map<std::vector<std::optional<Shape>>, std::shared_ptr<const sim::Model>> programs_;
};

// Sizes that are not known yet are guessed.
Translation judge(const ModelState& state);

// The operand, with whatever sizes `type` adds. Refuses a type that contradicts it.
Operand refined(Operand operand, const ANeuralNetworksOperandType* type);
Shape merged_shape(const Shape& known, const Shape& other);

void check_devices(const ANeuralNetworksDevice* const* devices, uint32_t count);

struct MemoryState {
  std::shared_ptr<uint8_t> mapping;
  std::span<uint8_t> mapped;
  bool is_readable = true;
  bool is_writable = true;

  // For memory from a description, which holds one whole tensor.
  struct Role {
    const CompiledModel* model;
    bool is_input;
    uint32_t index;

    bool operator==(const Role&) const = default;
  };
  std::vector<Role> roles;
  Operand tensor;
  std::optional<Bytes> contents;  // Nothing until it is written.

  bool is_described() const { return !roles.empty(); }
  std::span<uint8_t> part(size_t offset, size_t length, bool writes) const;
};

// An input or an output of an execution.
struct Binding {
  Operand operand;
  std::span<uint8_t> buffer;
  std::shared_ptr<MemoryState> memory;  // If that holds the buffer, or stands for it.
};

struct ExecutionState {
  enum class Phase : uint8_t { kPreparing, kComputing, kDone };

  std::shared_ptr<CompiledModel> compiled;
  bool has_own_device = false;
  std::vector<std::optional<Binding>> inputs;
  std::vector<std::optional<Binding>> outputs;
  bool measures = false;
  bool is_reusable = false;
  bool allows_padding = false;
  uint64_t timeout_ns = 0;
  std::atomic<Phase> phase = Phase::kPreparing;

  // Of the last computation.
  int result = ANEURALNETWORKS_OP_FAILED;
  std::vector<Shape> output_shapes;
  std::vector<bool> output_fits;
  double hardware_ns = 0;
  double driver_ns = 0;
};

// These are one computation: the first claims the execution, and the second may run on another thread.
void begin_computing(ExecutionState& execution);
int compute(const char* call, ExecutionState& execution,
            const std::vector<std::shared_future<int>>& dependencies, uint64_t timeout_ns) noexcept;

}  // namespace hexlane::nnapi

struct ANeuralNetworksDevice {};

struct ANeuralNetworksModel {
  std::shared_ptr<hexlane::nnapi::ModelState> state;
};

struct ANeuralNetworksMemory {
  std::shared_ptr<hexlane::nnapi::MemoryState> state;
};

struct ANeuralNetworksMemoryDesc {
  hexlane::nnapi::MemoryState memory;
  bool is_finished = false;
};

struct ANeuralNetworksCompilation {
  std::shared_ptr<hexlane::nnapi::CompiledModel> compiled;
  bool has_own_device = false;  // It was made for the one device, by name.
  bool is_finished = false;
  bool is_usable = false;
};

struct ANeuralNetworksBurst {
  std::shared_ptr<hexlane::nnapi::CompiledModel> compiled;
};

struct ANeuralNetworksExecution {
  std::shared_ptr<hexlane::nnapi::ExecutionState> state;
};

struct ANeuralNetworksEvent {
  std::shared_future<int> result;
  std::shared_ptr<const int> fence;  // A descriptor, if the event is made from one.
};
