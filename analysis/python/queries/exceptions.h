// The exceptions that the run catches, and what keeps their tracebacks.
#pragma once

#include "analysis/python/queries/stores.h"

namespace torchleak {

struct CaughtException {
  ObjectId exception;
  Moment moment;
  // A tensor in a frame that its traceback holds. There may be none.
  ObjectId tensor;
  bool is_out_of_memory = false;
};

// An exception that outlives its handler in a lasting attribute, or in a variable of the catching function.
struct StoredException {
  Store store;
  // It is in a variable, so the traceback holds the frame that holds the exception.
  bool is_cycle = false;
};

// A call in a handler of something that the guarded code called too.
struct Retry {
  Moment moment;
  // The handler's own call that leads to it.
  Location location;
  // The `try` block.
  Location first_attempt;
  // The handler moves the work to the CPU, where it does not compete with what the traceback holds.
  bool is_on_host = false;
};

class ExceptionQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // All of them, in order.
  std::vector<CaughtException> caught() const;
  std::vector<StoredException> stores_of(const CaughtException& caught) const;
  // Only a model counts, unless the exception says that memory ran out.
  std::optional<Retry> retry_of(const CaughtException& caught) const;
  // The handler around the store ends by raising.
  static bool is_raised_again(const Store& store);
  // The store takes the exception itself as the handler's last act, and its function raises nothing.
  bool needs_no_traceback(const Store& store, const CaughtException& caught) const;

 private:
  const Event* find_retry(ScopeId handler, bool needs_model) const;
};

}  // namespace torchleak
