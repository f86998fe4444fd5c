// Runs independent pieces of work on several threads.
#pragma once

#include <cstddef>
#include <functional>

namespace torchleak {

// Calls `work` once for each index below `count`, and rethrows the first exception after all threads end.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

}  // namespace torchleak
