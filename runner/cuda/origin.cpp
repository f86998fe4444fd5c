#include "runner/cuda/origin.h"

#include <dlfcn.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "runner/cuda/host_probe.h"
#include "runner/probe/callers.h"

namespace torchleak::cuda {
namespace {

// A Rust tensor library puts a dozen frames between the driver and its user.
constexpr size_t kMaxFrames = 32;
constexpr size_t kMaxUnwound = 128;

enum class Code : uint8_t { Plumbing, TorchAllocator, Torch, Interpreter, Program };

const bool has_interpreter = dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr;

Code code_in(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto starts_with_any = [name](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [name](auto prefix) { return name.starts_with(prefix); });
  };
  if (starts_with_any({"libcuda.", "libcudart", "libcupti", "libnvidia-", "libtorchleak_", "libc.so", "libc-",
                       "libpthread", "libstdc++", "ld-"}))
    return Code::Plumbing;
  if (starts_with_any({"libc10_cuda"})) return Code::TorchAllocator;
  if (starts_with_any({"libc10.", "libtorch.", "libtorch_cpu", "libtorch_cuda", "libtorch_python"}))
    return Code::Torch;
  // The executable has no name here.
  const bool is_python = name.starts_with("libpython") || (name.empty() && has_interpreter) ||
                         starts_with_any({"_ctypes.", "libffi"});
  return is_python ? Code::Interpreter : Code::Program;
}

struct Unwinding {
  // The rest of torch keeps pinned memory and handles for reuse, but not device memory.
  bool is_cached_by_torch = false;
  std::array<uint64_t, kMaxFrames> stack{};
  size_t depth = 0;
  size_t visited = 0;
  bool is_torch = false;
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* context, void* state) {
  auto& [is_cached_by_torch, stack, depth, visited, is_torch] = *static_cast<Unwinding*>(state);
  // A return address can belong to the next line.
  const uint64_t address = _Unwind_GetIP(context) - 1;
  const probe::Module module = probe::module_at(address);
  const Code code = module.end == 0 ? Code::Plumbing : code_in(module.path);
  if (code == Code::Program) stack[depth++] = address;
  is_torch = depth == 0 && (code == Code::TorchAllocator || (code == Code::Torch && is_cached_by_torch));
  const bool is_done =
      is_torch || code == Code::Interpreter || depth == kMaxFrames || ++visited == kMaxUnwound;
  return is_done ? _URC_END_OF_STACK : _URC_NO_REASON;
}

}  // namespace

Origin origin_of_call(Kind kind) {
  Unwinding unwinding{.is_cached_by_torch = kind == Kind::Pinned || !is_memory(kind)};
  _Unwind_Backtrace(visit_frame, &unwinding);
  // The line that made torch's cache grow says nothing, but pinned blocks are never split among tensors.
  Origin origin{kind, unwinding.is_torch};
  if (!origin.is_torch || kind == Kind::Pinned) host_probe().python_place(&origin.python);
  origin.stack.assign(unwinding.stack.data(), unwinding.stack.data() + unwinding.depth);
  return origin;
}

CodePlace place_of(uint64_t address) {
  const probe::Module module = probe::module_at(address);
  std::error_code ignored;
  const std::filesystem::path path = *module.path == '\0'
                                         ? std::filesystem::read_symlink("/proc/self/exe", ignored)
                                         : std::filesystem::absolute(module.path, ignored);
  return {path.lexically_normal().string(), address - module.bias};
}

std::set<std::string> loaded_libraries() {
  std::set<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const size_t path = line.find(" /");
    if (path != std::string::npos && line.find(" r-xp ") < path) paths.insert(line.substr(path + 1));
  }
  return paths;
}

}  // namespace torchleak::cuda
