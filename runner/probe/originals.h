// Finds the function that one of ours stands in front of.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstddef>

namespace torchleak::probe {

// Null past the last. The loader is locked during its own walk, so nothing is opened from inside that.
inline const char* loaded_library(size_t index) {
  struct Search {
    size_t left;
    const char* path;
  } search{index, nullptr};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* state) {
        auto& [left, path] = *static_cast<Search*>(state);
        if (left-- == 0) path = library->dlpi_name;
        return path == nullptr ? 0 : 1;
      },
      &search);
  return search.path;
}

// The late probe exports none of the functions that it stands in for, so the first one is the next.
inline void* next_definition_of(const char* symbol) {
#ifdef TORCHLEAK_LATE_PROBE
  return dlsym(RTLD_DEFAULT, symbol);
#else
  return dlsym(RTLD_NEXT, symbol);
#endif
}

// Python loads libraries where RTLD_NEXT does not look, and a package may have renamed or absorbed this one.
inline void* original_of(const char* symbol) {
  if (void* next = next_definition_of(symbol)) return next;
  const void* ours = dlsym(RTLD_DEFAULT, symbol);
  for (size_t index = 0; const char* path = loaded_library(index); ++index) {
    void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    // It stays open, so that the function outlives every block.
    if (void* found = dlsym(library, symbol); found != nullptr && found != ours) return found;
    dlclose(library);
  }
  return nullptr;
}

template <typename Function>
Function* original(std::atomic<Function*>& known, const char* symbol) {
  if (known == nullptr) known = reinterpret_cast<Function*>(original_of(symbol));
  return known;
}

}  // namespace torchleak::probe
