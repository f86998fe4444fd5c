// Where a Python file reads a variable, what takes a value, and which library's name a value is.
#pragma once

#include "analysis/models/models.h"
#include "analysis/python/index/program.h"

namespace torchleak {

// A global's owner is its file's top level.
struct Variable {
  const Code* owner = nullptr;
  Symbol name;

  bool operator==(const Variable&) const = default;
};

// An instruction that takes a value, and as which of its operands.
struct Use {
  const ir::Instruction* instruction = nullptr;
  size_t position = 0;

  bool calls_it() const { return instruction->op == ir::Op::Call && position == 0; }
};

struct Read {
  const Code* code = nullptr;
  Range range;
  // Nothing where the name is only mentioned, so that anything may become of its value.
  std::optional<std::vector<Use>> uses;
};

// A code is inside itself.
bool is_inside(const Code& inner, const Code& outer);
// The variable that the instruction loads or stores. For any other it has no owner.
Variable variable_of(const Code& code, const ir::Instruction& access);
std::vector<Use> uses_of(const ir::Function& function, ir::Register temporary);
// A `del` counts where its error, for a name that is not bound, may be caught.
std::vector<Read> reads_of(const Program& program, Variable variable);

// False where the file's words rule it out, which saves a search of all its functions.
bool may_occur_in(const ProgramFile& file, LivenessEffect effect, const Models& models);
// The expressions of the function itself that name or call something with that effect.
std::vector<Range> places_with(LivenessEffect effect, const Code& code, const Models& models);
// Whether what the instruction calls surely has that effect.
bool surely_has(LivenessEffect effect, const Code& code, const ir::Instruction& call, const Models& models);

}  // namespace torchleak
