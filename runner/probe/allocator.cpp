// Stands in front of the process's allocator, which may be one that the user preloaded.
#include <algorithm>
#include <cerrno>

#include "runner/probe/blocks.h"
#include "runner/probe/ledger.h"
#include "runner/probe/originals.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

struct Allocator {
  void* (*malloc)(size_t);
  void* (*calloc)(size_t, size_t);
  void* (*realloc)(void*, size_t);
  void* (*aligned_alloc)(size_t, size_t);
  void* (*memalign)(size_t, size_t);
  int (*posix_memalign)(void**, size_t, size_t);
  void (*free)(void*);
};

Allocator real;
// Before glibc 2.34, dlsym itself calls calloc.
alignas(std::max_align_t) std::array<char, 4096> early_memory;
size_t early_bytes = 0;
bool is_resolving = false;

template <typename Function>
void resolve(Function& function, const char* name) {
  function = reinterpret_cast<Function>(next_definition_of(name));
}

// The first allocation comes before any second thread.
const Allocator& next() {
  if (real.free != nullptr) return real;
  is_resolving = true;
  resolve(real.malloc, "malloc");
  resolve(real.calloc, "calloc");
  resolve(real.realloc, "realloc");
  resolve(real.aligned_alloc, "aligned_alloc");
  resolve(real.memalign, "memalign");
  resolve(real.posix_memalign, "posix_memalign");
  resolve(real.free, "free");
  is_resolving = false;
  return real;
}

void* allocate_early(size_t size) {
  const size_t rounded = (size / alignof(std::max_align_t) + 1) * alignof(std::max_align_t);
  if (rounded > early_memory.size() - early_bytes) return nullptr;
  early_bytes += rounded;
  return early_memory.data() + early_bytes - rounded;
}

bool is_early(const void* block) {
  return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(early_memory.data()) <
         early_memory.size();
}

}  // namespace

TORCHLEAK_EXPORT void* malloc(size_t size) noexcept {
  return is_resolving ? allocate_early(size) : noted(next().malloc(size), size, __builtin_return_address(0));
}

TORCHLEAK_EXPORT void* calloc(size_t count, size_t size) noexcept {
  if (is_resolving) return allocate_early(count * size);
  return noted(next().calloc(count, size), count * size, __builtin_return_address(0));
}

TORCHLEAK_EXPORT void* realloc(void* block, size_t size) noexcept {
  const Block before = forget(block);
  void* moved = next().realloc(block, size);
  if (moved == nullptr && size != 0) restore(before);
  return noted(moved, size, __builtin_return_address(0));
}

TORCHLEAK_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return noted(next().aligned_alloc(alignment, size), size, __builtin_return_address(0));
}

TORCHLEAK_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return noted(next().memalign(alignment, size), size, __builtin_return_address(0));
}

TORCHLEAK_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int error = next().posix_memalign(block, alignment, size);
  if (error == 0) note_aligned_block(*block, size, __builtin_return_address(0));
  if (error == ENOMEM) note_refusal(size);
  return error;
}

// For operator new, in runner/operators. An alignment of 0 is malloc's.
TORCHLEAK_EXPORT void* torchleak_allocate(size_t size, size_t alignment, const void* caller) noexcept {
  const size_t bytes = std::max(size, size_t{1});
  return noted(alignment == 0 ? next().malloc(bytes) : next().memalign(alignment, bytes), size, caller);
}

TORCHLEAK_EXPORT void free(void* block) noexcept {
  if (block == nullptr || is_early(block) || is_resolving) return;
  forget(block);
  next().free(block);
}

}  // namespace torchleak::probe
