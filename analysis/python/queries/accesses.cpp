#include "analysis/python/queries/accesses.h"

#include <algorithm>

#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;

const Code* top_level_of(const Code& code) {
  return code.parent != nullptr ? top_level_of(*code.parent) : &code;
}

const Code* owner_of_cell(const Code& code, uint32_t index) {
  const Id<ir::Cell> outer = code.function->cells[index].outer;
  return outer ? owner_of_cell(*code.parent, outer.index()) : &code;
}

bool stores(const ir::Instruction& access) {
  return access.op == Op::Assign || access.op == Op::StoreCell || access.op == Op::StoreGlobal;
}

// A `try` or a `with` stands around the place.
bool may_be_caught(const ir::Function& function, Range place) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    const ir::Statement* guard =
        it.op == Op::Catch || it.op == Op::Enter ? function.statement_at(it.range) : nullptr;
    return guard != nullptr && guard->range.contains(place);
  });
}

void add_reads_in(const Code& code, Variable variable, std::vector<Read>& reads) {
  const ir::Function& function = *code.function;
  for (const ir::Instruction& instruction : function.instructions) {
    const auto operands = function.operands_of(instruction);
    if (variable_of(code, instruction) == variable && operands.empty()) {
      if (!stores(instruction)) {
        reads.push_back({&code, instruction.range, uses_of(function, instruction.result)});
      } else if (may_be_caught(function, instruction.range)) {
        reads.push_back({&code, instruction.range, std::vector<Use>()});
      }
    }
    for (size_t position = 0; position < operands.size() && &code == variable.owner; ++position) {
      const ir::Operand& operand = operands[position];
      if (operand.value.is_variable() && function.variables[operand.value.index] == variable.name)
        reads.push_back({&code, operand.range, std::vector<Use>{{&instruction, position}}});
    }
  }
}

// The dotted name that an import statement gives to the value; empty for any other value.
Symbol imported_name(const ir::Function& function, ir::Register value) {
  const ir::Instruction* made = function.definition_of(value);
  if (made == nullptr) return {};
  if (made->op == Op::Import && made->index == 0) return made->name;
  if (made->op != Op::LoadField) return {};
  const Symbol module = imported_name(function, function.operands_of(*made)[0].value);
  return module.empty() ? module : qualify(module, made->name);
}

// One for each thing that the variable is bound to. It is empty where that is not a library's.
std::vector<Symbol> library_names(Variable variable) {
  const Code& owner = *variable.owner;
  const ir::Function& function = *owner.function;
  std::vector<Symbol> names;
  const auto add = [&](const ir::Instruction& store) {
    if (store.operand_count > 0)
      names.push_back(imported_name(function, function.operands_of(store)[0].value));
  };
  if (owner.parent == nullptr) {
    const auto found = owner.bindings.find(variable.name);
    if (found == owner.bindings.end()) return {qualify(words::kBuiltins, variable.name)};
    for (const ir::Instruction* store : found->second) add(*store);
    return names;
  }
  if (std::ranges::count(function.parameters, variable.name, &ir::Parameter::name) > 0) names.emplace_back();
  for (const ir::Instruction& instruction : function.instructions) {
    if (variable_of(owner, instruction) == variable) add(instruction);
  }
  return names;
}

std::vector<Symbol> library_names(const Code& code, const ir::Instruction& instruction);

std::vector<Symbol> library_names(const Code& code, ir::Register value) {
  if (value.is_variable()) return library_names({&code, code.function->variables[value.index]});
  const ir::Instruction* made = code.function->definition_of(value);
  return made == nullptr || made->op == Op::CallMethod ? std::vector{Symbol()} : library_names(code, *made);
}

// What the instruction loads, or the method that it calls.
std::vector<Symbol> library_names(const Code& code, const ir::Instruction& instruction) {
  if (instruction.op == Op::Import) return {imported_name(*code.function, instruction.result)};
  if (instruction.op == Op::LoadField || instruction.op == Op::CallMethod) {
    std::vector<Symbol> names = library_names(code, code.function->operands_of(instruction)[0].value);
    for (Symbol& name : names) name = name.empty() ? name : qualify(name, instruction.name);
    return names;
  }
  const Variable variable = variable_of(code, instruction);
  return variable.owner == nullptr || stores(instruction) ? std::vector{Symbol()} : library_names(variable);
}

bool fits(const LivenessModel& model, const ir::Instruction& call) {
  return !model.with_arguments || *model.with_arguments == (call.operand_count > 1);
}

