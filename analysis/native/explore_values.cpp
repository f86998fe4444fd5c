// Instructions other than calls, and reading and writing memory.
#include <algorithm>

#include "analysis/native/explorer.h"

namespace torchleak::native {

using ir::Op;

Explorer::Terms Explorer::take_operands(State& state, const ir::Instruction& instruction) {
  const auto operands = frame().code->function->operands_of(instruction);
  Terms inputs;
  for (const ir::Operand& operand : operands) {
    const auto found = operand.value.is_variable()
                           ? state.temporaries.end()
                           : state.temporaries.find({frame().cell, operand.value.index});
    if (operand.value.is_variable()) {
      inputs.push_back({{variable(frame().cell, operand.value.index)}, true});
    } else {
      inputs.push_back(found != state.temporaries.end() ? found->second
                                                        : Term{{fresh(CellKind::Unknown, -1)}});
    }
  }
  for (const ir::Operand& operand : operands) {
    if (!operand.value.is_variable() && frame().last_uses[operand.value.index] == &instruction)
      state.temporaries.erase({frame().cell, operand.value.index});
  }
  return inputs;
}

Term Explorer::evaluate(State& state, const ir::Instruction& instruction, const Terms& inputs) {
  const ir::Function& function = *frame().code->function;
  const auto is_lost = [&](Symbol name) { return std::ranges::count(function.lost_names, name) > 0; };
  switch (instruction.op) {
    case Op::Constant: return {{cells_.constant(std::stoll(std::string(instruction.name.text())))}};
    case Op::LoadGlobal: return {{cells_.child(CellKind::Global, {}, instruction.name)}, true};
    case Op::Declare:
      state.contents[inputs[0].cells[0]] = {fresh(CellKind::Storage)};
      if (is_lost(function.variables[function.operands_of(instruction)[0].value.index]))
        expose(state, inputs[0].cells);
      return {};
    case Op::LoadField: {
      Term fields = fields_of(state, inputs[0], instruction.name);
      if (const Symbol record = function.operands_of(instruction)[0].keyword; !record.empty()) {
        for (const CellId field : fields.cells) cells_[field].record = record;
      }
      if (is_lost(instruction.name)) {
        state.exposed.insert(fields.cells.begin(), fields.cells.end());
        expose(state, value_of(state, fields));
      }
      return fields;
    }
    case Op::LoadItem: {
      const Term elements = elements_of(state, inputs[0]);
      // A map holds its keys too.
      const Targets key = inputs.size() > 1 ? value_of(state, inputs[1]) : Targets();
      if (std::ranges::any_of(key, [&](CellId id) { return state.is_live(id); }))
        write(state, elements.cells, key);
      return elements;
    }
    case Op::Dereference: {
      Targets places = value_of(state, inputs[0]);
      std::erase_if(places, [&](CellId id) { return cells_[id].kind == CellKind::Constant; });
      return {places.empty() ? Targets{fresh(CellKind::Unknown)} : places, true};
    }
    case Op::AddressOf: {
      const bool is_function = !inputs[0].is_place && cells_[inputs[0].cells[0]].kind == CellKind::Closure;
      return is_function ? inputs[0] : Term{place_of(state, inputs[0], 0)};
    }
    case Op::Store:
      // A target that was not understood may be anywhere.
      if (!inputs[0].is_place) expose(state, value_of(state, inputs[1]));
      write(state, place_of(state, inputs[0], 0), value_of(state, inputs[1]));
      return {};
    case Op::Build: {
      const CellId list = fresh(CellKind::Storage);
      cells_[list].holds_elements = true;
      for (const Term& element : inputs) write(state, {list}, value_of(state, element));
      return {{list}};
    }
    case Op::Arithmetic: return arithmetic(state, instruction, inputs);
    case Op::Compare:
    case Op::Not: return compare(state, instruction, inputs);
    case Op::Closure: return make_closure(state, instruction, inputs);
    case Op::Class: return {};
    case Op::Enter:
      for (const CellId object : value_of(state, inputs[0]))
        state.cleanups.push_back({frame().cell, object, &instruction});
      return {};
    default: return {call_unknown(state, inputs, function.operands_of(instruction))};
  }
}

Term Explorer::arithmetic(State& state, const ir::Instruction& instruction, const Terms& inputs) {
  Targets pointers;
  Targets all;
  std::array<CellId, 2> operands;
  for (size_t index = 0; index < std::min(inputs.size(), operands.size()); ++index) {
    const Targets value = value_of(state, inputs[index]);
    operands[index] = cells_.canonical(value[0]);
    add_targets(all, value);
    for (const CellId id : value) {
      // A `defer` macro gives its lambda to an operator.
      if (cells_[id].kind == CellKind::Closure) expose(state, {id});
      const bool is_address =
          state.is_live(id) || cells_[id].kind == CellKind::Status || state.contents.contains(id);
      if (is_address && instruction.as<ir::Operator>() == ir::Operator::Sum) add_target(pointers, id);
    }
  }
  for (const CellId id : all) {
    // As in `ok &= status == success`.
    if (const CellId doubt = cells_[id].kind != CellKind::Status ? state.doubt_from(cells_, id) : CellId())
      return {{doubt}};
  }
  for (const CellId id : pointers) cells_[id].holds_elements = true;
  if (!pointers.empty()) return {pointers};
  // Each result is a tensor of its own, but the same arithmetic gives the same number.
  const CellId result =
      cells_.intern({.kind = CellKind::Offset, .parent = operands[0], .other = fresh(CellKind::Context)});
  cells_[result].inputs = all;
  if (operands[0])
    cells_[result].same_as = cells_.intern({.kind = CellKind::Offset,
                                            .parent = operands[0],
                                            .other = operands[1],
                                            .number = 1 + instruction.index});
  // A counter that has gone up is past zero.
  if (inputs.size() == 1 && instruction.index == 1)
    state.facts[cells_.canonical(result)] = {.constants = {cells_.constant(0)}};
  return {{result}};
}

Term Explorer::compare(State& state, const ir::Instruction& instruction, const Terms& inputs) {
  CellKind kind = instruction.as<ir::Comparison>() == ir::Comparison::Less ? CellKind::Less : CellKind::Equal;
  if (instruction.op == Op::Not) kind = CellKind::Not;
  std::array<CellId, 2> operands;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Targets value = value_of(state, inputs[index]);
    // Testing one of several elements is taken to test the resource among them.
    const auto live = std::ranges::find_if(
        value, [&](CellId id) { return state.is_live(id) || cells_[id].kind == CellKind::Status; });
    operands[index] = live != value.end() ? *live : cells_.canonical(value[0]);
    if (value.size() == 1) continue;
    if (live == value.end())
      operands[index] = cells_.intern(
          {.kind = CellKind::Offset, .parent = value.front(), .other = value.back(), .number = -1});
    for (auto& [id, holding] : state.resources)
      holding.is_doubtful |=
          std::ranges::binary_search(value, holding.subject) && holding.subject != operands[index];
  }
  return {{cells_.intern({.kind = kind, .parent = operands[0], .other = operands[1]})}};
}

