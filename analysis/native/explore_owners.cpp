// Calls that move a resource to or from an owner: tensors, capsules, smart pointers and `realloc`.
#include <algorithm>

#include "analysis/native/explorer.h"

namespace torchleak::native {
namespace {

using ir::Op;

// How far after a call the test of its result is looked for, in instructions.
constexpr size_t kTestDistance = 12;

bool is_tested_soon(const Site& call) {
  const auto later = std::span(call.code->function->instructions).subspan(call.index());
  return std::ranges::any_of(
      later.first(std::min(later.size(), kTestDistance)),
      [](const ir::Instruction& test) { return test.op == Op::Branch || test.op == Op::Compare; });
}

// Someone else may have been given the pointer, as through `get()`, and own it from then on.
bool is_lent(const Code& code, Symbol owner, const Program& program) {
  const ir::Function& function = *code.function;
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& use) {
    const Api* api = program.callee_of(use).api;
    const bool is_called = use.op == Op::CallMethod && (api == nullptr || api->effect != Effect::Identity);
    const bool is_passed = use.op == Op::Call || use.op == Op::CallMethod || use.op == Op::Closure ||
                           use.op == Op::AddressOf || use.op == Op::Unknown;
    const auto passed = function.operands_of(use).subspan(is_called ? 1 : 0);
    return is_passed && std::ranges::any_of(passed, [&](const ir::Operand& operand) {
             return name_behind(function, operand) == owner;
           });
  });
}

// As in `(void)owner.release()`, which says that the object is meant to stay.
bool is_discarded_on_purpose(const Site& call) {
  const std::string_view text = call.code->unit->source.slice(call.instruction->range);
  return text.starts_with("(void)") || text.starts_with("static_cast<void>");
}

}  // namespace

// A tensor over the memory owns it only if it has a deleter, which is taken to run at once.
Explorer::Outcome Explorer::wrap(State state, const Terms& inputs, std::span<const ir::Operand> operands) {
  if (inputs.empty()) return returning(std::move(state), {});
  const Targets data = value_of(state, inputs[0]);
  for (size_t index = 2; index < inputs.size(); ++index) {
    const Targets deleter = value_of(state, inputs[index]);
    if (cells_[deleter[0]].kind != CellKind::Closure &&
        (index >= operands.size() || operands[index].passing != ir::Passing::Callable))
      continue;
    if (!closures_.contains(deleter[0])) note_use_of_members(state, data);
    Outcome outcome = call_value(std::move(state), deleter, {{data}});
    for (State& after : outcome.returned) after.contents[result_] = {fresh(CellKind::Unknown)};
    outcome.thrown.clear();
    return outcome;
  }
  note_wrapped(state, data, false);
  return returning(std::move(state), {});
}

// A capsule owns its pointer if it has a destructor that may release something.
void Explorer::encapsulate(State& state, const Terms& inputs, std::span<const ir::Operand> operands) {
  if (inputs.empty()) return;
  const auto may_release = [&](size_t index) {
    const CellId value = value_of(state, inputs[index])[0];
    const auto closure = closures_.find(value);
    if (closure == closures_.end()) {
      const std::string_view text =
          index < operands.size() ? frame().code->unit->source.slice(operands[index].range) : "";
      const bool is_name = index < operands.size() && operands[index].passing == ir::Passing::ReadOnly;
      return cells_[value].kind != CellKind::Constant && !is_name && !text.starts_with('"');
    }
    const Site& made = closure->second;
    const Code* code = made.instruction->name.empty() ? &program_.lambda(*made.code, made.instruction->index)
                                                      : program_.find(*made.code, *made.instruction, 1).code;
    return code == nullptr || !code->function->lost_names.empty() ||
           std::ranges::any_of(code->function->instructions, names_a_callee);
  };
  const Targets data = value_of(state, inputs[0]);
  for (size_t index = 1; index < inputs.size(); ++index) {
    if (!may_release(index)) continue;
    note_use_of_members(state, data);
    return expose(state, data);
  }
  note_wrapped(state, data, true);
}

void Explorer::note_wrapped(const State& state, const Targets& data, bool is_in_capsule) {
  for (const auto& [id, holding] : state.resources) {
    if (!std::ranges::binary_search(data, holding.subject)) continue;
    resources_[id].acquisition.wrapped_at = frame().site;
    resources_[id].acquisition.is_in_capsule = is_in_capsule;
  }
}

// On failure the old block stays. That path is followed only where the program looks for it.
Explorer::Outcome Explorer::reallocate(State state, const Api& api, const Terms& inputs) {
  if (inputs.empty()) return returning(std::move(state), {});
  const Targets old = value_of(state, inputs[0]);
  Outcome outcome;
  if (is_tested_soon(frame().site)) {
    State failed = state;
    const bool is_kept_elsewhere = cells_[old[0]].kind == CellKind::Pointee && !failed.is_live(old[0]);
    if (is_kept_elsewhere && inputs[0].is_place && inputs[0].cells == Targets{cells_[old[0]].parent}) {
      const CellId id = add_resource(api, 1);
      failed.resources[id] = {.subject = id, .is_assumed = true};
      failed.contents[inputs[0].cells[0]] = {id};
      failed.resources[id].was_not_moved = true;
    }
    for (auto& [id, holding] : failed.resources)
      holding.was_not_moved |= std::ranges::binary_search(old, holding.subject);
    outcome = returning(std::move(failed), {cells_.constant(0)});
  }
  // The new block takes the old one's place, so this is no release of a member.
  const size_t uses = survey_.member_releases.size();
  release(state, api, inputs);
  survey_.member_releases.resize(uses);
  const Targets block = acquire(state, api, inputs, {});
  state.facts[block[0]] = {.constants = {cells_.constant(0)}};
  outcome.returned.push_back(std::move(returning(std::move(state), block).returned[0]));
  return outcome;
}

Targets Explorer::disown(State& state, const Api& api, const Terms& inputs) {
  const Site& site = frame().site;
  const Symbol owner = inputs.empty() ? Symbol() : name_behind(*site.code->function, site.operands()[0]);
  const bool is_unused = first_user_of(*site.code->function, *site.instruction) == nullptr;
  // That is how an object is kept from being destroyed after CUDA has shut down.
  const bool is_teardown = site.code->function->kind == ir::FunctionKind::Destructor;
  if (is_lent(*site.code, owner, program_) || is_discarded_on_purpose(site) || (is_unused && is_teardown)) {
    return take_over(state, {.effect = Effect::MayRelease}, inputs);
  }
  return acquire(state, api, inputs, {});
}

}  // namespace torchleak::native
