// Chooses the entry points of a project, and what to assume about their callers.
//
// Top levels run first. A function becomes an entry of its own only if no other run has followed
// it to the end, and then it inherits what those runs saw: whether it repeats, and with gradients.
#pragma once

#include <functional>

#include "analysis/python/summaries/summary.h"
#include "core/progress.h"

namespace torchleak {

// What a run showed of a function that it called.
struct CallContext {
  const Code* callee = nullptr;
  CallerContext context;
  // The function needs no run of its own.
  bool covers = false;
};

// One for each callee.
std::vector<CallContext> call_contexts_in(const Run& run);

struct ScheduleOptions {
  unsigned jobs = 1;
  // Tests are not callers, so they are run only for their own findings.
  std::function<bool(uint32_t file)> wants_tests_of;
  Progress progress;
};

// Called from several threads, never twice at once for one function. A later call replaces an earlier.
using EntryRunner = std::function<std::vector<CallContext>(const Entry&)>;

// Returns the entries whose results count, in source order. The others were superseded. It opens no file.
std::vector<const Code*> explore(const Knowledge& knowledge, const ScheduleOptions& schedule,
                                 const EntryRunner& run);

}  // namespace torchleak
