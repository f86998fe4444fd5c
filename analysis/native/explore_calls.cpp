// Calls of the project's own functions, and of unknown ones.
#include <algorithm>

#include "analysis/native/explorer.h"

namespace torchleak::native {

using ir::Op;

Explorer::Outcome Explorer::call(State state, const ir::Instruction& instruction, Terms inputs) {
  const auto operands = frame().code->function->operands_of(instruction);
  const auto dispatch = instruction.as<ir::Dispatch>();
  if (dispatch == ir::Dispatch::Kernel) return returning(std::move(state), {});
  if (instruction.op == Op::Call && instruction.name.empty()) {
    const Targets callable = value_of(state, inputs[0]);
    inputs.erase(inputs.begin());
    return call_value(std::move(state), callable, std::move(inputs));
  }
  const Callee callee = program_.callee_of(instruction);
  if (callee.api != nullptr) return call_library(std::move(state), *callee.api, inputs, operands);
  if (only_uses(state, instruction, inputs)) {
    Targets result = call_harmless(state, inputs, operands);
    return returning(std::move(state), std::move(result));
  }
  if (callee.code != nullptr) return call_code(std::move(state), *callee.code, inputs);
  if (dispatch == ir::Dispatch::NoReturn) return {};
  if (std::optional<Targets> tensor = tensor_operation(state, instruction, inputs))
    return returning(std::move(state), std::move(*tensor));
  // An unknown constructor or method may keep `this`.
  if (instruction.op == Op::Construct || instruction.op == Op::CallMethod) {
    const auto is_block = [&](CellId id) { return state.is_live(id); };
    if (inputs[0].is_place && std::ranges::any_of(inputs[0].cells, is_block)) expose(state, inputs[0].cells);
    if (instruction.op == Op::Construct) expose(state, value_of(state, inputs[0]));
  }
  // An unknown constructor may well be that of a smart pointer.
  for (const Term& input : instruction.op == Op::Construct ? inputs : Terms())
    note_use_of_members(state, value_of(state, input));
  Targets result = call_unknown(state, inputs, operands);
  if (cells_[result[0]].kind == CellKind::Unknown && !instruction.name.empty()) {
    // Asked again with the same arguments, it is taken to give the same answer.
    CellId question = cells_.child(CellKind::Unknown, stack_.front()->cell, instruction.name);
    for (const Term& input : inputs)
      question = cells_.intern({.kind = CellKind::Unknown,
                                .parent = question,
                                .other = cells_.canonical(value_of(state, input)[0])});
    cells_[result[0]].same_as = question;
    cells_[result[0]].is_tensor_data = last_part(instruction.name) == models_.names().data_pointer;
  }
  return returning(std::move(state), std::move(result));
}

Explorer::Outcome Explorer::call_value(State state, const Targets& callable, Terms inputs) {
  const auto made = closures_.find(callable[0]);
  if (callable.size() != 1 || made == closures_.end()) {
    inputs.push_back({callable});
    Targets result = call_unknown(state, inputs, {});
    return returning(std::move(state), std::move(result));
  }
  const Site& site = made->second;
  if (!site.instruction->name.empty()) {
    const Callee callee = program_.find(*site.code, *site.instruction, inputs.size());
    if (callee.api != nullptr) return call_library(std::move(state), *callee.api, inputs, {});
    if (callee.code != nullptr) return call_code(std::move(state), *callee.code, inputs);
    Targets result = call_unknown(state, inputs, {});
    return returning(std::move(state), std::move(result));
  }
  const Code& code = program_.lambda(*site.code, site.instruction->index);
  const std::vector<ir::Parameter>& parameters = code.function->parameters;
  const size_t declared = parameters.size() - site.instruction->operand_count;
  inputs.resize(declared);
  for (size_t index = declared; index < parameters.size(); ++index) {
    const CellId capture = cells_.intern(
        {.kind = CellKind::Field, .parent = callable[0], .number = static_cast<int64_t>(index - declared)});
    inputs.push_back({state.read(cells_, capture), parameters[index].is_reference});
  }
  return call_code(std::move(state), code, inputs);
}

Explorer::Outcome Explorer::call_code(State state, const Code& code, const Terms& arguments) {
  const auto is_this = [&](const Frame* open) { return open->code == &code; };
  const bool is_affordable = stack_.size() < limits::kCallDepth && steps_ < limits::kCallSteps &&
                             std::ranges::none_of(stack_, is_this);
  const bool is_wanted = is_worth_following(state, code, arguments);
  if (!is_wanted || !is_affordable) {
    std::vector<ir::Operand> passed(arguments.size());
    for (size_t index = 0; index < std::min(arguments.size(), code.function->parameters.size()); ++index) {
      if (code.function->parameters[index].is_reference) passed[index].passing = ir::Passing::Reference;
    }
    if (is_wanted && program_.abilities_of(code).has(Ability::Releases)) {
      for (const Term& argument : arguments) note_use_of_members(state, value_of(state, argument));
    }
    Targets result =
        is_wanted ? call_unknown(state, arguments, passed) : call_harmless(state, arguments, passed);
    return returning(std::move(state), std::move(result));
  }
  const CellId cell =
      cells_.intern({.kind = CellKind::Context, .parent = fresh(CellKind::Context), .number = code.index});
  Outcome outcome;
  for (Exit& exit : run_function(code, arguments, std::move(state), cell)) {
    close_frame(exit.state, cell);
    // What the callee loses on its own is reported when it is the entry.
    const auto is_its_own = [&](const auto& held) {
      return std::ranges::binary_search(resources_[held.first].frames, cell);
    };
    // That includes a half-built object's members. `new` frees the object itself.
    if (exit.throws && code.function->kind == ir::FunctionKind::Constructor) {
      std::erase_if(exit.state.resources, [&](const auto& held) {
        return is_its_own(held) || std::ranges::count(arguments[0].cells, held.second.subject) > 0;
      });
    }
    if (std::ranges::any_of(exit.state.resources, is_its_own)) {
      const Targets lost = lost_in(exit.state);
      std::erase_if(exit.state.resources, [&](const auto& held) {
        return is_its_own(held) && std::ranges::binary_search(lost, held.first);
      });
    }
    add_state(exit.throws ? outcome.thrown : outcome.returned, std::move(exit.state),
              -2 - static_cast<int64_t>(cell.index()));
  }
  return outcome;
}

bool Explorer::is_worth_following(const State& state, const Code& code, const Terms& arguments) {
  const Flags<Ability> abilities = program_.abilities_of(code);
  // What a member object does with its own members, its class answers for.
  const bool keeps_to_itself = has_this(*code.function) &&
                               !cells_.key_of_value(value_of(state, arguments[0])[0]).empty() &&
                               !program_.hands_out(code) && (program_.summary_of(code).released >> 1U).none();
  if ((abilities.has_any({Ability::Acquires, Ability::Releases}) && !keeps_to_itself)) return true;
  // A small one may be a getter or a setter. A logger is neither.
  const auto may_be_set = [&](const Term& argument) {
    const CellId value = value_of(state, argument)[0];
    const bool is_opaque =
        cells_[value].kind == CellKind::Unknown || cells_[value].kind == CellKind::Constant;
    return !is_opaque && !(argument.is_place && cells_[argument.cells[0]].kind == CellKind::Global);
  };
  const ir::Instruction& call = *frame().site.instruction;
  const bool is_used = !call.result || frame().last_uses[call.result.index] != nullptr;
  if (code.function->instructions.size() <= limits::kSmallFunction &&
      (is_used || arguments.empty() || abilities.has(Ability::Leaves) ||
       std::ranges::any_of(arguments, may_be_set)))
    return true;
  return (abilities.has(Ability::Leaves) && !state.resources.empty()) ||
         std::ranges::any_of(arguments, [&](const Term& argument) {
           const Targets value = value_of(state, argument);
           return holds_a_resource(state, argument.is_place ? argument.cells : value) ||
                  cells_[value[0]].kind == CellKind::Closure || cells_[value[0]].kind == CellKind::Status;
         });
}

// It may take over whatever it is given, unless it promises only to read it.
Targets Explorer::call_unknown(State& state, const Terms& inputs, std::span<const ir::Operand> operands) {
  const bool is_teardown = entry_->function->kind == ir::FunctionKind::Destructor;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Targets value = value_of(state, inputs[index]);
    // In `add(new Item)`, nobody else could own it.
    const bool is_new = !inputs[index].is_place && state.is_live(value[0]) && !state.is_held(value[0]);
    if (index < operands.size() && operands[index].passing == ir::Passing::ReadOnly && !is_new) continue;
    if (is_teardown) note_use_of_members(state, value);
    // Its result may be a piece of what a member holds.
    if (cells_[value[0]].kind == CellKind::Pointee && !cells_.key_of_value(value[0]).empty())
      cells_[fresh(CellKind::Unknown)].home = cells_[value[0]].parent;
    const auto can_be_kept = [&](CellId id) {
      return cells_[id].kind == CellKind::Closure || cells_[id].kind == CellKind::Variable;
    };
    if (std::ranges::any_of(value, can_be_kept) || holds_a_resource(state, value)) expose(state, value);
  }
  return call_harmless(state, inputs, operands);
}

