// The expression that fills a list which has no name yet, as a comprehension's has none until it is complete.
#pragma once

#include "app/advice/stores.h"

namespace torchleak {

// Its only store is the comprehension, or the call that maps a function, around the growing lines. The other
// uses are those of the name that the statement gives to the result.
HolderUses uses_of_unnamed_list(const Subject& subject);

}  // namespace torchleak
