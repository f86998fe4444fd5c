// Where a file's comments and statements are, without parsing it.
#pragma once

#include <vector>

#include "core/source.h"

namespace torchleak {

// Both lists are in source order. A compound statement counts with its header alone.
struct Layout {
  std::vector<Range> comments;
  std::vector<Range> statements;
};

}  // namespace torchleak
