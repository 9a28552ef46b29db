file(GLOB preset_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.yaml)
embed_text_files(presets.inc STEM ${preset_files})
file(GLOB profile_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/toolchains/*.yaml)
embed_text_files(toolchains.inc STEM ${profile_files})

find_package(ICU REQUIRED uc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/isa/c_api/")
add_library(hexlane_isa STATIC ${sources})
target_include_directories(hexlane_isa PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hexlane_isa
  PUBLIC fmt::fmt
  PRIVATE hwy::hwy ICU::uc nlohmann_json::nlohmann_json yaml-cpp PkgConfig::LIBDEFLATE ${CMAKE_DL_LIBS})
# The portable target needs whole vectors, so it must be EMU128 and not one lane. Targets that
# the tests have never run on are left out.
target_compile_definitions(hexlane_isa PUBLIC
  HWY_BROKEN_EMU128=0 "HWY_DISABLED_TARGETS=(HWY_AVX3_DL|HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# GCC 12 finds fault with its own intrinsics (its bug 105593).
set_source_files_properties(semantics/matrix_vnni.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set_source_files_properties(program/reach.cpp PROPERTIES COMPILE_OPTIONS -O3)
# These are compiled with other options, or for other instruction sets, than the rest.
compile_by_folder(hexlane_isa program/reach.cpp semantics/matrix_output.cpp semantics/matrix_product.cpp
  semantics/matrix_vnni.cpp semantics/vector.cpp)

add_subdirectory(c_api)
