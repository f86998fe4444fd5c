// Sees CPU tensors that do not come from posix_memalign: on aarch64, libc10 has mimalloc linked in. It still
// calls its own two functions through the loader, so the probe can stand in front of those.
#include "runner/probe/blocks.h"
#include "runner/probe/heap.h"
#include "runner/probe/ledger.h"
#include "runner/probe/originals.h"
#include "runner/probe/tracking.h"

#define ALLOC_CPU "_ZN3c109alloc_cpuEm"
#define FREE_CPU "_ZN3c108free_cpuEPv"

namespace torchleak::probe {

TORCHLEAK_EXPORT void* alloc_cpu(size_t size) asm(ALLOC_CPU);
TORCHLEAK_EXPORT void free_cpu(void* block) asm(FREE_CPU);

namespace {

template <typename Function>
Function* original(std::atomic<Function*>& known, const char* symbol) {
  if (known == nullptr) known = reinterpret_cast<Function*>(original_of(symbol));
  return known;
}

}  // namespace

void* alloc_cpu(size_t size) {
  static std::atomic<void* (*)(size_t)> known = nullptr;
  const uint64_t noted_before = tensors_noted_by_thread();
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

}  // namespace torchleak::probe
