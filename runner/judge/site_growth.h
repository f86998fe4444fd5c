// Judges each allocation site by itself, so that a free elsewhere hides nothing.
#pragma once

#include "runner/judge/rise.h"
#include "runner/trace/trace.h"

namespace torchleak::runner {

struct SiteRise : Rise {
  // Otherwise its blocks only get larger.
  bool gains_blocks = false;
};

std::map<size_t, SiteRise> rises_by_site(const Clock& clock);
// The records of the steps `first` to `last`, as a clock of their own.
Clock part_of(const Clock& clock, double first, double last);

}  // namespace torchleak::runner
