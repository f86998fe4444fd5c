#include "runner/probe/callers.h"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <initializer_list>

#include "runner/probe/lock.h"

namespace torchleak::probe {
namespace {

// Entries never change once they are counted, so readers need no lock.
std::array<Module, 1024> modules;
std::atomic<size_t> module_count = 0;
// The loader frees its own copy of a path when the library is closed.
std::array<char, size_t{1} << 18U> paths;
size_t path_bytes = 0;

const char* lasting_copy(const char* path) {
  const size_t size = std::strlen(path) + 1;
  if (size > paths.size() - path_bytes) return path;
  path_bytes += size;
  return static_cast<char*>(std::memcpy(paths.data() + path_bytes - size, path, size));
}

Caller kind_of(const char* path) {
  const char* slash = std::strrchr(path, '/');
  const char* name = slash == nullptr ? path : slash + 1;
  const auto starts_with_any = [name](std::initializer_list<const char*> prefixes) {
    return std::ranges::any_of(prefixes, [name](const char* prefix) {
      return std::strncmp(name, prefix, std::strlen(prefix)) == 0;
    });
  };
  // The late probe passes on libc10's calls.
  if (starts_with_any({"libc10.so", "libtorchleak_late_probe"})) return Caller::TensorAllocator;
  if (starts_with_any({"libc.so", "libc-", "libstdc++", "libc++", "libtorchleak_probe", "libtorchleak_undo",
                       "libtorchleak_operators"}))
    return Caller::Runtime;
  if (starts_with_any({"libtorch.", "libtorch_", "libc10_", "libgomp", "libiomp", "libomp", "libmkl"}))
    return Caller::Torch;
  // The executable, which is the interpreter, has no name here.
  const bool is_interpreter =
      *name == '\0' || std::strstr(path, "/lib-dynload/") != nullptr ||
      starts_with_any({"libpython", "libgcc", "ld-", "libtorchleak_cuda", "libcupti"});
  return is_interpreter ? Caller::Interpreter : Caller::Extension;
}

Module ask_the_loader(uint64_t address) {
  Module found{.begin = address};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* result) {
        Module& module = *static_cast<Module*>(result);
        for (size_t index = 0; index < library->dlpi_phnum; ++index) {
          const auto& segment = library->dlpi_phdr[index];
          const uint64_t begin = library->dlpi_addr + segment.p_vaddr;
          if (segment.p_type != PT_LOAD || module.begin - begin >= segment.p_memsz) continue;
          module = {begin, begin + segment.p_memsz, library->dlpi_addr, library->dlpi_name,
                    kind_of(library->dlpi_name)};
          return 1;
        }
        return 0;
      },
      &found);
  return found;
}

// Calls `visit` with each call outside the runtimes, innermost first, until it returns false.
template <typename Visit>
void unwind(Visit visit) {
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* state) {
        // A return address can belong to the next line.
        const uint64_t address = _Unwind_GetIP(context) - 1;
        const Caller kind = module_at(address).kind;
        const bool goes_on = kind == Caller::Runtime || (*static_cast<Visit*>(state))(address, kind);
        return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &visit);
}

}  // namespace

Module module_at(uint64_t address) {
  const size_t count = module_count.load(std::memory_order_acquire);
  const auto has_it = [&](size_t index) {
    return modules[index].begin <= address && address < modules[index].end;
  };
  thread_local size_t latest = 0;
  if (latest < count && has_it(latest)) return modules[latest];
  for (size_t index = 0; index < count; ++index) {
    if (has_it(index)) return modules[latest = index];
  }
  const Module module = ask_the_loader(address);
  const Lock lock;
  if (module.end != 0 && module_count < modules.size()) {
    modules[module_count] = module;
    modules[module_count].path = lasting_copy(module.path);
    module_count.fetch_add(1, std::memory_order_release);
  }
  return module;
}

uint64_t call_into_runtime() {
  uint64_t call = 0;
  unwind([&](uint64_t address, Caller) {
    call = address;
    return false;
  });
  return call;
}

NativeStack stack_of(Caller kind) {
  NativeStack stack{};
  size_t depth = 0;
  unwind([&](uint64_t address, Caller found) {
    if (is_torch(kind) ? !is_torch(found) : found != kind) return false;
    stack[depth++] = address;
    return depth < stack.size();
  });
  return stack;
}

}  // namespace torchleak::probe
