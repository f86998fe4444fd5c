// Sends each modelled call to its family, and implements Python's own object protocol.
#include <ranges>

#include "analysis/python/semantics/interpreter.h"

namespace torchleak {
namespace {

bool is_single_digit(const Object& object) {
  return object.literal == ir::Literal::Integer && object.name.text().size() == 1;
}

}  // namespace

Value Interpreter::call_library(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  if (is_between(effect, Effect::Backward, Effect::Gather) &&
      !is_between(effect, Effect::NoGrad, Effect::SetGrad))
    step_cost_ = 1;
  if (call.api.proves_receiver) {
    for (const ObjectId id : call.arguments.at(0, call.api.keyword)) learn_kind(id, call.api.receiver);
  }
  if (effect == Effect::Plain) {
    // `x.item()` is the safe counterpart of `x` where paths join.
    const ObjectId source = call.subject().only();
    return source && heap_[source].may_be_tensor() ? make(ObjectKind::Plain, {Trait::Cut}, source) : plain();
  }
  if (effect == Effect::Identity) return call.subject();
  if (effect == Effect::Call) {
    Arguments passed = call.arguments.after(call.api.argument);
    if (!call.api.keyword.empty())
      std::erase_if(passed.list, [&](const Argument& given) { return given.keyword == call.api.keyword; });
    return this->call(call.subject(), passed);
  }
  if (effect <= Effect::Gradient) return tensor_call(call);
  if (effect <= Effect::PackHooks) return autograd_call(call);
  if (effect <= Effect::RemoveHook) return hook_call(call);
  if (effect <= Effect::OutOfMemory) return module_call(call);
  if (effect <= Effect::Length) return container_call(call);
  if (effect <= Effect::DeleteAttribute) return attribute_call(call);
  if (effect >= Effect::KeepCallback) return callback_call(call);
  const bool wraps = is_between(effect, Effect::StaticMethod, Effect::Partial) || effect >= Effect::Cache;
  return wraps ? wrapper_call(call) : object_call(call);
}

Value Interpreter::object_call(const LibraryCall& call) {
  const Value subject = call.subject();
  switch (call.api.effect) {
    case Effect::IsInstance: return test_type(subject, call.arguments.at(1), false);
    case Effect::IsTensor: return test_type(subject, {}, true);
    case Effect::TensorClass: return create_tensor(call);
    case Effect::CurrentException:
      for (const Event& event : std::views::reverse(run_.events)) {
        if (event.kind != EventKind::Caught || !timeline_.is_inside(scope_, event.moment.scope)) continue;
        return tuple_of({plain(), event.subject, event.subject});
      }
      return unknown();
    case Effect::Collect: record(EventKind::Collected, plain()); return plain();
    case Effect::Super: return make_super(call.arguments);
    case Effect::BindMethod: return bound_method(subject, call.arguments.at(1));
    case Effect::DeepCopy: return for_each_alternative(subject, [&](ObjectId id) { return deep_copy(id); });
    case Effect::Weak: return make(ObjectKind::Weak, {}, subject.first());
    case Effect::Identifier: return plain_from({&subject, 1});
    default: {
      const ObjectId instance = subject.only();
      return instance && heap_[instance].is_instance() && heap_[instance].type ? heap_[instance].type
                                                                               : unknown();
    }
  }
}

Value Interpreter::attribute_call(const LibraryCall& call) {
  const Value objects = call.arguments.at(0);
  const Value key = call.arguments.at(1);
  const Value value = call.arguments.at(2);
  // A computed name still stands for the same field each time.
  Symbol name = text_of(key);
  const bool is_known = !name.empty();
  if (!is_known) name = Symbol("<field " + std::to_string(key.first().index()) + ">");
  switch (call.api.effect) {
    case Effect::GetAttribute: {
      if (!is_known && !any(objects, [](const Object& object) { return object.is_instance(); }))
        return unknown();
      Value field = load_field(objects, name);
      if (any_has(field, Trait::Assumed)) field.add(value);
      return field;
    }
    case Effect::HasAttribute: {
      const ObjectId object = objects.only();
      if (!object) return plain();
      const Value stored = read(object, EdgeKind::Field, {name});
      const bool is_stored = !stored.empty() && !any_has(stored, Trait::Assumed);
      const bool is_tensor_method = heap_[object].kind == ObjectKind::Tensor &&
                                    knowledge_.models.method(name, Receiver::Tensor) != nullptr;
      return is_stored || is_tensor_method ? boolean(true) : plain();
    }
    case Effect::SetAttribute: store_field(objects, name, value.empty() ? unknown() : value); return none();
    default:
      if (!is_known) record(EventKind::MemberDeleted, objects.first());
      store_field(objects, name, {});
      return none();
  }
}

ObjectId Interpreter::wrap(const Api& api, const Value& function) {
  const ObjectId wrapper = make(ObjectKind::Wrapper);
  heap_[wrapper].api = &api;
  link_all(wrapper, EdgeKind::Capture, function, {words::kFunction});
  return wrapper;
}

Value Interpreter::wrapper_call(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  const Value subject = call.subject();
  if (effect == Effect::Property && call.is_method) {
    // `@name.setter`
    if (call.name == words::kSetter && subject.only())
      link_all(subject.only(), EdgeKind::Capture, call.arguments.at(1), {words::kSetterSlot});
    return subject;
  }
  if (effect == Effect::BoundedCache) {
    const bool has_options = !any(subject, &Object::is_callable);
    const ObjectId cache = wrap(call.api, has_options ? Value() : subject);
    if (call.arguments.at(0, words::kMaxSize).only() != none()) heap_[cache].traits.add(Trait::Bounded);
    const ObjectId size = call.arguments.at(0, words::kMaxSize).only();
    if (size && is_single_digit(heap_[size])) heap_[cache].traits.add(Trait::Small);
    return cache;
  }
  const ObjectId wrapper = wrap(call.api, subject.empty() ? unknown() : subject);
  if (effect != Effect::Partial) return wrapper;
  size_t index = 0;
  for (const auto& [value, keyword] : call.arguments.after(0).list) {
    link_all(wrapper, EdgeKind::Capture, value,
             keyword.empty() ? Slot{.key = position(index++)} : Slot{keyword});
  }
  return wrapper;
}

Value Interpreter::callback_call(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  const Value callbacks = call.subject().where([&](ObjectId id) { return !heap_[id].is_plain(); });
  if (effect == Effect::ForgetCallback) {
    // Bound methods of one object are equal, although each access makes a new one.
    const auto owner = [&](ObjectId id) {
      return heap_[id].kind == ObjectKind::Method ? heap_.target(id, EdgeKind::Capture, {words::kSelf}) : id;
    };
    for (const Event& kept : run_.events) {
      const auto is_same = [&](ObjectId id) { return owner(id) == owner(kept.subject); };
      if (kept.kind != EventKind::CallbackKept || std::ranges::none_of(callbacks, is_same)) continue;
      for (const EdgeId id : heap_.into(kept.subject)) {
        if (heap_[id].from == kept.other) drop(id);
      }
    }
    return none();
  }
  const ObjectId table = registry(call.name, call.api);
  Value kept = callbacks;
  for (const Argument& extra : call.arguments.after(call.api.argument).list) {
    kept.add(extra.value.where([&](ObjectId id) { return !heap_[id].is_plain(); }));
  }
  for (const ObjectId id : kept) {
    link(table, EdgeKind::Element, id, {}, effect != Effect::ReplaceCallback);
    record(EventKind::CallbackKept, id, table);
    if (effect == Effect::Finalize) record(EventKind::FinalizerSet, id, call.arguments.at(0).first());
  }
  return effect == Effect::KeepCallback ? call.subject() : unknown();
}

Symbol Interpreter::text_of(const Value& value) const {
  const ObjectId only = value.only();
  return only && heap_[only].literal == ir::Literal::Text ? heap_[only].name : Symbol();
}

}  // namespace torchleak
