// Takes torch's tensors from outside malloc, as its aarch64 builds do.
#include <sys/mman.h>

#include <cstddef>

namespace c10 {

constexpr size_t kHeader = 64;

void* alloc_cpu(size_t size) {
  if (size == 0) return nullptr;
  void* start = mmap(nullptr, kHeader + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *static_cast<size_t*>(start) = kHeader + size;
  return static_cast<char*>(start) + kHeader;
}

void free_cpu(void* block) {
  if (block == nullptr) return;
  void* start = static_cast<char*>(block) - kHeader;
  munmap(start, *static_cast<size_t*>(start));
}

}  // namespace c10
