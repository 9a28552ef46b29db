#pragma once

#include <memory>

#include "hw/stress/workspace.h"

namespace hexlane::stress {

// Packets of scalar instructions and, if the thread has a context, of vector ones. Null if none is drawn.
std::unique_ptr<Work> make_thread_work(Workspace& space, int thread);

// Products and their stores.
std::unique_ptr<Work> make_matrix_work(Workspace& space);

// Chains of descriptors, for all the engines. `threads` may be asked to write descriptors.
std::unique_ptr<Work> make_dma_work(Workspace& space, std::vector<int> threads);

}  // namespace hexlane::stress
