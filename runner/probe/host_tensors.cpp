// Sees CPU tensors that do not come from posix_memalign: on aarch64, libc10 has mimalloc linked in. It still
// calls its own functions through the loader, so the probe can stand in front of those.
#include "runner/probe/blocks.h"
#include "runner/probe/heap.h"
#include "runner/probe/ledger.h"
#include "runner/probe/originals.h"
#include "runner/probe/torch_symbols.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {

TORCHLEAK_EXPORT void* alloc_cpu(size_t size) asm(ALLOC_CPU);
TORCHLEAK_EXPORT void free_cpu(void* block) asm(FREE_CPU);
TORCHLEAK_EXPORT void out_of_memory(void* reporter, size_t size) asm(OUT_OF_MEMORY);

namespace {

// As they were before the thread's last `alloc_cpu`.
thread_local uint64_t refusals_before = 0;

}  // namespace

void* alloc_cpu(size_t size) {
  static std::atomic<void* (*)(size_t)> known = nullptr;
  const uint64_t noted_before = tensors_noted_by_thread();
  refusals_before = refusals_noted_by_thread();
  void* block = original(known, ALLOC_CPU)(size);
  if (block != nullptr && tracking != Tracking::Nothing && tensors_noted_by_thread() == noted_before) {
    note_tensor(block, size);
    tensor_bytes_beside_malloc += size;
  }
  return block;
}

void free_cpu(void* block) {
  static std::atomic<void (*)(void*)> known = nullptr;
  if (tensor_bytes_beside_malloc != 0) tensor_bytes_beside_malloc -= forget(block).size;
  original(known, FREE_CPU)(block);
}

void out_of_memory(void* reporter, size_t size) {
  static std::atomic<void (*)(void*, size_t)> known = nullptr;
  if (refusals_noted_by_thread() == refusals_before) note_refusal(size);
  original(known, OUT_OF_MEMORY)(reporter, size);
}

}  // namespace torchleak::probe
