find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(platform_probe|fuzz)/")
add_executable(hexlane_tests ${sources})
target_compile_definitions(hexlane_tests PRIVATE HEXLANE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(hexlane_tests PRIVATE -O1)
target_link_libraries(hexlane_tests PRIVATE hexlane_sim hwy::hwy PkgConfig::SYSTEMC GTest::gmock GTest::gtest_main)
compile_by_folder(hexlane_tests)

# Without libFuzzer it is only compiled, so that lint sees it.
if(HEXLANE_SANITIZE)
  add_executable(hexlane_fuzz fuzz/targets.cpp)
  target_link_options(hexlane_fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(hexlane_fuzz OBJECT EXCLUDE_FROM_ALL fuzz/targets.cpp)
endif()
find_package(ZLIB REQUIRED)
target_link_libraries(hexlane_fuzz PRIVATE hexlane_sim ZLIB::ZLIB)
