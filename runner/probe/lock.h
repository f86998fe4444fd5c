// The probe's one lock. Nothing may allocate or call the dynamic loader while holding it.
#pragma once

#include <pthread.h>

namespace torchleak::probe {

class Lock {
 public:
  Lock() { acquire(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { release(); }

  // Otherwise a child could inherit it from a thread that the child does not have.
  static void hold_across_fork() { pthread_atfork(acquire, release, release); }

 private:
  static void acquire() { pthread_mutex_lock(&mutex_); }
  static void release() { pthread_mutex_unlock(&mutex_); }

  static inline pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

}  // namespace torchleak::probe
