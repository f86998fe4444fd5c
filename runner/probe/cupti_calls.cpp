// Stands in front of the functions with which a profiler that links libcupti starts, and frees CUPTI first.
#include <dlfcn.h>
#include <link.h>

#include <cstring>

#include "runner/probe/cupti_loan.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

constexpr int kNotInitialized = 15;

const char* file_name_in(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash == nullptr ? path : slash + 1;
}

bool is_cupti(const char* path) { return std::strstr(file_name_in(path), "libcupti") != nullptr; }

const char* library_at(const void* address) {
  Dl_info found{};
  return dladdr(address, &found) != 0 && found.dli_fname != nullptr ? found.dli_fname : "";
}

const char* any_loaded_cupti() {
  const char* path = "";
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* result) {
        if (!is_cupti(library->dlpi_name)) return 0;
        *static_cast<const char**>(result) = library->dlpi_name;
        return 1;
      },
      static_cast<void*>(&path));
  return path;
}

// In a loaded library, or in those that it links.
void* find_in(const char* path, const char* name) {
  void* library = *path == '\0' ? nullptr : dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* function = dlsym(library, name);
  dlclose(library);
  return function;
}

// CUPTI's symbols carry the version of its major release, so the loader never binds to another.
bool is_other_release(const void* function, const void* linked) {
  const char* path = library_at(function);
  return is_cupti(path) && std::strncmp(file_name_in(path), file_name_in(library_at(linked)),
                                        std::strlen("libcupti.so.NN")) != 0;
}

// What the loader would have bound the caller to. Python's extensions bring libraries that are not global.
void* definition_for(const void* caller, const char* name) {
  void* global = dlsym(RTLD_NEXT, name);
  void* linked = find_in(library_at(caller), name);
  if (linked != nullptr && (global == nullptr || is_other_release(global, linked))) return linked;
  return global != nullptr ? global : find_in(any_loaded_cupti(), name);
}

template <typename... Arguments>
int pass_on(const void* caller, const char* name, Arguments... arguments) {
  recall_cupti();
  const auto function = reinterpret_cast<int (*)(Arguments...)>(definition_for(caller, name));
  return function == nullptr ? kNotInitialized : function(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are CUPTI's names
TORCHLEAK_EXPORT int cuptiSubscribe(void* subscriber, void* callback, void* argument) {
  return pass_on(__builtin_return_address(0), __func__, subscriber, callback, argument);
}

TORCHLEAK_EXPORT int cuptiSubscribe_v2(void* subscriber, void* callback, void* argument, void* parameters) {
  return pass_on(__builtin_return_address(0), __func__, subscriber, callback, argument, parameters);
}

// A profiler that wants only records may begin with any of the next three, and never subscribe.
TORCHLEAK_EXPORT int cuptiActivityRegisterCallbacks(void* request, void* complete) {
  return pass_on(__builtin_return_address(0), __func__, request, complete);
}

TORCHLEAK_EXPORT int cuptiActivityRegisterTimestampCallback(void* clock) {
  return pass_on(__builtin_return_address(0), __func__, clock);
}

TORCHLEAK_EXPORT int cuptiActivityEnable(int kind) {
  return pass_on(__builtin_return_address(0), __func__, kind);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace torchleak::probe
