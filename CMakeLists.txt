cmake_minimum_required(VERSION 3.25)
project(hexlane VERSION 0.2.0 LANGUAGES C CXX)

option(HEXLANE_TESTS "Build the tests" OFF)
set(HEXLANE_MLIR AUTO CACHE STRING "Build the plug-in that reads MLIR: ON, OFF, or AUTO if MLIR 22 is installed")
option(HEXLANE_PYTHON "Build the Python package, for a Python that has nanobind" OFF)
option(HEXLANE_SANITIZE "Build with ASan, UBSan and the fuzzers, which needs Clang" OFF)
option(HEXLANE_UNITY "Compile each folder as one unit, which is quicker from scratch" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  # The base lets clones in different folders share results.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_package(PkgConfig REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)  # Before ONNX, whose package assumes it.
find_package(ONNX REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(XXHASH REQUIRED libxxhash)  # Only its header is used.
pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET systemc)
# Debian builds SystemC as C++17, and its link-time version check has to agree.
set(HEXLANE_SC_CPLUSPLUS 201703L)
set_property(TARGET PkgConfig::SYSTEMC APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS SC_CPLUSPLUS=${HEXLANE_SC_CPLUSPLUS})

# Contraction into fused multiply-adds would make float results depend on the host.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
# GCC 12 sees false overlaps in std::string concatenation (its bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
include_directories(${PROJECT_SOURCE_DIR})
if(HEXLANE_SANITIZE)
  add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined -fuse-ld=lld)
  add_compile_options(-Wno-deprecated-declarations)  # Clang finds one inside libstdc++ 12's stable_sort.
  # For the fuzzers. Their traces of comparisons would slow the unit tests down severalfold.
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

# Compiles each folder of a target as one unit, since most of the time for a file goes on parsing headers.
# The names in a folder's unnamed namespaces therefore have to differ. Those after the target stay apart.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${HEXLANE_UNITY} UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "all/${folder}" group)
    if(NOT source IN_LIST ARGN)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# Writes the files as rows of {name, text} for C++ to include. `naming` is STEM or FILENAME.
function(embed_text_files output naming)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(rows "")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path ${naming} name)
    file(READ ${path} text)
    string(APPEND rows "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@rows@" @ONLY)
endfunction()

add_subdirectory(isa)
add_subdirectory(hw)
add_subdirectory(compiler_bridge)
add_subdirectory(sim)
add_subdirectory(sim/nnapi)
add_subdirectory(sim/platform)
if(HEXLANE_PYTHON)
  add_subdirectory(sim/python)
endif()
if(HEXLANE_TESTS)
  add_subdirectory(tests)
endif()

# hexlane looks for its plug-in, RTL and built-in blocks relative to itself, so their places are fixed.
# The component `program` is all that the command needs, and goes into a wheel too.
install(TARGETS hexlane EXPORT hexlane DESTINATION bin COMPONENT program)
if(TARGET hexlane_mlir)
  set_target_properties(hexlane_mlir PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS hexlane_mlir DESTINATION lib/hexlane COMPONENT program)
endif()
install(DIRECTORY hw/rtl DESTINATION share/hexlane COMPONENT program)
install(DIRECTORY ${PROJECT_BINARY_DIR}/rtl-blocks DESTINATION lib/hexlane OPTIONAL COMPONENT program
  FILES_MATCHING PATTERN *.so PATTERN inputs)

include(CMakePackageConfigHelpers)
configure_file(sim/platform/hexlane-config.cmake.in package/hexlane-config.cmake @ONLY)
write_basic_package_version_file(package/hexlane-config-version.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION lib/cmake/hexlane)
install(EXPORT hexlane NAMESPACE hexlane:: FILE hexlane-targets.cmake DESTINATION lib/cmake/hexlane)
