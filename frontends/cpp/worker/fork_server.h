// Gives each request a copy of the process, so that a crash costs one file and no file affects the next.
#pragma once

#include "frontends/cpp/wire.h"

namespace torchleak::cpp {

// Returns in a new copy for each request, which ends with `finish`. The original relays the answers, and
// exits when its standard input ends.
Request fork_for_each_request();
[[noreturn]] void finish(const Answer& answer);

}  // namespace torchleak::cpp
