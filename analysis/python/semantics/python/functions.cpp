#include "analysis/python/semantics/python/functions.h"

#include "analysis/python/machine/control_flow.h"
#include "analysis/python/semantics/entries.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/managers.h"
#include "analysis/python/semantics/python/skipped_calls.h"
#include "analysis/python/semantics/python/static_types.h"
#include "analysis/python/semantics/torch/custom_functions.h"

namespace torchleak {

using ir::ParameterKind;

bool Functions::can_afford(const Code& code, Need need) {
  Budget& budget = vm_.budget;
  const bool is_too_deep = vm_.stack.size() >= limits::kCallDepth;
  const bool is_entry = vm_.frame == nullptr || &code == entries_.function();
  const auto cost =
      static_cast<uint32_t>(std::min<size_t>(code.function->instructions.size(), limits::kMaxCallCost));
  const bool is_paid = is_entry || budget.charge(need, cost);
  // The entry's own calls never starve, nor those of a function to its inner ones. And to follow what sets a
  // thing up, but not the `finally` that undoes it, would invent a leak.
  const bool cleans_up = timeline_[vm_.scope].kind == ScopeKind::Cleanup;
  const bool is_owed =
      !is_entry && need >= Need::Useful &&
      (cleans_up || vm_.frame->code == entries_.function() || vm_.frame->code == code.parent);
  const bool is_direct = is_owed && vm_.frame->code == entries_.function() &&
                         vm_.frame->code->parent != nullptr &&
                         (entries_.does(Action::Notable) || need == Need::Essential);
  const bool is_below_ceiling = is_direct ? budget.total < limits::kTotalSteps : budget.is_below_ceiling();
  if (!is_too_deep && (is_paid || is_owed) && (is_entry || cleans_up || is_below_ceiling)) {
    budget.spent += cost;
    return true;
  }
  vm_.note_unfollowed_call();
  // The index stands in for what is left out of a set-up.
  if (need >= Need::Useful && !timeline_.enclosing(vm_.scope, ScopeKind::Setup))
    vm_.record_cut(is_too_deep ? Limit::CallDepth : Limit::Steps);
  return false;
}

// A recursion is followed twice. One wrapper's code may lie on the stack more often, around different
// functions.
bool Functions::recurs(ObjectId function) const {
  constexpr ptrdiff_t kMaxWrappers = 4;
  return std::ranges::count(vm_.stack, function, &Frame::owner) >= 2 ||
         std::ranges::count(vm_.stack, heap_[function].code, &Frame::code) >= kMaxWrappers;
}

Value Functions::call_function(ObjectId function, const Arguments& arguments) {
  const Code& code = *heap_[function].code;
  const ObjectId self = code.is_method() ? arguments.at(0).only() : ObjectId();
  const Callback* callback =
      self && heap_[self].type ? entries_.callback_for(heap_[self].type, code.function->name) : nullptr;
  if (callback == nullptr || !callback->is_wrapped) return follow_call(function, arguments);
  const ScopedValue in_mode(vm_.gradients, vm_.gradients && callback->gradients);
  return follow_call(function, arguments);
}

Value Functions::follow_call(ObjectId function, const Arguments& arguments) {
  const Code& code = *heap_[function].code;
  const bool is_manager = code.function->is_generator && managers_.wants_manager;
  const ScopedValue consumed(managers_.wants_manager, managers_.wants_manager && !is_manager);
  const Need need =
      std::max(skipped_calls_.need_of(function, arguments), is_manager ? Need::Optional : Need::None);
  const bool is_followed = need != Need::None && !recurs(function) && can_afford(code, need);
  if (!run_.registrations.empty() && skipped_calls_.summary_of(code).does(Action::RemovesHook))
    vm_.record(EventKind::HooksRemoved, function);
  if (!is_followed) return skipped_calls_.apply_summary(function, arguments);

  const ScopeId scope = vm_.open_scope({.kind = ScopeKind::Call, .callee = &code});
  const ScopedValue in_scope(vm_.scope, scope);
  std::unique_ptr<Frame> frame = new_frame(function);
  {
    const ScopedValue in_frame(vm_.frame, frame.get());
    const ScopedValue at_site(vm_.site, {.code = &code});
    bind_parameters(match_parameters(function, arguments));
    control_.flow_to(ir::BlockId(0), {std::move(frame->variables), vm_.gradients});
  }
  const size_t visit = run_.visits.size();
  run_.visits.push_back(
      {.code = &code,
       .scope = scope,
       .receiver = frame->first_argument,
       .gradients = vm_.gradients,
       .is_internal = vm_.frame != nullptr && frame->first_argument == vm_.frame->first_argument,
       .needs_own_run = skipped_calls_.summary_of(code).needs_own_run()});
  if (is_manager) return managers_.suspend(std::move(frame));
  const uint32_t cut_before = vm_.unfollowed_calls();
  // A wrapper has nothing more to do after the call.
  constexpr size_t kWrapperSize = 24;
  const bool has_more = vm_.frame != nullptr && vm_.frame->code->function->instructions.size() > kWrapperSize;
  const Accounts held = has_more ? vm_.budget.hold_back() : Accounts();
  control_.run_frame(*frame);
  vm_.budget.give_back(held);
  release_variables(*frame);
  run_.visits[visit].is_complete = vm_.unfollowed_calls() == cut_before;
  run_.visits[visit].last_return = frame->last_return;
  run_.visits[visit].result = frame->result;
  if (frame->yielded) return frame->yielded;
  // A body that only raises is abstract: some override runs instead.
  const Value result =
      frame->result.empty() ? calls_.call_unknown({}, arguments) : vm_.prefer_detached(frame->result);
  if (!code.function->return_type.empty()) static_types_.note_result(code, result);
  return result;
}

std::unique_ptr<Frame> Functions::new_frame(ObjectId function) {
  auto frame = std::make_unique<Frame>();
  frame->code = heap_[function].code;
  const ir::Function& body = *frame->code->function;
  frame->object = vm_.make(ObjectKind::Frame);
  heap_[frame->object].code = frame->code;
  timeline_[vm_.scope].subject = frame->object;
  frame->owner = function;
  frame->temporaries.resize(body.temporaries.size());
  frame->variables.resize(body.variables.size());
  frame->pending.resize(body.blocks.size());
  frame->scopes.resize(body.regions.size());
  frame->scopes[0] = vm_.scope;
  if (body.is_generator) frame->yielded = vm_.make(ObjectKind::List, {Trait::Generated});
  open_cells(*frame);
  run_.dependencies.files.push_back(frame->code->file);
  return frame;
}

// One value for each parameter; it is empty where no argument was given.
std::vector<Value> Functions::match_parameters(ObjectId function, const Arguments& arguments) {
  const std::vector<ir::Parameter>& parameters = heap_[function].code->function->parameters;
  const Traits extras = arguments.is_open ? Traits{Trait::Borrowed} : Traits{Trait::Exact};
  std::vector<Value> values;
  size_t next = 0;
  for (const ir::Parameter& parameter : parameters) {
    if (parameter.kind == ParameterKind::Positional) {
      const bool is_sure = next < arguments.sure_positions;
      if (!is_sure && !arguments.at(next).empty()) calls_.call_unknown(arguments.at(next), {});
      values.push_back(is_sure ? arguments.at(next, parameter.name) : arguments.named(parameter.name));
      ++next;
    } else if (parameter.kind == ParameterKind::KeywordOnly) {
      values.push_back(arguments.named(parameter.name));
    } else if (parameter.kind == ParameterKind::ExtraPositional) {
      const ObjectId rest = vm_.make(ObjectKind::Tuple, extras);
      if (arguments.sure_positions < arguments.positional_count()) heap_[rest].traits = {};
      for (; next < arguments.positional_count(); ++next) containers_.append(rest, arguments.at(next));
      values.emplace_back(rest);
    } else {
      const ObjectId rest = vm_.make(ObjectKind::Dict, extras);
      for (const auto& [value, keyword] : arguments.list) {
        if (keyword.empty() || std::ranges::count(parameters, keyword, &ir::Parameter::name) > 0) continue;
        vm_.link_all(rest, EdgeKind::Element, value, {.key = vm_.constant(ir::Literal::Text, keyword)});
      }
      values.emplace_back(rest);
    }
    if (!values.back().empty() || !parameter.has_default) continue;
    values.back() = vm_.read(function, EdgeKind::Capture, {parameter.name});
    // Frameworks leave options at their defaults; other callers may not.
    const bool is_callback = heap_[function].code == entries_.function() && run_.callback != nullptr;
    if (arguments.is_open && !is_callback)
      values.back().add(vm_.make(ObjectKind::Unknown, {Trait::Borrowed}));
  }
  return values;
}

void Functions::bind_parameters(std::vector<Value> values) {
  const Code& code = *vm_.frame->code;
  const bool is_entry = &code == entries_.function() && !timeline_.enclosing(vm_.scope, ScopeKind::Setup);
  const size_t attached = is_entry && run_.callback != nullptr ? run_.callback->attached_arguments : 0;
  for (size_t index = 0; index < values.size(); ++index) {
    const ir::Parameter& parameter = code.function->parameters[index];
    Value& value = values[index];
    vm_.site.instruction = &parameter.binding;
    if (value.empty()) value = vm_.make(ObjectKind::Unknown, {Trait::Borrowed});
    static_types_.annotate(parameter.type, value);
    if (index > 0 && index <= attached && vm_.gradients && value.only()) {
      if (heap_[value.only()].may_be_tensor()) heap_[value.only()].traits.add(Trait::Attached);
      if (parameter.kind == ParameterKind::ExtraPositional && !heap_[value.only()].last_out)
        containers_.append(value.only(), vm_.make(ObjectKind::Unknown, {Trait::Borrowed, Trait::Attached}));
    }
    if (parameter.binding.op == ir::Op::StoreCell) {
      vm_.link_all(vm_.frame->cells[parameter.binding.index], EdgeKind::Variable, value, {parameter.name});
    } else if (parameter.binding.result) {
      vm_.frame->variables[parameter.binding.result.index] = value;
    }
  }
  if (!values.empty()) vm_.frame->first_argument = values.front().first();
  if (code.function->name == names_.forward && heap_.any_is(vm_.frame->first_argument, ObjectKind::Context))
    custom_functions_.note_forward_parameters(values);
}

void Functions::release_variables(const Frame& frame) {
  const ScopedValue in_scope(vm_.scope, frame.scopes[0]);
  timeline_[vm_.scope].end = ++vm_.time;
  for (const EdgeId id : heap_.out_of(frame.object)) {
    if (heap_[id].kind == EdgeKind::Variable && !heap_[id].last_drop) vm_.drop(id);
  }
}

ObjectId Functions::make_closure(const Code& code, Inputs defaults) {
  run_.dependencies.codes.push_back(&knowledge_.program.open(code));
  const ObjectId closure = vm_.make(ObjectKind::Function);
  heap_[closure].code = &code;
  size_t next_default = 0;
  for (const ir::Parameter& parameter : code.function->parameters) {
    if (!parameter.has_default || next_default == defaults.size()) continue;
    vm_.link_all(closure, EdgeKind::Capture, defaults[next_default++], {parameter.name});
  }
  capture_cells(closure, code);
  const bool captures =
      std::ranges::any_of(code.function->cells, [](const ir::Cell& cell) { return bool(cell.outer); });
  if (captures) vm_.record(EventKind::ClosureMade, closure);
  return closure;
}

void Functions::capture_cells(ObjectId closure, const Code& code) {
  if (vm_.frame == nullptr || vm_.frame->code != code.parent) return;
  for (const ir::Cell& cell : code.function->cells) {
    if (cell.outer) vm_.link(closure, EdgeKind::Capture, vm_.frame->cells[cell.outer.index()], {cell.name});
  }
}

void Functions::open_cells(Frame& frame) {
  for (const ir::Cell& cell : frame.code->function->cells) {
    ObjectId id = cell.outer ? heap_.target(frame.owner, EdgeKind::Capture, {cell.name})
                             : vm_.make(ObjectKind::Cell, {}, frame.object);
    if (!id) id = vm_.assume(frame.owner, EdgeKind::Capture, {cell.name}, ObjectKind::Cell);
    frame.cells.push_back(id);
  }
}

}  // namespace torchleak
