#include "analysis/python/semantics/python/calls.h"

#include "analysis/python/semantics/effects.h"
#include "analysis/python/semantics/entries.h"
#include "analysis/python/semantics/python/builtins.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/functions.h"
#include "analysis/python/semantics/python/iteration.h"
#include "analysis/python/semantics/python/keepers.h"
#include "analysis/python/semantics/python/managers.h"
#include "analysis/python/semantics/python/records.h"
#include "analysis/python/semantics/python/static_types.h"
#include "analysis/python/semantics/torch/hooks.h"
#include "analysis/python/semantics/torch/modules.h"

namespace torchleak {

namespace {

bool is_awaited(const Site& site) {
  const ir::Instruction* call = site.instruction;
  return call != nullptr && call->op == ir::Op::Call && call->as<ir::Wait>() == ir::Wait::Awaited;
}

bool is_only_a_message(const Heap& heap, const Arguments& arguments) {
  const ObjectId only = arguments.list.size() == 1 ? arguments.at(0).only() : ObjectId();
  const ir::Instruction* template_at =
      only && heap[only].is_plain() ? heap[only].born.site.instruction : nullptr;
  return only && (heap[only].literal == ir::Literal::Text ||
                  (template_at != nullptr && template_at->op == ir::Op::Build));
}

}  // namespace

Arguments Calls::arguments_of(std::span<const ir::Operand> operands, Inputs inputs) {
  Arguments arguments;
  arguments.list.reserve(operands.size());
  bool lost_positions = false;
  for (size_t index = 0; index < operands.size(); ++index) {
    const ir::Operand& operand = operands[index];
    if (operand.spread == ir::Spread::None) {
      arguments.list.push_back({inputs[index], operand.keyword});
      continue;
    }
    const ObjectId source = inputs[index].first();
    const bool is_exact = inputs[index].only() && heap_[source].has(Trait::Exact);
    arguments.is_open |= !is_exact;
    if (operand.spread == ir::Spread::Keywords) {
      for (const EdgeId id : containers_.element_edges(source)) {
        const ObjectId key = heap_[id].slot.key;
        if (key && !vm_.text_of(key).empty()) arguments.list.push_back({heap_[id].to, vm_.text_of(key)});
      }
    } else if (heap_[source].is_container()) {
      const bool is_ordered = is_exact || (inputs[index].only() && heap_[source].has(Trait::Borrowed));
      const size_t sure =
          arguments.positional_count() + (is_ordered ? containers_.elements_of(source).size() : 0);
      if (!is_exact) arguments.sure_positions = std::min(arguments.sure_positions, sure);
      for (const Value& value : containers_.elements_of(source)) arguments.list.push_back({value});
    } else if (!std::exchange(lost_positions, true)) {
      arguments.list.push_back({iteration_.element(inputs[index], 0)});
      arguments.sure_positions = std::min(arguments.sure_positions, arguments.positional_count());
    }
  }
  return arguments;
}

// When there are several, each may or may not be the one that happens.
Value Calls::try_each(const Value& value, const std::function<Value(ObjectId)>& action) {
  Value result;
  const bool gradients_before = vm_.gradients;
  bool gradients_after = vm_.gradients;
  for (const ObjectId id : value) {
    const ScopedValue in_scope(
        vm_.scope,
        heap_[id].is_plain() ? vm_.scope : vm_.open_scope({.kind = ScopeKind::Arm, .is_guess = true}, true));
    vm_.gradients = gradients_before;
    result.add(action(id));
    gradients_after &= vm_.gradients;
  }
  vm_.gradients = gradients_after;
  return vm_.prefer_detached(result);
}

Value Calls::call(const Value& callees, const Arguments& arguments) {
  if (vm_.budget.is_exhausted()) {
    vm_.note_unfollowed_call();
    vm_.record_cut(Limit::Steps);
    return call_unknown({}, arguments);
  }
  const ScopedValue deeper(vm_.budget.nesting, vm_.budget.nesting + 1);
  ++vm_.budget.total;
  return for_each_alternative(callees, [&](ObjectId callee) { return call_object(callee, arguments); });
}

Value Calls::call_object(ObjectId callee, const Arguments& arguments) {
  static_types_.settle(callee);
  const Object& object = heap_[callee];
  // It is a logger, even if another of its calls has made it look like a model.
  if (object.has(Trait::Borrowed) && !object.type && is_only_a_message(heap_, arguments))
    return call_unknown({}, arguments);
  if (keepers_.is_keeper(callee)) keepers_.note_method(callee, words::kCall, arguments);
  switch (object.kind) {
    case ObjectKind::Constant: return {};
    case ObjectKind::Function: return functions_.call_function(callee, arguments);
    case ObjectKind::Class: return classes_.instantiate(callee, arguments);
    case ObjectKind::Module:
      // No module's result can be awaited, so this is some other callable that shares its variable.
      return is_awaited(vm_.site) ? call_unknown({}, arguments) : modules_.call_module(callee, arguments);
    case ObjectKind::Wrapper: return call_wrapper(callee, arguments);
    case ObjectKind::Manager: return decorate(callee, arguments.at(0));
    case ObjectKind::Weak: return object.origin ? object.origin : vm_.unknown();
    case ObjectKind::Method: {
      const Arguments all = arguments.behind(vm_.read(callee, EdgeKind::Capture, {words::kSelf}));
      if (object.api == nullptr) return call(vm_.read(callee, EdgeKind::Capture, {words::kFunction}), all);
      return effects_.apply({.api = *object.api, .arguments = all, .is_method = true, .name = object.name});
    }
    case ObjectKind::External: {
      const Value result =
          object.api == nullptr
              ? call_foreign(object.name, {}, arguments)
              : effects_.apply({.api = *object.api, .arguments = arguments, .name = object.name});
      keepers_.note_function(object.name, arguments, result);
      return result;
    }
    case ObjectKind::Unknown: break;
    default: {
      const std::optional<Value> result = classes_.call_special(callee, words::kCall, arguments);
      return result ? *result : call_unknown({}, arguments);
    }
  }
  const bool is_layer = object.origin && heap_[object.origin].kind == ObjectKind::Module &&
                        heap_.any(arguments.at(0), &Object::is_tensor_like) &&
                        timeline_.enclosing(vm_.scope, ScopeKind::Forward);
  // A callback that is given a module is not that module's model.
  const bool runs_hooks = hooks_.has_hooks(callee) && !timeline_.enclosing(vm_.scope, ScopeKind::Hook) &&
                          std::ranges::none_of(arguments.list, [&](const Argument& given) {
                            return heap_.any_is(given.value, ObjectKind::Module);
                          });
  if (is_layer || runs_hooks) vm_.learn_kind(callee, Receiver::Module);
  if (object.kind == ObjectKind::Module) return modules_.call_module(callee, arguments);
  // It may yet prove to be a module, and then its result has a graph.
  const Value result = call_unknown({}, arguments);
  vm_.record(EventKind::ModuleCall, callee);
  heap_[result.first()].traits.add(Trait::FromModel);
  if (vm_.gradients) vm_.link(result.first(), EdgeKind::Derives, callee);
  return result;
}

Value Calls::call_wrapper(ObjectId wrapper, const Arguments& arguments) {
  const Value function = vm_.read(wrapper, EdgeKind::Capture, {words::kFunction});
  const Api& api = *heap_[wrapper].api;
  if (api.effect == Effect::RecordClass) return records_.instantiate(wrapper, arguments);
  if (function.empty() && api.effect != Effect::Partial) {
    // A decorator that was given its options first.
    const ObjectId decorated = builtins_.wrap(api, arguments.at(0));
    heap_[decorated].traits = heap_[wrapper].traits;
    return decorated;
  }
  switch (api.effect) {
    case Effect::NoGrad:
    case Effect::EnableGrad: {
      const ScopedValue mode(vm_.gradients, api.effect == Effect::EnableGrad);
      return call(function, arguments);
    }
    case Effect::ContextManager: {
      const ScopedValue as_manager(managers_.wants_manager, true);
      return call(function, arguments);
    }
    case Effect::Retry: {
      const ScopedValue in_scope(
          vm_.scope,
          vm_.open_scope({.kind = ScopeKind::Retry, .location = heap_[wrapper].born.site.location()}));
      // It supplies the batch size.
      return call(function, arguments.behind(vm_.plain()));
    }
    case Effect::Partial: {
      Arguments all{.is_open = arguments.is_open};
      for (size_t index = 0; index < limits::kElements; ++index) {
        const Value fixed = vm_.read(wrapper, EdgeKind::Capture, {.key = vm_.position(index)});
        if (fixed.empty()) break;
        all.list.push_back({fixed});
      }
      all.list.insert(all.list.end(), arguments.list.begin(), arguments.list.end());
      for (const EdgeId id : heap_.out_of(wrapper)) {
        const Symbol keyword = heap_[id].slot.name;
        if (heap_[id].kind != EdgeKind::Capture || keyword.empty() || keyword == words::kFunction) continue;
        all.list.push_back({heap_[id].to, keyword});
      }
      return call(function, all);
    }
    case Effect::Cache:
    case Effect::BoundedCache: {
      const Value result = call(function, arguments);
      const Code* code = code_behind(function);
      size_t position = 0;
      for (const Argument& argument : arguments.list) {
        const bool is_no_tensor =
            code != nullptr && static_types_.excludes_tensors(*code, position, argument.keyword);
        position += argument.keyword.empty() ? 1 : 0;
        for (const ObjectId given : argument.value) {
          const ObjectId key = modules_.owner_if_forward(given);
          if (heap_[key].is_plain() ||
              (is_no_tensor && (heap_[key].may_be_tensor() || argument.value.size() > 1)))
            continue;
          vm_.record(EventKind::CachedCall, wrapper, key);
          run_.events.back().result = result.first();
        }
      }
      return result;
    }
    default: return call(function, arguments);
  }
}

Value Calls::call_unknown(const Value& involved, const Arguments& arguments) {
  const ObjectId result = vm_.unknown();
  const auto feed = [&](const Value& value) {
    vm_.link_all(result, EdgeKind::Feeds, value.where([&](ObjectId id) { return !heap_[id].is_plain(); }));
  };
  feed(involved);
  for (const Argument& argument : arguments.list) feed(argument.value);
  return result;
}

// A library that has no model is believed to backpropagate or empty what it is given only where something
// speaks for that. A logger's call is a statement of its own, and takes no model or optimizer along with a
// tensor.
Value Calls::call_foreign(Symbol name, const Value& receiver, const Arguments& arguments) {
  const auto gives = [&](auto test) {
    return std::ranges::any_of(arguments.list, [&](const Argument& it) { return heap_.any(it.value, test); });
  };
  const Api* namesake =
      knowledge_.models.method(Symbol(name.text().substr(name.text().rfind('.') + 1)), std::nullopt);
  const bool is_named_as_logger =
      namesake != nullptr && (namesake->effect == Effect::Plain || namesake->effect == Effect::Compute);
  // It could call the project's code, remove a hook, or take a step.
  const bool may_act =
      gives([](const Object& it) { return it.type || it.is_callable() || it.kind == ObjectKind::Handle; }) ||
      (gives(&Object::is_instance) && gives(&Object::is_tensor_like)) ||
      (entries_.does(Action::Optimizes) && !entries_.does(Action::Backward));
  const bool only_shows = vm_.site.instruction != nullptr &&
                          vm_.site.code->function->is_statement(*vm_.site.instruction) &&
                          (is_named_as_logger || (namesake == nullptr && !may_act));
  if (only_shows) containers_.drop_displays(arguments);
  const Value result = only_shows ? vm_.unknown() : call_unknown(receiver, arguments);
  heap_[result.first()].traits.add(Trait::Foreign);
  return result;
}

// The function inside any library wrappers; null if there is none.
const Code* Calls::code_behind(const Value& callable) const {
  ObjectId id = callable.first();
  while (id && heap_[id].kind == ObjectKind::Wrapper)
    id = heap_.target(id, EdgeKind::Capture, {words::kFunction});
  return id && heap_[id].kind == ObjectKind::Function ? heap_[id].code : nullptr;
}

// A decorator that cannot be followed is taken to leave the definition as it is.
Value Calls::decorate(const Value& decorators, const Value& definition) {
  const auto is_usable = [&](ObjectId id) {
    return heap_[id].is_callable() || heap_[id].kind == ObjectKind::Class;
  };
  Value decorated;
  for (const ObjectId id : decorators) {
    const Object& decorator = heap_[id];
    if (decorator.kind == ObjectKind::Manager) {
      const Api* mode = decorator.api;
      if (decorator.does(Effect::SetGrad)) {
        mode = heap_[decorator.origin].api;
        vm_.gradients = decorator.gradients_before;
      }
      if (mode != nullptr) decorated.add(builtins_.wrap(*mode, definition));
    } else if (decorator.does(Effect::StepCallback)) {
      entries_.add_step_callback(definition);
    } else if (decorator.kind != ObjectKind::Class && decorator.kind != ObjectKind::Unknown &&
               !heap_.any_is(definition, ObjectKind::Class)) {
      decorated.add(call(id, Arguments::of({definition})).where(is_usable));
    }
  }
  if (decorated.size() > 1)
    decorated = decorated.where([&](ObjectId id) { return !definition.contains(id); });
  return decorated.empty() ? definition : decorated.first();
}

}  // namespace torchleak
