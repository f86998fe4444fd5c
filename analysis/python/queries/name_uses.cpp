#include "analysis/python/queries/name_uses.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/python/queries/accesses.h"

namespace torchleak {
namespace {

using ir::Op;

bool builds(const ir::Instruction& instruction, ir::Shape shape) {
  return instruction.op == Op::Build && instruction.as<ir::Shape>() == shape;
}

// The variable that `name = None` would set.
Variable assigned_by(const Code& code, Symbol name) {
  for (const ir::Instruction& instruction : code.function->instructions) {
    if (instruction.name != name || (instruction.op != Op::StoreGlobal && instruction.op != Op::StoreCell))
      continue;
    if (const Variable variable = variable_of(code, instruction); variable.owner != &code) return variable;
  }
  return {&code, name};
}

// Traces each read of a name back to the expressions of one function that can set it off.
class UseFinder {
 public:
  UseFinder(const Program& program, const Models& models, const Code& home)
      : program_(program), models_(models), home_(home) {}

  NameUses find(Symbol name) {
    const Variable variable = assigned_by(home_, name);
    const bool is_global = variable.owner->parent == nullptr;
    // Importers read a global, and the next call reads whatever the function does not own.
    if (is_global || variable.owner != &home_) raise_to(Liveness::Doubtful);
    for (const Read& read : reads_of(program_, variable)) add(*read.code, read.range);
    add_lookups(LivenessEffect::ReadsLocals, home_);
    if (is_global) add_lookups(LivenessEffect::ReadsGlobals, *variable.owner);
    return std::move(uses_);
  }

 private:
  void raise_to(Liveness liveness) { uses_.anywhere = std::max(uses_.anywhere, liveness); }

  // What `locals()` gives can be kept, and may hold a function that reads the name.
  void add_lookups(LivenessEffect effect, const Code& scope) {
    if (!may_occur_in(program_.files()[scope.file], effect, models_)) return;
    for (const Code& code : program_.codes_of(scope.file)) {
      if (!is_inside(code, scope)) continue;
      for (const Range place : places_with(effect, code, models_)) {
        raise_to(Liveness::Doubtful);
        if (&code == &home_ || effect == LivenessEffect::ReadsGlobals) add(code, place);
      }
    }
  }

  // The name is read when this expression runs.
  void add(const Code& code, Range place) {
    if (uses_.anywhere == Liveness::Live) return;
    const auto defers_it = [&](const ir::Instruction& instruction) {
      return builds(instruction, ir::Shape::Generator) && instruction.range.contains(place) &&
             !is_consumed(code, instruction);
    };
    if (!is_inside(code, home_) || std::ranges::any_of(code.function->instructions, defers_it)) {
      raise_to(Liveness::Live);
    } else if (&code == &home_) {
      uses_.places.push_back(place);
    } else if (followed_.insert(&code).second) {
      add_runs_of(code);
    }
  }

  void add_runs_of(const Code& nested) {
    const Code& parent = *nested.parent;
    // A `finally` body has a copy of its definitions for each way out.
    for (const ir::Instruction& definition : parent.function->instructions) {
      const bool defines = definition.op == Op::Class || definition.op == Op::Closure;
      if (!defines || definition.index != nested.index) continue;
      if (definition.op == Op::Class) {
        add(parent, definition.range);
        continue;
      }
      for (const Use& use : uses_of(*parent.function, definition.result)) {
        const Variable holder = variable_of(parent, *use.instruction);
        if (holder.owner != nullptr && is_inside(*holder.owner, home_)) {
          add_calls_through(holder, nested);
        } else {
          add_call(parent, use, nested);
        }
      }
    }
  }

  void add_calls_through(Variable holder, const Code& callee) {
    for (const Read& read : reads_of(program_, holder)) {
      if (!read.uses) {
        raise_to(Liveness::Live);
        continue;
      }
      for (const Use& use : *read.uses) add_call(*read.code, use, callee);
    }
  }

