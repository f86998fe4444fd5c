// One leak is one finding, however many runs and rules come upon it.
#pragma once

#include <vector>

#include "core/finding.h"

namespace torchleak {

// The gravest account that any run gives of a rule's finding stands for all. The result is in source order.
std::vector<Finding> merge_runs(std::vector<Finding> findings);
// Of the rules that describe one store, or one hook's registration, the gravest stands for all.
std::vector<Finding> merge_rules(std::vector<Finding> sorted);

}  // namespace torchleak
