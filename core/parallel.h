// Runs independent pieces of work on several threads.
#pragma once

#include <cstddef>
#include <functional>

namespace torchleak {

// Calls `work` once for each index below `count`. An exception ends the work, and is rethrown when all
// threads have ended.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

}  // namespace torchleak
