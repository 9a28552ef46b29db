find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(hexlane_python NOMINSIZE NB_SUPPRESS_WARNINGS core.cpp)
target_link_libraries(hexlane_python PRIVATE hexlane_sim)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF COMPILE_FLAGS -w)  # Not ours to lint.
add_dependencies(hexlane_python hexlane)

# The package is laid out as an installation, with the module one folder down like the program, so both find
# the RTL and the plug-in. In the build tree it is made of links.
install(TARGETS hexlane_python DESTINATION _native COMPONENT python EXCLUDE_FROM_ALL)
set(package ${PROJECT_BINARY_DIR}/python/hexlane)
set_target_properties(hexlane_python PROPERTIES OUTPUT_NAME core LIBRARY_OUTPUT_DIRECTORY ${package}/_native)
function(link_into_package original name)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${original} ${package}/${name} SYMBOLIC)
endfunction()
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/hexlane hexlane/*.py hexlane/*.pyi hexlane/py.typed)
foreach(file IN LISTS files)
  link_into_package(${CMAKE_CURRENT_SOURCE_DIR}/hexlane/${file} ${file})
endforeach()
link_into_package(${PROJECT_BINARY_DIR}/hexlane bin/hexlane)
link_into_package(${PROJECT_BINARY_DIR}/libhexlane_mlir.so lib/hexlane/libhexlane_mlir.so)
link_into_package(${PROJECT_BINARY_DIR}/rtl-blocks lib/hexlane/rtl-blocks)
link_into_package(${PROJECT_SOURCE_DIR}/hw/rtl share/hexlane/rtl)

# The typed arguments follow the table of options. `inputs` is passed by position.
set(table ${PROJECT_SOURCE_DIR}/sim/run/options.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(STRINGS ${table} rows REGEX "^HEXLANE_OPTION")
list(FILTER rows EXCLUDE REGEX "[(]inputs,")
foreach(row IN LISTS rows)
  string(REGEX REPLACE "^[^(]*[(]([a-z_]+), [^,]*, ([A-Za-z]+),.*" "    \\1: _kinds.\\2 | None\n" entry "${row}")
  if(row MATCHES ", Compile,")
    string(APPEND model_options "${entry}")
  else()
    string(APPEND run_options "${entry}")
  endif()
endforeach()
configure_file(options.py.in ${package}/_native/options.py @ONLY)
install(FILES ${package}/_native/options.py DESTINATION _native COMPONENT python EXCLUDE_FROM_ALL)
