// The `primaryLocationLineHash` by which GitHub follows an alert, as its upload action computes it.
#pragma once

#include "core/source.h"

namespace torchleak {

// One for each line, from the first. `has_mark`: the file starts with a byte order mark, which counts.
std::vector<std::string> line_hashes(const Source& source, bool has_mark);

}  // namespace torchleak
