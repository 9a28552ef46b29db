find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /platform_probe/)
add_executable(hexlane_tests ${sources})
target_compile_definitions(hexlane_tests PRIVATE HEXLANE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(hexlane_tests PRIVATE -O1)
target_link_libraries(hexlane_tests PRIVATE hexlane_sim hwy::hwy GTest::gmock GTest::gtest_main)
compile_by_folder(hexlane_tests)
