#include "runner/launch/driver.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>

#include "runner/error.h"
#include "runner/launch/new_process.h"

namespace torchleak::runner {
namespace {

enum Answer : uint8_t { Works, NoDriver, Stub, NoDevice, Broken };

constexpr int kStubLibraryError = 34;
constexpr int kNoDeviceError = 100;
constexpr unsigned kPatienceSeconds = 30;

Answer ask() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread
  unsetenv("CUDA_INJECTION64_PATH");
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return NoDriver;
  const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto count_devices = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  if (start == nullptr || count_devices == nullptr) return Broken;
  const int error = start(0);
  if (error == kStubLibraryError) return Stub;
  if (error != 0) return error == kNoDeviceError ? NoDevice : Broken;
  int count = 0;
  return count_devices(&count) == 0 && count > 0 ? Works : NoDevice;
}

}  // namespace

std::string driver_fault() {
  static constexpr std::array<std::string_view, 5> kFaults{
      "", "this machine has no NVIDIA driver (libcuda.so.1)",
      "libcuda.so.1 is the toolkit's stub, not a driver; take its folder off the library path",
      "the NVIDIA driver finds no GPU", "the NVIDIA driver does not start"};
  int status = 0;
  try {
    status = wait_for_exit(fork_helper([] {
      alarm(kPatienceSeconds);
      // The stub prints a warning of its own.
      close(STDOUT_FILENO);
      close(STDERR_FILENO);
      return ask();
    }));
  } catch (const RunError&) {
    return "";
  }
  const bool has_answer = WIFEXITED(status) && WEXITSTATUS(status) < Broken;
  return std::string(kFaults.at(has_answer ? WEXITSTATUS(status) : int{Broken}));
}

}  // namespace torchleak::runner
