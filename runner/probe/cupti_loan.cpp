#include "runner/probe/cupti_loan.h"

#include <pthread.h>

#include <atomic>
#include <cerrno>

namespace torchleak::probe {
namespace {

// Not the probe's lock: the borrower allocates, and calls the dynamic loader.
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
void (*end_loan)() = nullptr;
std::atomic<bool> is_recalled = false;
thread_local bool is_borrower = false;

void as_borrower(void (*action)()) {
  const int error = errno;
  is_borrower = true;
  action();
  is_borrower = false;
  errno = error;
}

// A child has none of CUPTI's threads, nor the one that may hold the mutex.
void forget_loan() {
  pthread_mutex_init(&mutex, nullptr);
  end_loan = nullptr;
}

}  // namespace

bool borrow_cupti(void (*take)(), void (*give_back)()) {
  pthread_atfork(nullptr, nullptr, forget_loan);
  pthread_mutex_lock(&mutex);
  const bool is_free = !is_recalled;
  if (is_free) {
    as_borrower(take);
    end_loan = give_back;
  }
  pthread_mutex_unlock(&mutex);
  return is_free;
}

void recall_cupti() {
  if (is_borrower || is_recalled) return;
  pthread_mutex_lock(&mutex);
  if (!is_recalled && end_loan != nullptr) as_borrower(end_loan);
  is_recalled = true;
  pthread_mutex_unlock(&mutex);
}

}  // namespace torchleak::probe
