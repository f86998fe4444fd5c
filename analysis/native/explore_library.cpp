// Calls that have a model.
#include <algorithm>

#include "analysis/native/explorer.h"

namespace torchleak::native {

using ir::Op;

Explorer::Outcome Explorer::call_library(State state, const Api& api, const Terms& inputs,
                                         std::span<const ir::Operand> operands) {
  const auto argument = [&](size_t index) {
    return index < inputs.size() ? value_of(state, inputs[index]) : Targets();
  };
  const auto elements = [&](size_t index) {
    return index < inputs.size() ? elements_of(state, inputs[index]) : Term();
  };
  Targets result;
  switch (api.effect) {
    case Effect::Abort: return {};
    case Effect::Wrap: return wrap(std::move(state), inputs, operands);
    case Effect::Acquire:
    case Effect::Retain: result = acquire(state, api, inputs, operands); break;
    case Effect::Reallocate: return reallocate(std::move(state), api, inputs);
    case Effect::Disown: result = disown(state, api, inputs); break;
    case Effect::Capsule: {
      const bool has_object = frame().site.instruction->op == Op::Construct;
      encapsulate(state, {inputs.begin() + (has_object ? 1 : 0), inputs.end()},
                  operands.subspan(has_object ? 1 : 0));
      break;
    }
    case Effect::Release: release(state, api, inputs); break;
    case Effect::Bind:
    case Effect::MayRelease:
    case Effect::Keep: result = take_over(state, api, inputs); break;
    case Effect::CopyBytes:
      // Pointers among the bytes are now somewhere else too.
      for (const Term& input : inputs) {
        for (const CellId source : value_of(state, input)) {
          if (state.contents.contains(source)) expose(state, state.read(cells_, source));
        }
      }
      [[fallthrough]];
    case Effect::Borrow: result = call_harmless(state, inputs, operands); break;
    case Effect::Wait: state.unordered_frees.clear(); break;
    case Effect::ResetDevice:
      std::erase_if(state.resources, [&](const auto& entry) {
        const ResourceKind kind = resources_[entry.first].acquisition.api->kind;
        const bool is_of_cuda = kind == ResourceKind::CudaMemory || kind == ResourceKind::CudaHandle;
        if (is_of_cuda) state.settled.insert(entry.first);
        return is_of_cuda;
      });
      break;
    case Effect::LastStatus:
      for (const auto& [id, holding] : state.resources) {
        const bool is_checked =
            state.facts.contains(id) || state.facts.contains(cells_.child(CellKind::Status, id));
        if (!is_checked) result = {cells_.child(CellKind::Doubt, id)};
      }
      break;
    case Effect::Exchange:
      result = argument(0);
      if (inputs.size() == 2 && inputs[0].is_place) {
        state.contents[result_] = result;
        write(state, inputs[0].cells, argument(1));
      }
      break;
    case Effect::Identity:
      result = argument(0);
      if (frame().site.instruction->op == Op::CallMethod) break;
      // A pair is both its halves.
      if (frame().site.instruction->op == Op::Construct) result.clear();
      for (size_t index = 1; index < inputs.size(); ++index) add_targets(result, argument(index));
      if (frame().site.instruction->op == Op::Construct && !result.empty())
        write(state, inputs[0].cells, result);
      break;
    case Effect::Element: result = elements(0).cells; break;
    case Effect::Append:
    case Effect::Insert:
      for (size_t index = 1; index < inputs.size(); ++index) {
        // The arguments may be a range, a pair, or those of an element's constructor.
        if (inputs.size() > 2 ||
            starts_with_any(last_part(frame().site.instruction->name), models_.names().emplacers))
          expose(state, argument(index));
        write(state, elements(0).cells, argument(index));
      }
      if (api.effect == Effect::Append) result = elements(0).cells;
      break;
    case Effect::Measure:
      if (holds_a_resource(state, argument(0)) &&
          last_part(frame().site.instruction->name) == models_.names().native_empty)
        result = {cells_.constant(0)};
      break;
    case Effect::TensorHook: register_hook(state, inputs); break;
    case Effect::MarkDirty: add_targets(dirty_, value_of(state, elements(1))); break;
    case Effect::MarkNonDifferentiable:
      for (const CellId tensor : value_of(state, elements(1))) cells_[tensor].has_no_graph = true;
      break;
  }
  if (api.effect != Effect::Measure) cells_[fresh(CellKind::Unknown)].is_library_result = true;
  return returning(std::move(state), std::move(result));
}

Targets Explorer::take_over(State& state, const Api& api, const Terms& inputs) {
  Terms taken;
  for (uint32_t index = 0; index < inputs.size(); ++index) {
    if (api.taken.empty() || std::ranges::count(api.taken, index) > 0) taken.push_back(inputs[index]);
  }
  for (const Term& input : api.effect == Effect::MayRelease ? taken : Terms()) {
    note_use_of_members(state, value_of(state, input));
    note_use_of_members(state, value_of(state, {value_of(state, input), true}));
  }
  return call_unknown(state, taken, {});
}

// The path has taken a pointer that the entry was given to be null.
bool Explorer::lacks_an_argument(const State& state) {
  return std::ranges::any_of(entry_->function->parameters, [&](const ir::Parameter& parameter) {
    const auto given = state.contents.find(variable(stack_.front()->cell, parameter.binding.result.index));
    const auto fact = given != state.contents.end() ? state.facts.find(given->second[0]) : state.facts.end();
    return fact != state.facts.end() && fact->second.is_equal && !parameter.type.empty() &&
           parameter.type[0].text().ends_with('*');
  });
}

// Several paths can come to the same acquisition.
CellId Explorer::add_resource(const Api& api, int64_t index) {
  const CellId id = fresh(CellKind::Storage, index);
  Resource& resource = resources_[id];
  resource.acquisition = {.api = &api};
  for (const Frame* open : stack_) {
    resource.acquisition.calls.push_back(open->site);
    resource.acquisition.is_in_loop |= open->loop_depth > 0;
    add_target(resource.frames, open->cell);
  }
  return id;
}

Targets Explorer::acquire(State& state, const Api& api, const Terms& inputs,
                          std::span<const ir::Operand> operands) {
  const size_t needed = std::max<size_t>(api.into ? *api.into + 1 : 0, api.effect == Effect::Retain ? 1 : 0);
  if (inputs.size() < needed) return {};
  if (api.is_capsule) encapsulate(state, inputs, operands);
  if (api.keeps_arguments) call_unknown(state, inputs, {});
  // What is made from another resource may take that over.
  for (size_t index = 0; index < inputs.size() && api.is_inferred; ++index) {
    if (index != api.into && api.library.empty() && frame().site.instruction->op == Op::Call)
      call_unknown(state, {inputs[index]}, {});
  }
  const CellId id = add_resource(api);
  resources_[id].acquisition.is_a_fallback = stack_.size() > 1 && lacks_an_argument(state);
  const CellId subject = api.effect == Effect::Retain ? value_of(state, inputs[0]).back() : id;
  if (api.stream && *api.stream < inputs.size())
    resources_[id].stream = cells_.canonical(value_of(state, inputs[*api.stream])[0]);
  if (!state.exposed.contains(subject) && cells_[subject].kind != CellKind::Constant)
    state.resources[id] = {.subject = subject};
  if (api.effect == Effect::Retain && !cells_.key_of_value(subject).empty()) {
    const Cell& held = cells_[subject];
    if (held.kind == CellKind::Pointee) state.contents.try_emplace(held.parent, Targets{subject});
  }
  if (!api.into) return {subject};
  const bool is_reference =
      *api.into < operands.size() && operands[*api.into].passing == ir::Passing::Reference;
  Targets places = is_reference ? place_of(state, inputs[*api.into], 0) : value_of(state, inputs[*api.into]);
  std::erase_if(places, [&](CellId place) { return cells_[place].kind == CellKind::Constant; });
  if (!api.field.empty()) places = fields_of(state, {places, true}, api.field).cells;
  write(state, places, {id});
  if (places.empty()) expose(state, {id});
  return {cells_.child(api.is_inferred ? CellKind::Doubt : CellKind::Status, id)};
}

// The call is to the library that an inferred resource came from, and its name does not say that it keeps
// one.
bool Explorer::only_uses(const State& state, const ir::Instruction& call, const Terms& inputs) {
  const std::string_view name = last_part(call.name).text();
  for (const auto& [id, holding] : state.resources) {
    const Symbol library = resources_[id].acquisition.api->library;
    if (library.empty() || call.op != Op::Call || first_word(name) != library.text() ||
        says_any(name, models_.names().adopting_words) || says_any(name, models_.names().destroying_words))
      continue;
    const auto holds_it = [&](const Term& input) {
      return state.reach(cells_, value_of(state, input), false).contains(holding.subject);
    };
    if (std::ranges::any_of(inputs, holds_it)) return true;
  }
  return false;
}

void Explorer::release(State& state, const Api& api, const Terms& inputs) {
  if (api.argument >= inputs.size()) return;
  releases_reached_.insert(frame().site.instruction);
  Targets released = value_of(state, inputs[api.argument]);
  if (api.is_by_address) released = value_of(state, {released, true});
  note_use_of_members(state, released, {.is_certain = true});
  const CellId stream = api.stream && *api.stream < inputs.size()
                            ? cells_.canonical(value_of(state, inputs[*api.stream])[0])
                            : CellId();
  for (const CellId value : released) {
    survey_.frees_tensor_data |= cells_[value].is_tensor_data;
    const auto live = std::ranges::find_if(state.resources,
                                           [&](const auto& entry) { return entry.second.subject == value; });
    if (live == state.resources.end()) continue;
    const CellId id = live->first;
    if (stream && resources_[id].stream && stream != resources_[id].stream)
      state.unordered_frees.push_back({id, frame().site});
    state.resources.erase(live);
    state.settled.insert(id);
    resources_[id].released_at = stack_.front()->site;
    resources_[id].was_released_in_loop |=
        std::ranges::any_of(stack_, [](const Frame* open) { return open->loop_depth > 0; });
    // It no longer counts as live, so its member is noted as any other's is.
    note_use_of_members(state, {value}, {.is_certain = true});
    // A Python object releases what it holds.
    if (api.kind == ResourceKind::PythonReference && !state.is_live(value))
      expose(state, {cells_.child(CellKind::Pointee, value)});
  }
}

void Explorer::register_hook(const State& state, const Terms& inputs) {
  const ir::Instruction& instruction = *frame().site.instruction;
  // Whoever keeps the hook's position can remove it.
  if (inputs.size() != 2 || frame().last_uses[instruction.result.index] != nullptr) return;
  const CellId tensor = value_of(state, inputs[0])[0];
  const auto closure = closures_.find(value_of(state, inputs[1])[0]);
  if (closure == closures_.end() || !closure->second.instruction->name.empty()) return;
  const Site& made = closure->second;
  const std::vector<ir::Parameter>& parameters =
      program_.lambda(*made.code, made.instruction->index).function->parameters;
  const auto captures = made.operands();
  for (size_t index = 0; index < captures.size(); ++index) {
    const Targets held = state.read(cells_, cells_.intern({.kind = CellKind::Field,
                                                           .parent = closure->first,
                                                           .number = static_cast<int64_t>(index)}));
    if (captures[index].passing == ir::Passing::Reference || !cells_.graph_reaches(held[0], tensor)) continue;
    survey_.cycles.push_back({.through = GraphCycle::Through::Hook,
                              .site = frame().site,
                              .related = made,
                              .name = parameters[parameters.size() - captures.size() + index].name});
  }
}

// Tensors have the same operations in C++ as in Python.
std::optional<Targets> Explorer::tensor_operation(const State& state, const ir::Instruction& instruction,
                                                  const Terms& inputs) {
  using enum torchleak::Effect;
  if (!program_.abilities_of(*entry_).has(Ability::UsesAutograd) || inputs.empty() ||
      instruction.as<ir::Dispatch>() != ir::Dispatch::Unresolved)
    return std::nullopt;
  const torchleak::Api* api =
      instruction.op == Op::CallMethod
          ? models_.method(instruction.name, Receiver::Tensor)
          : models_.function(qualify(models_.names().torch_namespace, instruction.name));
  Targets subject = value_of(state, inputs[0]);
  if (api == nullptr || !is_between(api->effect, Compute, InPlace) || holds_a_resource(state, subject))
    return std::nullopt;
  if (api->effect == InPlace) return subject;
  const CellId result = fresh(CellKind::Unknown);
  Cell& tensor = cells_[result];
  tensor.is_view = api->effect == View || api->effect == Part;
  tensor.is_floating = api->effect <= Copy && api->effect != WithIndices;
  tensor.has_no_graph = api->effect == Discrete;
  for (const Term& input : tensor.is_view ? Terms{inputs[0]} : tensor.is_floating ? inputs : Terms())
    add_targets(tensor.inputs, value_of(state, input));
  return Targets{result};
}

}  // namespace torchleak::native
