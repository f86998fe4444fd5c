// Tells the thread on which Python runs signal handlers and pending calls.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace torchleak::probe {

inline bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

}  // namespace torchleak::probe
