// Chooses, among the ways that a process counted steps, the one to judge it by.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

// Of the agent's: it is counted by an allocation that recurs.
bool is_loop(const Clock& clock);
bool has_enough_steps(const Clock& clock);
// The tensor bytes that were allocated and freed while it ran: a measure of how much of the job it covers.
double work_of(const Clock& clock);
// A loop that ended before training began loads data or builds the model. Its growth is no leak.
bool is_setup(const Clock& clock, const Trace& trace);
// Null if there is none. It may have too few steps.
const Clock* main_clock(const Trace& trace);
// The same way of counting in another run, where a fix may have moved the line. Null if there is none.
const Clock* counterpart(const Clock& clock, const Trace& other);

}  // namespace torchleak::runner
