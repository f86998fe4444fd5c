// Callables that are handed to something that lasts: a library, or a module.
#pragma once

#include "analysis/python/queries/stores.h"

namespace torchleak {

// An exit handler, a signal handler, a thread's target or a finalizer.
struct RegisteredCallback {
  ObjectId callable;
  // The library's table that holds it.
  ObjectId table;
  Moment moment;
  // For a finalizer, the object whose death it waits for.
  ObjectId awaited;
  bool is_finalizer = false;
  // The table holds it only while its thread runs.
  bool is_thread = false;
  // The table keeps every callback that it is given, as `atexit` does.
  bool piles_up = false;
};

class CallbackQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // Those that are never unregistered, in order.
  std::vector<RegisteredCallback> registered() const;
  // The lasting attributes of modules that hold a closure made during a module's call.
  std::vector<Store> closures_on_modules() const;
};

}  // namespace torchleak