  // Whoever is given a function, a generator or a coroutine can run it at any time.
  void add_call(const Code& caller, const Use& use, const Code& callee) {
    if (use.calls_it() && ends_with(caller, *use.instruction, *callee.function)) {
      add(caller, use.instruction->range);
    } else {
      raise_to(Liveness::Live);
    }
  }

  // Whether the callee's body is over when the statement around the call is.
  bool ends_with(const Code& caller, const ir::Instruction& call, const ir::Function& callee) const {
    // The event loop closes an abandoned asynchronous generator later.
    if (callee.is_async && callee.is_generator) return false;
    if (callee.is_async && call.as<ir::Wait>() == ir::Wait::Awaited) return true;
    return (!callee.is_async && !callee.is_generator) || is_consumed(caller, call);
  }

  // The generator or coroutine that the instruction makes is run where it stands, and nothing keeps it.
  bool is_consumed(const Code& code, const ir::Instruction& maker) const {
    return std::ranges::all_of(uses_of(*code.function, maker.result),
                               [&](const Use& use) { return consumes(code, use); });
  }

  bool consumes(const Code& code, const Use& use) const {
    const ir::Instruction& user = *use.instruction;
    const auto operands = code.function->operands_of(user);
    if (operands[use.position].spread == ir::Spread::Positional) return true;
    switch (user.op) {
      // A generator expression is lowered as appending to itself.
      case Op::Append: return use.position == 0;
      case Op::Next:
      case Op::Unpack: return true;
      // A `for` loop holds its iterable in a temporary.
      case Op::Assign: return !user.result.is_variable() && is_consumed(code, user);
      case Op::Call:
      case Op::CallMethod: {
        if (use.position != 1 || !operands[1].keyword.empty()) return false;
        const ir::Instruction* receiver = code.function->definition_of(operands[0].value);
        // A literal, as in `", ".join(...)`, can keep nothing.
        return (receiver != nullptr && receiver->op == Op::Constant) ||
               surely_has(LivenessEffect::Consumes, code, user, models_);
      }
      default: return false;
    }
  }

  const Program& program_;
  const Models& models_;
  const Code& home_;
  std::unordered_set<const Code*> followed_;
  NameUses uses_;
};

// The statement whose body holds `range` directly, or null.
const ir::Statement* parent_of(const ir::Function& function, Range range) {
  const ir::Statement* parent = nullptr;
  for (const ir::Statement& statement : function.statements) {
    if (statement.range.contains(range) && !statement.header.contains(range)) parent = &statement;
  }
  return parent;
}

}  // namespace

Liveness NameUses::before(const ir::Function& function, const ir::Statement& statement, Range binding) const {
  // The edit would come too early, or would hide another name behind that of a comprehension's variable.
  const auto holds_binding = [&](const ir::Instruction& it) {
    return it.op == Op::Build && it.range.contains(binding);
  };
  if (statement.range.contains(binding) || std::ranges::any_of(function.instructions, holds_binding))
    return Liveness::Live;

  Liveness liveness = anywhere;
  const ir::Statement* block = parent_of(function, binding);
  for (const Range place : places) {
    if (place.end > statement.range.begin) return Liveness::Live;
    for (const ir::Region& region : function.regions) {
      const ir::Statement* loop =
          region.kind == ir::RegionKind::Loop ? function.statement_at(region.range) : nullptr;
      if (loop == nullptr || loop->range.begin != region.range.begin || !loop->range.contains(place) ||
          !loop->range.contains(statement.range))
        continue;
      // The next pass seems to bind the name again first, but the two may lie in different clauses.
      const bool is_bound_again = loop->range.contains(binding) && binding.end <= place.begin &&
                                  (block == nullptr || block->range.contains(place));
      liveness = std::max(liveness, is_bound_again ? Liveness::Doubtful : Liveness::Live);
    }
  }
  return liveness;
}

NameUses find_uses(const Program& program, const Models& models, const Code& code, Symbol name) {
  return UseFinder(program, models, code).find(name);
}

}  // namespace torchleak
