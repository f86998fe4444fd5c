// Other frameworks spell much as torch does, but keep graphs and hooks by rules of their own.
#pragma once

#include <span>
#include <vector>

#include "analysis/code.h"
#include "analysis/models/names.h"
#include "core/finding.h"

namespace torchleak {

// Drops the findings in files that import such a framework, and nothing of torch's.
void drop_other_frameworks(std::vector<Finding>& findings, std::span<const Unit* const> units,
                           const LibraryNames& names);

}  // namespace torchleak
