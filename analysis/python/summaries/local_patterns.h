// What one function's text shows about its names and collections. Relevance and the queries both ask.
#pragma once

#include "analysis/models/models.h"
#include "core/ir.h"

namespace torchleak {

// `del name`, `name = None`, or the same for an attribute.
bool unbinds(const ir::Function& function, const ir::Instruction& store);

// Nothing takes the variable but its methods, an index or a function of one argument; or else it is deleted.
bool may_go_unread(const ir::Function& function, ir::Register collection);

// A variable that a loop compares with a limit before an addition, and does not advance when it adds.
struct StuckCounter {
  Symbol name;
  Range start;
  Range test;
};

std::optional<StuckCounter> stuck_counter(const ir::Function& function, const ir::Instruction& addition);

}  // namespace torchleak
