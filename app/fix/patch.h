// Applies edits to text, and shows them as a patch. The edits must be in order and not overlap.
#pragma once

#include <span>

#include "core/finding.h"

namespace torchleak {

// The text of `range` with the edits, which all lie inside it.
std::string edited_text(const Source& source, Range range, std::span<const Edit> edits);
inline std::string edited_text(const Source& source, std::span<const Edit> edits) {
  return edited_text(source, {0, static_cast<uint32_t>(source.text().size())}, edits);
}
// In the form that `git apply` and `patch -p1` read.
std::string unified_hunks(const Source& source, std::span<const Edit> edits);

}  // namespace torchleak