// It keeps nothing, but may set the variables that it can reach.
Targets Explorer::call_harmless(State& state, const Terms& inputs, std::span<const ir::Operand> operands) {
  CellId result = fresh(CellKind::Unknown);
  for (size_t index = 0; index < inputs.size(); ++index) {
    const bool is_reference = inputs[index].is_place && index < operands.size() &&
                              operands[index].passing == ir::Passing::Reference;
    for (const CellId id : is_reference ? inputs[index].cells : value_of(state, inputs[index])) {
      if (const CellId doubt = state.doubt_from(cells_, id)) result = doubt;
      const auto held = state.contents.find(id);
      const bool is_settable = cells_[id].kind == CellKind::Variable || cells_[id].kind == CellKind::Field;
      if (is_settable && held != state.contents.end() && cells_[held->second[0]].kind == CellKind::Constant &&
          held->second.size() == 1)
        held->second = {fresh(CellKind::Unknown, 1 + static_cast<int64_t>(index))};
    }
  }
  return {result};
}

Explorer::Outcome Explorer::returning(State state, Targets result) {
  state.contents[result_] = result.empty() ? Targets{fresh(CellKind::Unknown)} : std::move(result);
  Outcome outcome;
  outcome.returned.push_back(std::move(state));
  return outcome;
}

}  // namespace torchleak::native
