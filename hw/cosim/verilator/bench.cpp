#include <dlfcn.h>

#include <algorithm>
#include <list>

#include "hw/cosim/block.h"
#include "hw/cosim/verilator/objects.h"
#include "hw/rtl/harness/interface.h"
#include "isa/support/error.h"
#include "isa/support/files.h"

namespace hexlane::cosim {
namespace {

constexpr int kResetEdges = 4;
constexpr uint64_t kPicosecondsInCycle = 1000;  // So that a viewer's nanoseconds are cycles.

// It stays loaded, since Verilator's runtime leaves destructors with the thread.
template <typename Function>
Function* load_entry(const Path& object, const char* name) {
  void* library = dlopen(object.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, name);
  if (entry == nullptr) refuse("a Verilated block does not load: {}; delete it to build it again", dlerror());
  return reinterpret_cast<Function*>(entry);
}

// The bench owns these, since waves and coverage point into them until the end.
class VerilatedInstance {
 public:
  VerilatedInstance(harness::Model* model, RtlBlock block, std::string name, const Cycle& cycle)
      : model_(model),
        block_(block),
        name_(std::move(name)),
        cycle_(cycle),
        ports_(model->ports()),
        clock_(port("clk_i", 1, true)) {}

  Wire port(const std::string& name, int64_t bits, bool is_input) const {
    const auto direction = [](bool input) { return input ? "input" : "output"; };
    const auto found = std::ranges::find(ports_, name, &harness::Port::name);
    if (found == ports_.end())
      refuse("the {} block's top module lacks the {}-bit {} {}", name_of(block_), bits, direction(is_input),
             name);
    if (found->bits != bits || found->is_input != is_input) {
      refuse("the {} block's port {} is a {}-bit {}, but on this machine it must be a {}-bit {}",
             name_of(block_), name, found->bits, direction(found->is_input), bits, direction(is_input));
    }
    return {static_cast<uint8_t*>(found->data), bits};
  }

  void reset() {
    for (const harness::Port& each : ports_) {
      if (each.is_input) std::memset(each.data, 0, ceil_div(each.bits, 8));
    }
    const Wire running = port("rst_ni", 1, true);
    for (int edge = 0; edge < kResetEdges; ++edge) {
      settle();
      tick();
    }
    running.set(1);
    settle();
  }

  void settle() {
    clock_.set_bit(0, false);
    guard(&harness::Model::evaluate);
    has_seen_low_ = true;
  }

  void tick() {
    if (!has_seen_low_) settle();
    clock_.set_bit(0, true);
    guard(&harness::Model::evaluate);
    has_seen_low_ = false;
  }

  // Only the waves see it: it is no edge.
  void show_clock(bool level) const {
    clock_.set_bit(0, level);
    model_->mark_changed();
  }

  void finish() { guard(&harness::Model::run_final_blocks); }

 private:
  void guard(void (harness::Model::*action)()) {
    try {
      (*model_.*action)();
    } catch (const std::runtime_error& error) {
      fault("the RTL of {} stopped the run after cycle {}: {}", name_, cycle_, error.what());
    }
  }

  std::unique_ptr<harness::Model> model_;
  RtlBlock block_;
  std::string name_;
  const Cycle& cycle_;
  std::vector<harness::Port> ports_;
  Wire clock_;
  bool has_seen_low_ = false;
};

class VerilatedBlock final : public Block {
 public:
  explicit VerilatedBlock(VerilatedInstance& instance) : instance_(instance) {}

  Wire input(const std::string& name, int64_t bits) override { return instance_.port(name, bits, true); }
  Wire output(const std::string& name, int64_t bits) override { return instance_.port(name, bits, false); }
  void settle() override { instance_.settle(); }
  void tick() override { instance_.tick(); }

 private:
  VerilatedInstance& instance_;
};

class VerilatorBench final : public Bench {
 public:
  VerilatorBench(const Machine& machine, const RtlOptions& options) : options_(options) {
    // Verilator does not say when it cannot write them.
    for (const std::string& file : {options.wave, options.coverage}) {
      if (!file.empty()) FileBatch().add(file, "");
    }
    objects_ = obtain_objects(machine, options);
    std::vector<std::string> plusargs;
    for (const auto& [block, source] : options.sources) {
      if (options.blocks.contains(block)) std::ranges::copy(source.plusargs, std::back_inserter(plusargs));
    }
    auto* make_runtime = load_entry<harness::MakeRuntime>(objects_.runtime, "hexlane_make_runtime");
    try {
      runtime_.reset(make_runtime(plusargs));
    } catch (const std::runtime_error& error) {
      refuse("Verilator refuses a plusarg: {}", error.what());
    }
  }
  ~VerilatorBench() override { runtime_->close_waves(); }

  std::unique_ptr<Block> make(RtlBlock block, const std::string& name) override {
    auto* make_model = load_entry<harness::MakeModel>(objects_.blocks.at(block), "hexlane_make_model");
    VerilatedInstance& instance =
        instances_.emplace_back(make_model(*runtime_, name.c_str()), block, name, cycle_);
    runtime_->check_assertions(false);
    instance.reset();
    runtime_->check_assertions(true);
    return std::make_unique<VerilatedBlock>(instance);
  }

  void record(Cycle cycle) override {
    cycle_ = cycle;
    runtime_->set_time((cycle + 1) * kPicosecondsInCycle);
    // A cycle comes twice when its edge has failed. The wrong outputs are then those of the next.
    cycle = std::max(cycle, next_to_dump_);
    if (options_.wave.empty() || cycle < options_.wave_from || cycle >= options_.wave_until) return;
    if (next_to_dump_ == 0) {
      write_file(options_.wave, "");
      runtime_->open_waves(options_.wave.c_str());
    }
    next_to_dump_ = cycle + 1;
    dump(cycle * kPicosecondsInCycle, true);
    dump(cycle * kPicosecondsInCycle + kPicosecondsInCycle / 2, false);
  }

  void close() override {
    runtime_->close_waves();
    if (!options_.wave.empty() && next_to_dump_ == 0 && options_.report_building) {
      options_.report_building(
          fmt::format("{} is not written: the run ended in cycle {}", options_.wave, cycle_));
    }
    if (!options_.coverage.empty()) {
      write_file(options_.coverage, "");
      runtime_->write_coverage(options_.coverage.c_str());
    }
    // After a failure, what a final block finds would only hide the cause.
    if (std::current_exception()) return;
    for (VerilatedInstance& instance : instances_) instance.finish();
  }

 private:
  void dump(uint64_t picoseconds, bool clock) {
    for (const VerilatedInstance& instance : instances_) instance.show_clock(clock);
    runtime_->dump_waves(picoseconds);
  }

  RtlOptions options_;
  SharedObjects objects_;
  std::unique_ptr<harness::Runtime> runtime_;
  std::list<VerilatedInstance> instances_;
  Cycle cycle_ = 0;
  Cycle next_to_dump_ = 0;
};

}  // namespace

std::unique_ptr<Bench> Bench::open(const Machine& machine, const RtlOptions& options) {
  return std::make_unique<VerilatorBench>(machine, options);
}

}  // namespace hexlane::cosim
