// Rewrites valid Python that the grammar rejects or is slow on, keeping every offset.
#pragma once

#include "core/finding.h"

namespace torchleak::python {

// In columns, a tab counting eight. The grammar's scanner keeps each level's width in a byte.
inline constexpr size_t kMaxIndentation = 250;

// What has to be left out gets a diagnostic.
std::string simplified(const Source& source, std::vector<Diagnostic>& diagnostics);

}  // namespace torchleak::python
