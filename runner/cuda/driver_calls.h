// What each call of the driver means for the books. The runtime's calls arrive as those that it makes.
#pragma once

#include "runner/cuda/cupti_library.h"

namespace torchleak::cuda {

void CUPTIAPI on_callback(void* unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
// Throws CuptiError.
void enable_callbacks(const Cupti& cupti, bool counts_launches);
// False once anyone has shut CUPTI down.
bool has_callbacks(const Cupti& cupti);

}  // namespace torchleak::cuda
