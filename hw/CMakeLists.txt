file(GLOB_RECURSE sources CONFIGURE_DEPENDS model/*.cpp cosim/*.cpp)
add_library(hexlane_hw STATIC ${sources} simulation.cpp statistics.cpp)
target_link_libraries(hexlane_hw PUBLIC hexlane_isa PRIVATE PkgConfig::SYSTEMC)
compile_by_folder(hexlane_hw)
