add_library(hexlane_sim STATIC
  debug/dumper.cpp
  debug/instruction_log.cpp
  debug/last_writers.cpp
  debug/loops.cpp
  debug/output_checks.cpp
  debug/profile.cpp
  debug/state_text.cpp
  in_parts.cpp
  model.cpp
  model_options.cpp
  report/inspection.cpp
  report/json.cpp
  report/layers_csv.cpp
  report/report.cpp
  report/summary.cpp
  run.cpp
  tensors/npy.cpp
  tensors/tensor_files.cpp)
target_link_libraries(hexlane_sim PUBLIC hexlane_compiler hexlane_hw nlohmann_json::nlohmann_json)
set_source_files_properties(report/report.cpp PROPERTIES COMPILE_DEFINITIONS HEXLANE_VERSION="${PROJECT_VERSION}")
compile_by_folder(hexlane_sim)

add_executable(hexlane_docs cli/docs_main.cpp)
target_link_libraries(hexlane_docs PRIVATE hexlane_compiler)

add_executable(hexlane cli/commands.cpp cli/export_command.cpp cli/main.cpp cli/rtl_command.cpp cli/run_command.cpp)
target_link_libraries(hexlane PRIVATE hexlane_sim CLI11::CLI11)
compile_by_folder(hexlane)
if(TARGET hexlane_mlir)
  add_dependencies(hexlane hexlane_mlir)
endif()
