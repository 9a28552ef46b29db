add_library(hexlane_sim STATIC
  debug/dumper.cpp
  debug/instruction_log.cpp
  debug/last_writers.cpp
  debug/loops.cpp
  debug/output_checks.cpp
  debug/profile.cpp
  debug/state_text.cpp
  in_parts.cpp
  launches.cpp
  model.cpp
  model_options.cpp
  report/comparison.cpp
  report/floors.cpp
  report/inspection.cpp
  report/json.cpp
  report/layer_matching.cpp
  report/layers_csv.cpp
  report/report.cpp
  report/saved_report.cpp
  report/summary.cpp
  run.cpp
  stress/campaign.cpp
  stress/column_table.cpp
  stress/coverage.cpp
  stress/dma_work.cpp
  stress/draft.cpp
  stress/generator.cpp
  stress/listing.cpp
  stress/matrix_work.cpp
  stress/opcodes.cpp
  stress/operands.cpp
  stress/outcome_text.cpp
  stress/shrink.cpp
  stress/thread_work.cpp
  stress/transfers.cpp
  stress/values.cpp
  stress/workspace.cpp
  tensors/npy.cpp
  tensors/tensor_files.cpp)
target_link_libraries(hexlane_sim PUBLIC hexlane_compiler hexlane_hw nlohmann_json::nlohmann_json)
set_source_files_properties(report/report.cpp PROPERTIES COMPILE_DEFINITIONS HEXLANE_VERSION="${PROJECT_VERSION}")
compile_by_folder(hexlane_sim)

add_executable(hexlane_docs cli/docs_main.cpp)
target_link_libraries(hexlane_docs PRIVATE hexlane_compiler)

add_executable(hexlane cli/commands.cpp cli/export_command.cpp cli/main.cpp cli/rtl_command.cpp cli/run_command.cpp
  cli/stress_command.cpp)
target_link_libraries(hexlane PRIVATE hexlane_sim CLI11::CLI11)
compile_by_folder(hexlane)
if(TARGET hexlane_mlir)
  add_dependencies(hexlane hexlane_mlir)
endif()

option(HEXLANE_RTL "Build in the RTL blocks of the preset tiny, if Verilator is installed" OFF)
add_executable(hexlane_built_in_rtl EXCLUDE_FROM_ALL cli/built_in_rtl_main.cpp)
target_link_libraries(hexlane_built_in_rtl PRIVATE hexlane_hw)
target_link_options(hexlane_built_in_rtl PRIVATE LINKER:--as-needed)  # Or SystemC asks for an sc_main.
find_program(VERILATOR verilator)
if(HEXLANE_RTL AND VERILATOR)
  # It runs every time, and finds out by itself whether anything has changed.
  add_custom_target(hexlane_rtl_blocks COMMAND hexlane_built_in_rtl USES_TERMINAL)
  add_dependencies(hexlane hexlane_rtl_blocks)
elseif(HEXLANE_RTL)
  message(WARNING "Verilator is not installed, so no RTL is built in")
endif()