Term Explorer::make_closure(State& state, const ir::Instruction& instruction, const Terms& inputs) {
  const CellId closure = fresh(CellKind::Closure);
  const auto operands = frame().code->function->operands_of(instruction);
  for (size_t index = 0; index < inputs.size(); ++index) {
    const auto number = static_cast<int64_t>(index);
    const CellId capture = cells_.intern({.kind = CellKind::Field, .parent = closure, .number = number});
    state.contents[capture] = operands[index].passing == ir::Passing::Reference
                                  ? place_of(state, inputs[index], number)
                                  : value_of(state, inputs[index]);
  }
  // The lambda may run in a thread, and release its copy of a member.
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (operands[index].passing != ir::Passing::Reference)
      note_use_of_members(state, value_of(state, inputs[index]));
  }
  closures_[closure] = frame().site;
  return {{closure}};
}

Term Explorer::fields_of(const State& state, const Term& objects, Symbol name) {
  Term fields{.is_place = true};
  for (CellId object : value_of(state, objects)) {
    if (cells_[object].kind == CellKind::Constant) object = fresh(CellKind::Unknown);
    add_target(fields.cells, cells_.child(CellKind::Field, object, name));
  }
  return fields;
}

Term Explorer::elements_of(const State& state, const Term& container) {
  Term elements{.is_place = true};
  for (const CellId storage : value_of(state, container)) {
    add_target(elements.cells,
               cells_[storage].kind == CellKind::Constant ? fresh(CellKind::Unknown) : storage);
  }
  for (const CellId storage : elements.cells) cells_[storage].holds_elements = true;
  return elements;
}

