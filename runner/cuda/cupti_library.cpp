#include "runner/cuda/cupti_library.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <filesystem>
#include <vector>

#include "runner/cuda/settings.h"

namespace torchleak::cuda {
namespace {

namespace fs = std::filesystem;

// CUDA 12.1's. Its records have every field that is read here.
constexpr uint32_t kOldestVersion = 18;

// The path of the first loaded library whose name starts so; empty if there is none.
fs::path loaded_library(std::string_view prefix) {
  std::pair<std::string_view, const char*> search{prefix, ""};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* state) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(state);
        const std::string_view path = library->dlpi_name;
        if (path.substr(path.rfind('/') + 1).starts_with(wanted)) found = library->dlpi_name;
        return *found == '\0' ? 0 : 1;
      },
      &search);
  return search.second;
}

// Wheels and toolkits, in the order in which they are likely to suit the program.
std::vector<fs::path> folders_to_search() {
  std::vector<fs::path> folders{""};
  if (const fs::path runtime = loaded_library("libcudart.so").parent_path(); !runtime.empty())
    folders.insert(folders.end(),
                   {runtime, runtime / "../../cuda_cupti/lib", runtime / "../extras/CUPTI/lib64"});
  for (const fs::path toolkit :
       {variable("CUDA_HOME"), variable("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    if (!toolkit.empty())
      folders.insert(folders.end(), {toolkit / "extras/CUPTI/lib64", toolkit / "lib64", toolkit / "lib"});
  }
  return folders;
}

void* open_library(const fs::path& path, int flags = 0) { return dlopen(path.c_str(), RTLD_LAZY | flags); }

void* find_library() {
  if (const fs::path loaded = loaded_library("libcupti.so"); !loaded.empty())
    return open_library(loaded, RTLD_NOLOAD);
  if (const std::string named = variable("TORCHLEAK_CUPTI"); !named.empty()) {
    if (void* library = open_library(named)) return library;
    throw CuptiError("TORCHLEAK_CUPTI names " + named + ", which cannot be loaded");
  }
  // CUPTI 12 works with any later driver, but 13 knows a program of CUDA 13 better.
  const bool is_cuda_12 = !loaded_library("libcudart.so.12").empty();
  // The driver is starting and cannot be asked for its version, but this function came with CUDA 13.
  void* driver = open_library("libcuda.so.1", RTLD_NOLOAD);
  const bool is_old_driver = driver != nullptr && dlsym(driver, "cuCtxSynchronize_v2") == nullptr;
  std::array names{"libcupti.so.13", "libcupti.so.12"};
  if (is_cuda_12 || is_old_driver) std::swap(names[0], names[1]);
  for (const char* name : names) {
    for (const fs::path& folder : folders_to_search()) {
      if (void* library = open_library(folder / name)) return library;
    }
  }
  throw CuptiError(
      "no libcupti of CUDA 12 or 13 was found; install CUPTI, or name its library in TORCHLEAK_CUPTI");
}

template <typename Function>
void resolve(Function& function, void* library, const std::string& name) {
  function = library == nullptr ? nullptr : reinterpret_cast<Function>(dlsym(library, name.c_str()));
  if (function == nullptr) throw CuptiError("the process's libcupti has no " + name);
}

}  // namespace

void require(CUptiResult result, std::string_view action) {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    throw CuptiError("another tool holds CUPTI, which serves one at a time; run without Nsight or cuda-gdb");
  std::string message = "CUPTI could not " + std::string(action) + " (error " + std::to_string(result) + ")";
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) message += ": this user may not trace the GPU";
  if (result == CUPTI_ERROR_NOT_INITIALIZED || result == CUPTI_ERROR_UNKNOWN)
    message += ": the driver is missing, or older than libcupti";
  throw CuptiError(message);
}

bool is_cupti_loaded() { return !loaded_library("libcupti").empty(); }

Cupti subscribe(CUpti_CallbackFunc callback) {
  void* library = find_library();
  Cupti cupti;
  decltype(&cuptiGetVersion) get_version = nullptr;
  decltype(&cuptiSubscribe) add_subscriber = nullptr;
  resolve(get_version, library, "cuptiGetVersion");
  resolve(add_subscriber, library, "cuptiSubscribe");
  resolve(cupti.unsubscribe, library, "cuptiUnsubscribe");
  resolve(cupti.enable_callback, library, "cuptiEnableCallback");
  resolve(cupti.get_callback_state, library, "cuptiGetCallbackState");
  resolve(cupti.register_buffers, library, "cuptiActivityRegisterCallbacks");
  resolve(cupti.enable_activity, library, "cuptiActivityEnable");
  resolve(cupti.disable_activity, library, "cuptiActivityDisable");
  resolve(cupti.flush, library, "cuptiActivityFlushAll");
  resolve(cupti.next_record, library, "cuptiActivityGetNextRecord");
  resolve(cupti.count_dropped, library, "cuptiActivityGetNumDroppedRecords");
  link_map* loaded = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0) cupti.path = loaded->l_name;
  require(get_version(&cupti.version), "give its version");
  if (cupti.version < kOldestVersion) throw CuptiError(cupti.path + " is older than CUDA 12.1");
  require(add_subscriber(&cupti.subscriber, callback, nullptr), "start");
  return cupti;
}

}  // namespace torchleak::cuda
