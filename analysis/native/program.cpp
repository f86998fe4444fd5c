#include "analysis/native/program.h"

#include <algorithm>

namespace torchleak::native {
namespace {

using ir::Op;

bool names_a_callee(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  return !instruction.name.empty() &&
         (op == Op::Call || op == Op::CallMethod || op == Op::Construct || op == Op::Enter || op == Op::Exit);
}

size_t shared_prefix(const std::string& first, const std::string& second) {
  return static_cast<size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
}

}  // namespace

Symbol last_part(Symbol name) {
  const size_t split = name.text().rfind("::");
  return split == std::string_view::npos ? name : Symbol(name.text().substr(split + 2));
}

Symbol owner_part(Symbol name) {
  const size_t split = name.text().rfind("::");
  return split == std::string_view::npos ? Symbol() : Symbol(name.text().substr(0, split));
}

bool has_this(const ir::Function& function) { return function.kind >= ir::FunctionKind::Method; }

Program::Program(std::vector<const Unit*> units, const torchleak::Models& models)
    : units_(std::move(units)), models_(models.native()), names_(models.names()) {
  for (const Unit* unit : units_) {
    singletons_.insert(unit->ir.singletons.begin(), unit->ir.singletons.end());
    for (const ir::Function& function : unit->ir.functions) {
      const Code& code = codes_.emplace_back(
          Code{.index = static_cast<uint32_t>(codes_.size()), .unit = unit, .function = &function});
      if (function.kind != ir::FunctionKind::Lambda && !function.name.empty())
        by_name_[function.name].push_back(&code);
    }
  }
  for (const Code& code : codes_) {
    mentioned_.insert(code.function->lost_names.begin(), code.function->lost_names.end());
    for (const ir::Instruction& instruction : code.function->instructions) {
      if (names_a_callee(instruction) || instruction.op == Op::Closure || instruction.op == Op::LoadGlobal)
        mentioned_.insert(last_part(instruction.name));
      if (names_a_callee(instruction))
        callees_[&instruction] = find(code, instruction, instruction.operand_count);
    }
  }
  spread_abilities();
}

const Code& Program::lambda(const Code& owner, uint32_t function_index) const {
  const auto own_index = static_cast<size_t>(owner.function - owner.unit->ir.functions.data());
  return codes_[owner.index - own_index + function_index];
}

Callee Program::callee_of(const ir::Instruction& call) const {
  const auto found = callees_.find(&call);
  return found != callees_.end() ? found->second : Callee();
}

bool Program::runs_once(const Code& code) const {
  const Symbol name = code.function->qualified_name;
  const bool sets_up =
      name.text().find("<lambda>") == std::string_view::npos && starts_with_any(name, names_.module_setups);
  return sets_up || name.text() == "main" || name.text().starts_with("main::");
}

Callee Program::find(const Code& caller, const ir::Instruction& call, size_t arguments) const {
  if (const Api* api = models_.exact(call.name)) return {.api = api};
  const bool is_method = call.op == Op::CallMethod;
  const Symbol method(is_method ? "." + std::string(last_part(call.name).text()) : "");
  const bool is_of_a_library = call.as<ir::Dispatch>() == ir::Dispatch::Unresolved ||
                               starts_with_any(call.name, names_.native_libraries);
  if (const Api* api = is_method && is_of_a_library ? models_.exact(method) : nullptr) return {.api = api};
  if (const Code* code = definition_for(caller, call, arguments)) return {.code = code};
  return {.api = models_.matching(is_method ? method : call.name)};
}

const Code* Program::definition_for(const Code& caller, const ir::Instruction& call, size_t arguments) const {
  const auto named = by_name_.find(last_part(call.name));
  if (named == by_name_.end()) return nullptr;
  const auto dispatch = call.as<ir::Dispatch>();
  const bool goes_by_last_name = dispatch == ir::Dispatch::Unresolved || dispatch == ir::Dispatch::Virtual;
  std::vector<const Code*> candidates;
  for (const Code* code : named->second) {
    const ir::Function& function = *code->function;
    const bool is_usable = code->unit->role != Role::Test || caller.unit->role == Role::Test;
    const bool fits = function.parameters.size() >= arguments &&
                      has_this(function) == (call.op != Op::Call && call.op != Op::Closure);
    if (is_usable && fits && (goes_by_last_name || function.qualified_name == call.name))
      candidates.push_back(code);
  }
  // An override, or a method of some other class, may be the one that runs.
  const auto is_another = [&](const Code* code) {
    return code->function->qualified_name !=
           (dispatch == ir::Dispatch::Virtual ? call.name : candidates[0]->function->qualified_name);
  };
  if (candidates.empty() || std::ranges::any_of(candidates, is_another)) return nullptr;
  return std::ranges::max(candidates, {}, [&](const Code* code) {
    return std::tuple(code->function->signature == call.index, code->function->parameters.size() == arguments,
                      shared_prefix(code->unit->source.path(), caller.unit->source.path()));
  });
}

Flags<Ability> Program::own_abilities(const Code& code, std::vector<const Code*>& callees) const {
  Flags<Ability> abilities;
  for (const ir::Instruction& instruction : code.function->instructions) {
    Callee callee = callee_of(instruction);
    if (instruction.op == Op::Closure)
      callee = instruction.name.empty() ? Callee{.code = &lambda(code, instruction.index)}
                                        : find(code, instruction, 1);
    if (callee.code != nullptr) callees.push_back(callee.code);
    if (instruction.op == Op::Raise) abilities.add(Ability::Leaves);
    if (instruction.op == Op::LoadField && instruction.name == names_.saved_data)
      abilities.add(Ability::UsesAutograd);
    if (callee.api == nullptr) continue;
    const Effect effect = callee.api->effect;
    if (effect == Effect::Acquire || effect == Effect::Retain) abilities.add(Ability::Acquires);
    if (effect == Effect::Release || effect == Effect::MayRelease || effect == Effect::Wrap)
      abilities.add(Ability::Releases);
    if (effect == Effect::Abort) abilities.add(Ability::Leaves);
    if (effect == Effect::TensorHook) abilities.add(Ability::UsesAutograd);
  }
  return abilities;
}

void Program::spread_abilities() {
  std::vector<std::vector<const Code*>> callers(codes_.size());
  for (const Code& code : codes_) {
    std::vector<const Code*> callees;
    abilities_.push_back(own_abilities(code, callees));
    for (const Code* callee : callees) callers[callee->index].push_back(&code);
  }
  for (const Ability ability : {Ability::Acquires, Ability::Releases, Ability::Leaves}) {
    std::vector<const Code*> able;
    for (const Code& code : codes_) {
      if (abilities_[code.index].has(ability)) able.push_back(&code);
    }
    for (size_t next = 0; next < able.size(); ++next) {
      for (const Code* caller : callers[able[next]->index]) {
        if (!abilities_[caller->index].has(ability)) able.push_back(caller);
        abilities_[caller->index].add(ability);
      }
    }
  }
}

std::vector<const Source*> Program::sources_of_class(Symbol name) const {
  std::vector<const Source*> sources;
  for (const Code& code : codes_) {
    if (has_this(*code.function) && owner_part(code.function->qualified_name) == name)
      sources.push_back(&code.unit->source);
  }
  return sources;
}

bool Program::has_lost_a_release(const Code& code) const {
  return std::ranges::any_of(code.unit->ir.lost_calls, [&](const ir::LostCall& call) {
    const auto named = by_name_.find(call.callee);
    return call.offset > code.function->name_range.end && call.offset < code.function->range.end &&
           named != by_name_.end() &&
           std::ranges::any_of(
               named->second,
               [&](const Code* callee) { return abilities_of(*callee).has(Ability::Releases); });
  });
}

}  // namespace torchleak::native
