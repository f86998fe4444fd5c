// Starts a thread of the probe's own, and waits for one.
#pragma once

#include <pthread.h>

#include <csignal>
#include <ctime>

namespace torchleak::probe {

// It is detached, and takes none of the program's signals.
inline bool start_thread(void* (*work)(void*)) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, nullptr, work, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (has_started) pthread_detach(thread);
  return has_started;
}

inline time_t seconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec;
}

// `deadline` gives the last second to wait for.
void wait_while(const auto& condition, const auto& deadline) {
  const timespec pause{.tv_nsec = 50'000};
  while (condition() && seconds() <= deadline()) nanosleep(&pause, nullptr);
}

}  // namespace torchleak::probe
