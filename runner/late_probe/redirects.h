// Puts the probe in front of the allocators of torch and NumPy in a running process, as preloading would
// have.
#pragma once

namespace torchleak::probe {

// It may be called again, for the libraries that have been loaded since.
void redirect_allocators();
void restore_allocators();

}  // namespace torchleak::probe
