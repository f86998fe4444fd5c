// Where a value comes from, and where an instruction stands, within one function.
#pragma once

#include "analysis/python/holders/calls.h"
#include "analysis/python/queries/accesses.h"

namespace torchleak {

// The variable that the register is, or was loaded from. For any other value it has no owner.
Variable variable_in(const Code& code, ir::Register value);
// The last name of `a.b.c` or of `c`; empty for any other expression.
Symbol spelled_name(const Code& code, ir::Register value);
// The instruction that computes it, through variables that the function assigns once; else null.
const ir::Instruction* maker_of(const Code& code, ir::Register value);

struct ValueInputs {
  std::vector<const ir::Instruction*> instructions;
  // Less a method's first.
  std::vector<Symbol> parameters;
};

// What the value is computed from. The search goes no further than an instruction that fails `passes`.
ValueInputs inputs_of(const Code& code, ir::Register value,
                      const std::function<bool(const ir::Instruction&)>& passes);

// The regions around the site, innermost first.
std::vector<const ir::Region*> regions_around(const Site& site);
// The innermost loop of its own function, or null.
const ir::Region* loop_around(const Site& site);

}  // namespace torchleak
