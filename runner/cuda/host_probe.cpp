#include "runner/cuda/host_probe.h"

#include <dlfcn.h>

namespace torchleak::cuda {
namespace {

template <typename Function>
void resolve(Function& function, const char* name) {
  if (void* found = dlsym(RTLD_DEFAULT, name)) function = reinterpret_cast<Function>(found);
}

// As the library is loaded, so that no callback has to wait for the loader.
const HostProbe found_probe = [] {
  HostProbe probe;
  resolve(probe.python_place, "torchleak_python_place");
  resolve(probe.file, "torchleak_file");
  resolve(probe.note_activity, "torchleak_note_activity");
  resolve(probe.offer_device_block, "torchleak_offer_device_block");
  resolve(probe.offer_device_failure, "torchleak_offer_device_failure");
  resolve(probe.forget, "torchleak_forget");
  resolve(probe.device_bytes, "torchleak_device_bytes");
  resolve(probe.borrow_cupti, "torchleak_borrow_cupti");
  return probe;
}();

}  // namespace

const HostProbe& host_probe() { return found_probe; }

}  // namespace torchleak::cuda
