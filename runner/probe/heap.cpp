// Asks the process's allocator how much it has handed out, and how much it holds.
#include "runner/probe/heap.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

struct Heap {
  uint64_t in_use = 0;
  uint64_t footprint = 0;
};

// glibc's `mallinfo2`, which older headers lack, and with 32 bits its `mallinfo`.
template <typename Count>
struct Mallinfo {
  Count arena, free_chunks, fast_chunks, mapped_regions, mapped_bytes, unused, fast_bytes, used_bytes,
      free_bytes, trimmable_bytes;
};

int (*jemalloc_control)(const char* name, void* value, size_t* size, void* new_value, size_t new_size);
int (*tcmalloc_property)(const char* name, size_t* value);
Mallinfo<size_t> (*glibc_figures)();
Mallinfo<uint32_t> (*glibc_wrapped_figures)();
int (*glibc_report)(int options, FILE* stream);

Heap read_jemalloc() {
  // Its figures stand still until the epoch is advanced.
  uint64_t epoch = 1;
  jemalloc_control("epoch", nullptr, nullptr, &epoch, sizeof(epoch));
  const auto figure = [](const char* name) {
    size_t value = 0;
    size_t size = sizeof(value);
    return jemalloc_control(name, &value, &size, nullptr, 0) == 0 ? value : 0;
  };
  return {figure("stats.allocated"), figure("stats.resident")};
}

Heap read_tcmalloc() {
  const auto figure = [](const char* name) {
    size_t value = 0;
    return tcmalloc_property(name, &value) != 0 ? value : 0;
  };
  return {figure("generic.current_allocated_bytes"),
          figure("generic.heap_size") - figure("tcmalloc.pageheap_unmapped_bytes")};
}

Heap read_glibc() {
  const Mallinfo<size_t> figures = glibc_figures();
  return {figures.used_bytes + figures.mapped_bytes, figures.arena + figures.mapped_bytes};
}

// The totals of all arenas come last in the report.
uint64_t last_size(const char* report, const char* element) {
  const char* size = nullptr;
  for (const char* found = report; (found = std::strstr(found, element)) != nullptr; ++found)
    size = std::strstr(found, "size=\"");
  return size == nullptr ? 0 : std::strtoull(std::strchr(size, '"') + 1, nullptr, 10);
}

// Before 2.33 only malloc_info's XML has figures past 4 GiB. But before 2.31 it may leave the top of each
// arena out of the free bytes, so mallinfo gives their low 32 bits.
Heap read_old_glibc() {
  char* report = nullptr;
  size_t length = 0;
  FILE* stream = open_memstream(&report, &length);
  if (stream == nullptr) return {};
  glibc_report(0, stream);
  const uint32_t wrapped_free = glibc_wrapped_figures().free_bytes;
  Heap heap;
  if (std::fclose(stream) == 0 && report != nullptr) {
    // Other threads can take some of the listed bytes between the two readings.
    constexpr uint64_t kMostTaken = uint64_t{256} << 20U;
    const uint64_t listed = last_size(report, R"(type="fast")") + last_size(report, R"(type="rest")");
    const uint64_t least_free = listed - std::min(listed, kMostTaken);
    const uint64_t free_bytes = least_free + static_cast<uint32_t>(wrapped_free - least_free);
    heap.footprint = last_size(report, R"(type="current")") + last_size(report, R"(type="mmap")");
    heap.in_use = heap.footprint - std::min(heap.footprint, free_bytes);
  }
  std::free(report);
  return heap;
}

const void* library_of(const void* symbol) {
  Dl_info found{};
  return symbol != nullptr && dladdr(symbol, &found) != 0 ? found.dli_fbase : nullptr;
}

// An allocator can be loaded without serving malloc. The one that does also defines malloc_usable_size,
// which the libraries that only watch malloc leave alone.
template <typename Function>
bool find_in_allocator(Function& function, const char* name) {
  void* symbol = dlsym(RTLD_DEFAULT, name);
  function = reinterpret_cast<Function>(symbol);
  return symbol != nullptr && library_of(symbol) == library_of(dlsym(RTLD_DEFAULT, "malloc_usable_size"));
}

using Reader = Heap (*)();

Reader find_reader() {
  if (find_in_allocator(jemalloc_control, "mallctl")) return read_jemalloc;
  if (find_in_allocator(tcmalloc_property, "MallocExtension_GetNumericProperty")) return read_tcmalloc;
  if (find_in_allocator(glibc_figures, "mallinfo2")) return read_glibc;
  if (find_in_allocator(glibc_report, "malloc_info") && find_in_allocator(glibc_wrapped_figures, "mallinfo"))
    return read_old_glibc;
  // mimalloc, for one, counts the bytes in use only in its debug builds.
  return [] { return Heap{}; };
}

}  // namespace

// The bytes in use on the heap, CPU tensors included, and those plus malloc's reserve. Both are 0 if unknown.
TORCHLEAK_EXPORT void torchleak_heap(uint64_t figures[2]) {
  static std::atomic<Reader> reader = nullptr;
  if (reader == nullptr) reader = find_reader();
  const Heap heap = reader.load()();
  const uint64_t beside = heap.in_use == 0 ? 0 : tensor_bytes_beside_malloc.load();
  figures[0] = heap.in_use + beside;
  figures[1] = std::max(heap.in_use, heap.footprint) + beside;
}

}  // namespace torchleak::probe
