# The one shared library that a platform links. Its SystemC half is in hw/platform.
set(module ${PROJECT_SOURCE_DIR}/hw/platform)
add_library(hexlane_platform SHARED
  ${module}/accelerator.cpp ${module}/bus_master.cpp ${module}/job.cpp ${module}/platform_dram.cpp executable.cpp)
target_sources(hexlane_platform PUBLIC FILE_SET HEADERS BASE_DIRS ${module}/include
  FILES ${module}/include/hexlane/accelerator.h ${module}/include/hexlane/driver.h)
target_include_directories(hexlane_platform INTERFACE $<INSTALL_INTERFACE:include>)
target_compile_features(hexlane_platform INTERFACE cxx_std_17)
target_link_libraries(hexlane_platform PRIVATE hexlane_sim
  PUBLIC $<BUILD_INTERFACE:PkgConfig::SYSTEMC> $<INSTALL_INTERFACE:PkgConfig::HEXLANE_SYSTEMC>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(hexlane_platform PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports})
set_target_properties(hexlane_platform PROPERTIES EXPORT_NAME platform LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
compile_by_folder(hexlane_platform)
install(TARGETS hexlane_platform EXPORT hexlane LIBRARY DESTINATION lib FILE_SET HEADERS DESTINATION include)

# The example and the tests' probe are projects of their own. This target only lets lint read them.
add_library(hexlane_platform_users OBJECT EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/hw/examples/own_platform/main.cpp ${PROJECT_SOURCE_DIR}/tests/hw/platform_probe/probe.cpp)
target_include_directories(hexlane_platform_users PRIVATE ${PROJECT_SOURCE_DIR}/hw/examples)
target_link_libraries(hexlane_platform_users PRIVATE hexlane_platform)
