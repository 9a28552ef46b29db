// Every test that compiles has the graph verified after each pass.

#include <cstdlib>

namespace hexlane::test {
namespace {

[[maybe_unused]] const int kVerifiesPasses = setenv("HEXLANE_VERIFY_PASSES", "1", 1);

}  // namespace
}  // namespace hexlane::test
