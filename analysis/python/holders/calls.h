// Joins calls and the functions that they reach, argument by argument, without running anything.
#pragma once

#include "analysis/python/index/index.h"

namespace torchleak {

bool is_call(const ir::Instruction& instruction);
// What the library's function, method or attribute does; nothing if the project defines it or no model does.
std::optional<Effect> effect_at(Index& index, const Site& site);

// Its result has no graph.
inline bool cuts_the_graph(std::optional<Effect> effect) {
  return effect == Effect::Plain || effect == Effect::Detach || effect == Effect::ToArray ||
         effect == Effect::Length;
}

struct Call {
  Site site;
  // A function; for a class without a constructor of its own, such as a dataclass, its body.
  const Code* callee = nullptr;
  // The parameters that the call does not spell, such as `self`.
  size_t bound = 0;
  // Otherwise only the method's name leads there.
  bool is_sure = true;

  // Empty if it is not known. For a class's body, it is a field.
  Symbol parameter_for(size_t operand) const;
  // Null if it is not passed.
  const ir::Operand* argument_for(Symbol parameter) const;
};

std::vector<Call> callees_of(Index& index, const Site& call);
std::vector<Call> callers_of(Index& index, const Code& function);
bool is_in_many_files(Index& index, Symbol word);
// The functions of the files that have the word. Of many files, only those that know `home`.
std::vector<const Code*> codes_with(Index& index, Symbol word, std::span<const Code* const> home);

}  // namespace torchleak
