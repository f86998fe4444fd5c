// The places that empty, shrink or rebind a field or a global.
#pragma once

#include "analysis/python/index/type.h"

namespace torchleak {

class Index;

struct Reset {
  const Code* code = nullptr;
  // Whose field or global it is: an instance, a class or a package. If that is unknown, it may be anyone's.
  Type owner;
  // It deletes the name or binds it to `None`.
  bool clears = false;
  // It removes one entry, by its key.
  bool takes_entry = false;
};

// Constructors and top levels only set things up, and tests are not users, so they are left out.
std::vector<Reset> find_resets(Index& index, const Code& owner, Symbol name);

}  // namespace torchleak
