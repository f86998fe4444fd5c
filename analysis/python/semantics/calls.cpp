// Calling any kind of value.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

Arguments Interpreter::arguments_of(std::span<const ir::Operand> operands, Inputs inputs) {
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
      for (const EdgeId id : element_edges(source)) {
        const ObjectId key = heap_[id].slot.key;
        if (key && !text_of(key).empty()) arguments.list.push_back({heap_[id].to, text_of(key)});
      }
    } else if (heap_[source].is_container()) {
      const bool is_ordered = is_exact || (inputs[index].only() && heap_[source].has(Trait::Borrowed));
      const size_t sure = arguments.positional_count() + (is_ordered ? elements_of(source).size() : 0);
      if (!is_exact) arguments.sure_positions = std::min(arguments.sure_positions, sure);
      for (const Value& value : elements_of(source)) arguments.list.push_back({value});
    } else if (!std::exchange(lost_positions, true)) {
      arguments.list.push_back({element(inputs[index], 0)});
      arguments.sure_positions = std::min(arguments.sure_positions, arguments.positional_count());
    }
  }
  return arguments;
}

// When there are several, each may or may not be the one that happens.
Value Interpreter::for_each_alternative(const Value& value, const std::function<Value(ObjectId)>& action) {
  if (value.size() == 1) return action(value.first());
  Value result;
  const bool gradients_before = gradients_;
  bool gradients_after = gradients_;
  for (const ObjectId id : value) {
    const ScopedValue in_scope(
        scope_, heap_[id].is_plain() ? scope_ : open_scope({.kind = ScopeKind::Arm, .is_guess = true}, true));
    gradients_ = gradients_before;
    result.add(action(id));
    gradients_after &= gradients_;
  }
  gradients_ = gradients_after;
  return prefer_detached(result);
}

Value Interpreter::call(const Value& callees, const Arguments& arguments) {
  if (nesting_ > limits::kNesting || total_steps_ > limits::kLastStep) {
    ++cut_calls_;
    return call_unknown({}, arguments);
  }
  const ScopedValue deeper(nesting_, nesting_ + 1);
  ++total_steps_;
  return for_each_alternative(callees, [&](ObjectId callee) { return call_object(callee, arguments); });
}

Value Interpreter::call_object(ObjectId callee, const Arguments& arguments) {
  const Object& object = heap_[callee];
  switch (object.kind) {
    case ObjectKind::Constant: return {};
    case ObjectKind::Function: return call_function(callee, arguments);
    case ObjectKind::Class: return instantiate(callee, arguments);
    case ObjectKind::Module: return call_module(callee, arguments);
    case ObjectKind::Wrapper: return call_wrapper(callee, arguments);
    case ObjectKind::Manager: return decorate(callee, arguments.at(0));
    case ObjectKind::Weak: return object.origin ? object.origin : unknown();
    case ObjectKind::Method: {
      const Arguments all = arguments.behind(read(callee, EdgeKind::Capture, {words::kSelf}));
      if (object.api == nullptr) return call(read(callee, EdgeKind::Capture, {words::kFunction}), all);
      return call_library({.api = *object.api, .arguments = all, .is_method = true, .name = object.name});
    }
    case ObjectKind::External:
      if (object.api == nullptr) return call_unknown({}, arguments);
      return call_library({.api = *object.api, .arguments = arguments, .name = object.name});
    case ObjectKind::Unknown: break;
    default: {
      const std::optional<Value> result = call_special(callee, words::kCall, arguments);
      return result ? *result : call_unknown({}, arguments);
    }
  }
  const bool is_layer = object.origin && heap_[object.origin].kind == ObjectKind::Module &&
                        any(arguments.at(0), &Object::is_tensor_like) &&
                        timeline_.enclosing(scope_, ScopeKind::Forward);
  // A callback that is given a module is not that module's model.
  const bool runs_hooks = has_hooks(callee) && !timeline_.enclosing(scope_, ScopeKind::Hook) &&
                          std::ranges::none_of(arguments.list, [&](const Argument& given) {
                            return any_is(given.value, ObjectKind::Module);
                          });
  if (is_layer || runs_hooks) learn_kind(callee, Receiver::Module);
  if (object.kind == ObjectKind::Module) return call_module(callee, arguments);
  // It may yet prove to be a module, and then its result has a graph.
  const Value result = call_unknown({}, arguments);
  record(EventKind::ModuleCall, callee);
  if (gradients_) link(result.first(), EdgeKind::Derives, callee);
  return result;
}

Value Interpreter::call_wrapper(ObjectId wrapper, const Arguments& arguments) {
  const Value function = read(wrapper, EdgeKind::Capture, {words::kFunction});
  const Api& api = *heap_[wrapper].api;
  if (function.empty() && api.effect != Effect::Partial) {
    // A decorator that was given its options first.
    const ObjectId decorated = wrap(api, arguments.at(0));
    heap_[decorated].traits = heap_[wrapper].traits;
    return decorated;
  }
  switch (api.effect) {
    case Effect::NoGrad:
    case Effect::EnableGrad: {
      const ScopedValue mode(gradients_, api.effect == Effect::EnableGrad);
      return call(function, arguments);
    }
    case Effect::ContextManager: {
      const ScopedValue as_manager(wants_manager_, true);
      return call(function, arguments);
    }
    case Effect::Partial: {
      Arguments all{.is_open = arguments.is_open};
      for (size_t index = 0; index < limits::kElements; ++index) {
        const Value fixed = read(wrapper, EdgeKind::Capture, {.key = position(index)});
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
      for (const Argument& argument : arguments.list) {
        for (const ObjectId key : argument.value) {
          if (heap_[key].is_plain()) continue;
          record(EventKind::CachedCall, wrapper, key);
          run_.events.back().result = result.first();
        }
      }
      return result;
    }
    default: return call(function, arguments);
  }
}

Value Interpreter::call_unknown(const Value& involved, const Arguments& arguments) {
  const ObjectId result = unknown();
  const auto feed = [&](const Value& value) {
    link_all(result, EdgeKind::Feeds, value.where([&](ObjectId id) { return !heap_[id].is_plain(); }));
  };
  feed(involved);
  for (const Argument& argument : arguments.list) feed(argument.value);
  return result;
}

// The function inside any library wrappers; null if there is none.
const Code* Interpreter::code_behind(const Value& callable) const {
  ObjectId id = callable.first();
  while (id && heap_[id].kind == ObjectKind::Wrapper)
    id = heap_.target(id, EdgeKind::Capture, {words::kFunction});
  return id && heap_[id].kind == ObjectKind::Function ? heap_[id].code : nullptr;
}

// A decorator that cannot be followed is taken to leave the definition as it is.
Value Interpreter::decorate(const Value& decorators, const Value& definition) {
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
        gradients_ = decorator.gradients_before;
      }
      if (mode != nullptr) decorated.add(wrap(*mode, definition));
    } else if (decorator.does(Effect::StepCallback)) {
      step_callbacks_.push_back(definition);
    } else if (decorator.kind != ObjectKind::Class && decorator.kind != ObjectKind::Unknown &&
               !any_is(definition, ObjectKind::Class)) {
      decorated.add(call(id, Arguments::of({definition})).where(is_usable));
    }
  }
  if (decorated.size() > 1)
    decorated = decorated.where([&](ObjectId id) { return !definition.contains(id); });
  return decorated.empty() ? definition : decorated.first();
}

}  // namespace torchleak
