// When a name may still be read, for the fixes that set it to `None`.
#pragma once

#include "analysis/models/models.h"
#include "analysis/python/index/program.h"

namespace torchleak {

// Whether a name or a value is still needed. The greater of two answers stands.
enum class Liveness : uint8_t {
  Dead,
  Doubtful,  // no use is seen, but one could be out of sight
  Live,      // a use is seen that may still come
};

// Python runs a function's text forwards, except in loops. So a name is dead at a point if all that reads it
// ends before that point, and outside the loops around it.
struct NameUses {
  // The expressions of the function's own text that read the name, or call something that does.
  std::vector<Range> places;
  // For the readers that have no such place: a generator, a task or a callback that is kept, an importer.
  Liveness anywhere = Liveness::Dead;

  // Just before a statement of the function. `binding` is the store whose value is to be released.
  Liveness before(const ir::Function& function, const ir::Statement& statement, Range binding) const;
};

// Looks only at the file of `code`.
NameUses find_uses(const Program& program, const Models& models, const Code& code, Symbol name);

}  // namespace torchleak
