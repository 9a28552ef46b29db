#include "Vblock.h"
#include "Vblock__Syms.h"
#include "interface.h"

namespace hexlane::harness {
namespace {

class VerilatorModel final : public Model {
 public:
  VerilatorModel(Runtime& runtime, const char* instance)
      : top_(static_cast<VerilatedContext*>(runtime.context()), instance) {
#if VM_TRACE
    top_.trace(static_cast<VerilatedFstC*>(runtime.waves()), 0);
#endif
  }

  std::vector<Port> ports() override {
#define PORT_IN(name, high, low) {#name, &top_.name, (high) - (low) + 1, true},
#define PORT_OUT(name, high, low) {#name, &top_.name, (high) - (low) + 1, false},
    return {
#include "ports.inc"
    };
  }
  void evaluate() override { top_.eval(); }
  void mark_changed() override {
#if VM_TRACE
    top_.rootp->vlSymsp->__Vm_activity = true;
#endif
  }
  void run_final_blocks() override { top_.final(); }

 private:
  Vblock top_;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Model* hexlane_make_model(Runtime& runtime,
                                                                            const char* instance) {
  return new VerilatorModel(runtime, instance);
}

}  // namespace hexlane::harness
