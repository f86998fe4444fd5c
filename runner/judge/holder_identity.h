// Recognizes a holder in another search, or in another run.
#pragma once

#include "runner/trace/chain.h"

namespace torchleak::runner {

// `callbacks[2].outputs[*]` becomes `callbacks[].outputs[]`, and its path the name of its file.
Chain identity_of(const Chain& chain);
inline bool is_same_holder(const Chain& one, const Chain& other) {
  return identity_of(one) == identity_of(other);
}

}  // namespace torchleak::runner
