// Run by the build: Verilates the blocks of the preset `tiny` into a folder beside hexlane.

#include <fmt/core.h>

#include "hw/cosim/verilator/objects.h"

int main() {
  using namespace hexlane;
  try {
    RtlOptions options{.blocks = {RtlBlock::kVector, RtlBlock::kMatrix, RtlBlock::kDma, RtlBlock::kTcm}};
    options.report_building = [](const std::string& text) { fmt::print(stderr, "{}\n", text); };
    cosim::build_objects_into(cosim::built_in_folders().front(), load_machine("tiny"), options);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
