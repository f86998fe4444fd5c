// Preloaded beside the probe when native blocks are traced. It sends C++'s allocations to the probe with
// their caller: libstdc++'s would each take an unwinding to find it, and jemalloc's and tcmalloc's would go
// unseen.
#include <cstdlib>
#include <new>

#include "runner/probe/originals.h"

// The probe's.
extern "C" void* torchleak_allocate(size_t size, size_t alignment, const void* caller) noexcept;

namespace {

using std::align_val_t;
using std::nothrow_t;

// Only the program's own C++ runtime can call its new-handler and throw.
void* allocate(size_t size, const void* caller) {
  if (void* block = torchleak_allocate(size, 0, caller)) return block;
  return reinterpret_cast<void* (*)(size_t)>(torchleak::probe::original_of("_Znwm"))(size);
}

void* allocate(size_t size, align_val_t alignment, const void* caller) {
  if (void* block = torchleak_allocate(size, static_cast<size_t>(alignment), caller)) return block;
  void* original = torchleak::probe::original_of("_ZnwmSt11align_val_t");
  return reinterpret_cast<void* (*)(size_t, align_val_t)>(original)(size, alignment);
}

}  // namespace

#define CALLER __builtin_return_address(0)

void* operator new(size_t size) { return allocate(size, CALLER); }
void* operator new[](size_t size) { return allocate(size, CALLER); }
void* operator new(size_t size, align_val_t alignment) { return allocate(size, alignment, CALLER); }
void* operator new[](size_t size, align_val_t alignment) { return allocate(size, alignment, CALLER); }
void* operator new(size_t size, const nothrow_t&) noexcept { return torchleak_allocate(size, 0, CALLER); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return torchleak_allocate(size, 0, CALLER); }

void* operator new(size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return torchleak_allocate(size, static_cast<size_t>(alignment), CALLER);
}

void* operator new[](size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return torchleak_allocate(size, static_cast<size_t>(alignment), CALLER);
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t) noexcept { std::free(block); }
void operator delete(void* block, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, align_val_t) noexcept { std::free(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { std::free(block); }
void operator delete(void* block, const nothrow_t&) noexcept { std::free(block); }
void operator delete[](void* block, const nothrow_t&) noexcept { std::free(block); }
void operator delete(void* block, align_val_t, const nothrow_t&) noexcept { std::free(block); }
void operator delete[](void* block, align_val_t, const nothrow_t&) noexcept { std::free(block); }
