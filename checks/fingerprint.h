// Identifies a finding across edits that move or reformat its code.
#pragma once

#include "analysis/code.h"

namespace torchleak {

// Hashes the rule, the path from the root, the enclosing function and the statement's tokens.
// `findings` must be in source order: identical statements in one function are told apart by their rank.
void add_fingerprints(std::span<const Unit* const> units, std::vector<Finding>& findings);

}  // namespace torchleak