bool may_have(LivenessEffect effect, const Code& code, const ir::Instruction& instruction,
              const Models& models) {
  const bool is_call = instruction.op == Op::CallMethod;
  const auto applies_to_member = [&](const LivenessModel& model) {
    return model.effect == effect && (is_call ? fits(model, instruction) : !model.with_arguments);
  };
  // A string can name an attribute for `getattr`.
  if ((is_call || instruction.op == Op::LoadField || instruction.op == Op::Constant) &&
      std::ranges::any_of(models.member_liveness(instruction.name), applies_to_member))
    return true;
  // To find the owner's name takes a search of the function.
  if ((is_call || instruction.op == Op::LoadField) &&
      std::ranges::count(models.liveness_words(effect), instruction.name) == 0)
    return false;
  const auto applies = [&](const LivenessModel& model) {
    if (model.effect != effect) return false;
    if (is_call) return fits(model, instruction);
    return std::ranges::any_of(uses_of(*code.function, instruction.result), [&](const Use& use) {
      return !use.calls_it() || fits(model, *use.instruction);
    });
  };
  return std::ranges::any_of(library_names(code, instruction), [&](Symbol name) {
    return std::ranges::any_of(models.function_liveness(name), applies);
  });
}

bool has(LivenessEffect effect, Symbol function, const Models& models) {
  return std::ranges::count(models.function_liveness(function), effect, &LivenessModel::effect) > 0;
}

}  // namespace

bool is_inside(const Code& inner, const Code& outer) {
  return &inner == &outer || (inner.parent != nullptr && is_inside(*inner.parent, outer));
}

Variable variable_of(const Code& code, const ir::Instruction& access) {
  switch (access.op) {
    case Op::Assign:
      if (!access.result.is_variable() || code.function->variables[access.result.index].empty()) return {};
      return {&code, code.function->variables[access.result.index]};
    case Op::LoadCell:
    case Op::StoreCell: return {owner_of_cell(code, access.index), access.name};
    // A class body reads the global until it has bound the name itself.
    case Op::LoadMember:
    case Op::LoadGlobal:
    case Op::StoreGlobal: return {top_level_of(code), access.name};
    default: return {};
  }
}

std::vector<Use> uses_of(const ir::Function& function, ir::Register temporary) {
  std::vector<Use> uses;
  for (const ir::Instruction& user :
       std::span(function.instructions).subspan(function.temporaries[temporary.index])) {
    const auto operands = function.operands_of(user);
    for (size_t position = 0; position < operands.size(); ++position) {
      if (operands[position].value == temporary) uses.push_back({&user, position});
    }
  }
  return uses;
}

std::vector<Read> reads_of(const Program& program, Variable variable) {
  std::vector<Range> mentions;
  for (const auto& [name, range] : variable.owner->unit->ir.mentions) {
    if (name == variable.name) mentions.push_back(range);
  }
  std::vector<Read> reads;
  for (const Code& code : program.codes_of(variable.owner->file)) {
    if (!is_inside(code, *variable.owner)) continue;
    add_reads_in(code, variable, reads);
    // An annotation lies in a function's text but runs outside it, so every function around it counts.
    for (const Range mention : mentions) {
      if (code.function->range.contains(mention)) reads.push_back({&code, mention});
    }
  }
  return reads;
}

bool may_occur_in(const ProgramFile& file, LivenessEffect effect, const Models& models) {
  return std::ranges::any_of(models.liveness_words(effect),
                             [&](Symbol word) { return file.words->has(word_of(word.text())); });
}

std::vector<Range> places_with(LivenessEffect effect, const Code& code, const Models& models) {
  std::vector<Range> places;
  for (const ir::Instruction& instruction : code.function->instructions) {
    if (may_have(effect, code, instruction, models)) places.push_back(instruction.range);
  }
  for (const ir::Mention& mention : code.unit->ir.mentions) {
    if (!code.function->range.contains(mention.range)) continue;
    if (std::ranges::any_of(library_names({top_level_of(code), mention.name}),
                            [&](Symbol name) { return has(effect, name, models); }))
      places.push_back(mention.range);
  }
  return places;
}

bool surely_has(LivenessEffect effect, const Code& code, const ir::Instruction& call, const Models& models) {
  const std::vector<Symbol> names = call.op == Op::CallMethod
                                        ? library_names(code, call)
                                        : library_names(code, code.function->operands_of(call)[0].value);
  return !names.empty() && std::ranges::all_of(names, [&](Symbol name) { return has(effect, name, models); });
}

}  // namespace torchleak
