add_library(hexlane_hw STATIC
  model/access_log.cpp
  model/activity.cpp
  model/agent.cpp
  model/chip.cpp
  model/decoded_program.cpp
  model/dma_engine.cpp
  model/dram.cpp
  model/layer_spans.cpp
  model/matrix_unit.cpp
  model/memory.cpp
  model/queued_unit.cpp
  model/run.cpp
  model/shadow_memory.cpp
  model/sync.cpp
  model/thread.cpp
  model/thread_commands.cpp
  model/thread_ledger.cpp
  model/thread_memory.cpp
  model/vector_context.cpp
  simulation.cpp
  statistics.cpp)
target_link_libraries(hexlane_hw PUBLIC hexlane_isa PRIVATE PkgConfig::SYSTEMC)
compile_by_folder(hexlane_hw)
