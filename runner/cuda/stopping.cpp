#include "runner/cuda/stopping.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "runner/cuda/blocked_signals.h"

namespace torchleak::cuda {
namespace {

// An exit handler can wait for threads that nobody has told to stop.
constexpr std::chrono::seconds kPatience(30);

std::atomic<bool> python_is_exiting = false;

template <typename Type>
Type* symbol(const char* name) {
  return reinterpret_cast<Type*>(dlsym(RTLD_DEFAULT, name));
}

// Safe in a signal handler.
[[noreturn]] void cut_short(int /*signal*/) {
  constexpr std::string_view kWarning =
      "torchleak: warning: the program could not finish its cleanup at --steps, and was ended\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kWarning.data(), kWarning.size());
  _exit(0);
}

void limit_the_wait() {
  const BlockedSignals blocked;
  std::thread([] {
    std::this_thread::sleep_for(kPatience);
    if (python_is_exiting) return;
    std::fflush(nullptr);
    cut_short(0);
  }).detach();
}

int raise_system_exit(void* /*unused*/) {
  python_is_exiting = true;
  symbol<void(void*)>("PyErr_SetNone")(*symbol<void*>("PyExc_SystemExit"));
  return -1;
}

// Neither call needs the GIL.
bool ask_python_to_exit() {
  auto* const is_running = symbol<int()>("Py_IsInitialized");
  auto* const add_call = symbol<int(int (*)(void*), void*)>("Py_AddPendingCall");
  return is_running != nullptr && is_running() != 0 && add_call(raise_system_exit, nullptr) == 0;
}

}  // namespace

void stop_program(void (*finish_trace)()) {
  limit_the_wait();
  finish_trace();
  if (ask_python_to_exit()) return;
  std::fflush(nullptr);
  // Other threads run on while static objects are destroyed. A crash from that is not the program's fault.
  for (const int number : {SIGABRT, SIGSEGV, SIGBUS}) std::signal(number, cut_short);
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): see above
}

}  // namespace torchleak::cuda
