#include <memory>
#include <stdexcept>

#include "interface.h"
#include "verilated.h"
#include "verilated_cov.h"
#include "verilated_fst_c.h"

// Verilator's own would end the process, and lose the waves.
void vl_fatal(const char* filename, int linenum, const char*, const char* msg) {
  const bool has_place = filename != nullptr && filename[0] != '\0';
  const std::string place = has_place ? std::string(filename) + ":" + std::to_string(linenum) + ": " : "";
  throw std::runtime_error(place + msg);
}
void vl_stop(const char* filename, int linenum, const char* hier) {
  vl_fatal(filename, linenum, hier, "a failed assertion, $error, $fatal or $stop");
}
void vl_finish(const char* filename, int linenum, const char* hier) {
  vl_fatal(filename, linenum, hier, "$finish");
}

namespace hexlane::harness {
namespace {

class VerilatorRuntime final : public Runtime {
 public:
  explicit VerilatorRuntime(const std::vector<std::string>& plusargs) {
    std::vector<const char*> arguments{"hexlane"};
    for (const std::string& plusarg : plusargs) arguments.push_back(plusarg.c_str());
    context_.threads(1);
    context_.traceEverOn(true);
    context_.coveragep()->forcePerInstance(true);  // Or blocks that share a module would share its counts.
    context_.commandArgs(static_cast<int>(arguments.size()), arguments.data());
  }

  void* context() override { return &context_; }
  void* waves() override {
    if (!waves_) waves_ = std::make_unique<VerilatedFstC>();
    return waves_.get();
  }
  void set_time(uint64_t picoseconds) override { context_.time(picoseconds); }
  void check_assertions(bool on) override { context_.assertOn(on); }
  void open_waves(const char* path) override {
    waves_->set_time_resolution("1ps");
    waves_->open(path);
  }
  void dump_waves(uint64_t picoseconds) override { waves_->dump(picoseconds); }
  void close_waves() override { waves_.reset(); }
  void write_coverage(const char* path) override { context_.coveragep()->write(path); }

 private:
  VerilatedContext context_;
  std::unique_ptr<VerilatedFstC> waves_;
};

}  // namespace

extern "C" Runtime* hexlane_make_runtime(const std::vector<std::string>& plusargs) {
  return new VerilatorRuntime(plusargs);
}

}  // namespace hexlane::harness