Targets Explorer::value_of(const State& state, const Term& term) {
  Targets value = term.is_place ? Targets() : term.cells;
  for (const CellId place : term.is_place ? term.cells : Targets())
    add_targets(value, state.read(cells_, place));
  return value.empty() ? Targets{fresh(CellKind::Unknown)} : value;
}

// A value that is no place is put into one.
Targets Explorer::place_of(State& state, const Term& term, int64_t index) {
  if (term.is_place) return term.cells;
  const CellId place = fresh(CellKind::Storage, -2 - index);
  state.contents[place] = value_of(state, term);
  return {place};
}

CellId Explorer::fresh(CellKind kind, int64_t index) {
  const Site& site = frame().site;
  return cells_.intern({.kind = kind,
                        .parent = frame().context,
                        .other = cells_.constant(index),
                        .number = site.instruction != nullptr ? static_cast<int64_t>(site.index()) : -1});
}

void Explorer::write(State& state, const Targets& places, Targets value) {
  for (const CellId place : places) {
    const Targets before = state.read(cells_, place);
    const bool is_repeated = cells_.is_repeated(place);
    if (is_repeated) {
      for (CellId& element : value) element = copy_of_struct(state, element);
      for (const CellId element : value)
        cells_[element].holds_elements |= cells_[element].kind == CellKind::Storage;
      std::ranges::sort(value);
    }
    note_store(state, place, value);
    if (state.exposed.contains(place)) expose(state, value);
    if (places.size() > 1 || is_repeated) {
      add_targets(state.contents.try_emplace(place, before).first->second, value);
      continue;
    }
    state.contents[place] = value;
    for (auto& [id, holding] : state.resources) {
      const bool is_replaced = std::ranges::binary_search(before, holding.subject) &&
                               !std::ranges::binary_search(value, holding.subject);
      if (is_replaced && !state.is_held(holding.subject)) holding.overwritten_at = frame().site;
    }
  }
}

// Copies of a struct share its storage, except in a container: the original is usually filled anew.
CellId Explorer::copy_of_struct(State& state, CellId value) {
  std::vector<std::pair<CellId, Targets>> fields;
  for (const auto& [place, held] : state.contents) {
    if (cells_[place].kind == CellKind::Field && cells_[place].parent == value)
      fields.emplace_back(place, held);
  }
  if (fields.empty() || cells_[value].kind != CellKind::Storage) return value;
  const CellId copy = fresh(CellKind::Storage, value.index() + 1);
  for (auto& [original, held] : fields) {
    const CellId field = cells_.child(CellKind::Field, copy, cells_[original].name);
    cells_[field].record = cells_[original].record;
    state.contents[field] = std::move(held);
  }
  return copy;
}

void Explorer::expose(State& state, const Targets& values) {
  for (const CellId id : values) {
    if (cells_[id].kind != CellKind::Constant) state.exposed.insert(id);
  }
  const CellSet reached = state.reach(cells_, values, false);
  for (const CellId id : values) {
    for (CellId whole = id; whole && cells_[id].kind == CellKind::Field; whole = cells_.container_of(whole)) {
      if (cells_[whole].kind == CellKind::Storage) state.exposed.insert(whole);
    }
  }
  // A guard's lambda sees what is put into its variables later.
  for (const CellId id : reached) {
    if (cells_[id].kind == CellKind::Variable) state.exposed.insert(id);
  }
  std::erase_if(state.resources, [&](const auto& entry) {
    const bool is_reached = reached.contains(entry.second.subject);
    if (is_reached) state.settled.insert(entry.first);
    return is_reached;
  });
}

bool Explorer::holds_a_resource(const State& state, const Targets& values) const {
  if (state.resources.empty()) return false;
  const CellSet reached = state.reach(cells_, values, false);
  return std::ranges::any_of(state.resources,
                             [&](const auto& entry) { return reached.contains(entry.second.subject); });
}

}  // namespace torchleak::native
