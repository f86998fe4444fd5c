// What the agent calls in the late probe, besides all that the preloaded one offers.
#include "runner/late_probe/redirects.h"
#include "runner/probe/failures.h"
#include "runner/probe/heap.h"
#include "runner/probe/ledger.h"
#include "runner/probe/recurrence.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {

TORCHLEAK_EXPORT void torchleak_attach() { redirect_allocators(); }

// No free is seen from here on, so the blocks must be forgotten.
TORCHLEAK_EXPORT void torchleak_detach() {
  restore_allocators();
  forget_all_blocks();
  tensor_bytes_beside_malloc = 0;
}

TORCHLEAK_EXPORT void torchleak_restart() {
  restart_sites();
  forget_stacks();
  forget_failures();
}

TORCHLEAK_EXPORT void torchleak_adopt(uint64_t address, size_t size, bool is_on_device) {
  adopt(address, size, is_on_device ? Side::Device : Side::Host);
}

TORCHLEAK_EXPORT size_t torchleak_copy_tensors(Block* copies, size_t room) {
  return copy_tensors({copies, room});
}

}  // namespace torchleak::probe
