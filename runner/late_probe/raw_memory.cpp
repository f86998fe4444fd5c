#include "runner/late_probe/raw_memory.h"

#include "runner/probe/blocks.h"
#include "runner/probe/ledger.h"
#include "runner/probe/originals.h"

namespace torchleak::probe {

void* raw_malloc(size_t size) {
  static std::atomic<decltype(&raw_malloc)> known = nullptr;
  return noted(original(known, "PyMem_RawMalloc")(size), size, __builtin_return_address(0));
}

void* raw_calloc(size_t count, size_t size) {
  static std::atomic<decltype(&raw_calloc)> known = nullptr;
  return noted(original(known, "PyMem_RawCalloc")(count, size), count * size, __builtin_return_address(0));
}

void* raw_realloc(void* block, size_t size) {
  static std::atomic<decltype(&raw_realloc)> known = nullptr;
  const Block before = forget(block);
  void* moved = original(known, "PyMem_RawRealloc")(block, size);
  if (moved == nullptr) restore(before);
  return noted(moved, size, __builtin_return_address(0));
}

void raw_free(void* block) {
  static std::atomic<decltype(&raw_free)> known = nullptr;
  forget(block);
  original(known, "PyMem_RawFree")(block);
}

}  // namespace torchleak::probe
