include(GNUInstallDirs)

add_library(hexlane_semantics SHARED semantics.cpp)
add_library(hexlane::semantics ALIAS hexlane_semantics)
target_link_libraries(hexlane_semantics PRIVATE hexlane_isa)
target_include_directories(hexlane_semantics INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# A simulator has C++ of its own, so nothing but the interface may be seen from outside.
target_link_options(hexlane_semantics PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--no-undefined)
set_target_properties(hexlane_semantics PROPERTIES
  EXPORT_NAME semantics
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

install(TARGETS hexlane_semantics EXPORT hexlane)
install(FILES semantics.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hexlane)
install(FILES hexlane_semantics_pkg.sv DESTINATION ${CMAKE_INSTALL_DATADIR}/hexlane)
