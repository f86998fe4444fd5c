// Forwards to the real CUPTI named by CUDA_DOUBLE_REAL_CUPTI, so that NVIDIA's own code walks the records.

#include <cupti.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace {

template <class Function>
Function* real(const char* name) {
  const char* path =
      std::getenv("CUDA_DOUBLE_REAL_CUPTI");  // NOLINT(concurrency-mt-unsafe): set before the start.
  // The real library binds its own symbols first, so its inner calls do not come back here.
  void* library = path && *path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
  void* function = library ? dlsym(library, name) : nullptr;
  if (!function) {
    std::fputs("Set CUDA_DOUBLE_REAL_CUPTI to the full path of a real libcupti.\n", stderr);
    std::abort();
  }
  return reinterpret_cast<Function*>(function);
}

}  // namespace

CUptiResult cuptiGetVersion(uint32_t* version) {
  static auto* const function = real<decltype(cuptiGetVersion)>("cuptiGetVersion");
  return function(version);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t valid_bytes, CUpti_Activity** record) {
  static auto* const function = real<decltype(cuptiActivityGetNextRecord)>("cuptiActivityGetNextRecord");
  return function(buffer, valid_bytes, record);
}
