// Where a variable can be deleted, by its last read in the run and by what its code says.
#pragma once

#include "runner/trace/journal.h"

namespace torchleak::runner {

struct ReleasePlace {
  enum class When : uint8_t { AfterLine, AfterLoop, BeforeBackward };

  When when = When::AfterLine;
  // For a loop, its first line.
  SourceLine line;
  // A line that names the variable after that, and in this run did not read its data; else 0.
  uint32_t later_mention = 0;
};

// What is released is either the first variable of the holder's chain, or something behind it.
ReleasePlace release_place(const Lifetime& life, const SeenHolder& holder, bool is_variable);

}  // namespace torchleak::runner
