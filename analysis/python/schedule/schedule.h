// Chooses the entry points among some functions, and what to assume about their callers.
//
// A function is an entry if it can leak and no other entry's run has followed it to the end. It inherits what
// those runs saw of it: whether it repeats, and with gradients.
#pragma once

#include <functional>

#include "analysis/python/index/program.h"
#include "analysis/python/machine/run.h"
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
  // The files whose findings are wanted; by default all.
  std::function<bool(uint32_t file)> is_named = [](uint32_t) { return true; };
  Progress progress;
};

// Called from several threads, never twice at once for one function. A later call replaces an earlier. It
// returns nothing if the function cannot leak.
using EntryRunner = std::function<std::optional<std::vector<CallContext>>(const Entry&)>;

// Returns the entries whose results count, in source order. It opens no file.
std::vector<const Code*> choose_entries(const Program& program, std::span<const Code* const> functions,
                                        const ScheduleOptions& options, const EntryRunner& run);

}  // namespace torchleak
