#include "analysis/python/semantics/python/builtins.h"

#include <ranges>

#include "analysis/python/machine/control_flow.h"
#include "analysis/python/semantics/python/attributes.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/iteration.h"
#include "analysis/python/semantics/python/skipped_calls.h"

namespace torchleak {
namespace {

bool is_single_digit(const Object& object) {
  return object.literal == ir::Literal::Integer && object.name.text().size() == 1;
}

}  // namespace

Value Builtins::plain_result(const LibraryCall& call) {
  containers_.drop_displays(call.arguments);
  // `x.item()` is the safe counterpart of `x` where paths join.
  const ObjectId source = call.subject().only();
  if (source && heap_[source].has(Trait::Counter) && call.api.traits.has(ApiTrait::Text))
    return vm_.text_from(std::array{Value(source)});
  // Only in a loader's worker are arrays followed, since they are what it reads.
  if (call.api.traits.has(ApiTrait::Large) && run_.callback != nullptr && run_.callback->takes_index)
    return vm_.make(ObjectKind::Tensor, {Trait::Array, Trait::OnCpu, Trait::NonDifferentiable});
  return source && heap_[source].may_be_tensor() ? vm_.make(ObjectKind::Plain, {Trait::Cut}, source)
                                                 : vm_.plain();
}

Value Builtins::call_subject(const LibraryCall& call) {
  Arguments passed = call.arguments.after(call.api.argument);
  if (!call.api.keyword.empty())
    std::erase_if(passed.list, [&](const Argument& given) { return given.keyword == call.api.keyword; });
  return calls_.call(call.subject(), passed);
}

Value Builtins::hand_over(const LibraryCall& call) {
  const auto is_plain = [&](const Argument& given) {
    return std::ranges::all_of(given.value, [&](ObjectId id) { return heap_[id].is_plain(); });
  };
  if (std::ranges::all_of(call.arguments.list, is_plain)) return vm_.plain();
  const Value result = calls_.call_unknown({}, call.arguments);
  // Like a field or an argument, it is more likely a setting than a term of a loss.
  if (!call.is_method) heap_[result.first()].traits.add(Trait::Assumed);
  return result;
}

Value Builtins::fold(const LibraryCall& call) {
  const Value items = call.arguments.at(1);
  const Value start = call.arguments.at(2);
  Value total = iteration_.element(items, 0);
  if (!start.empty()) total = calls_.call(call.subject(), Arguments::of({start, total}));
  return calls_.call(call.subject(), Arguments::of({total, iteration_.element(items, 1)}));
}

Value Builtins::current_exception() {
  for (const Event& event : std::views::reverse(run_.events)) {
    if (event.kind != EventKind::Caught || !timeline_.is_inside(vm_.scope, event.moment.scope)) continue;
    return containers_.tuple_of({vm_.plain(), event.subject, event.subject});
  }
  return vm_.unknown();
}

Value Builtins::collect() {
  vm_.record(EventKind::Collected, vm_.plain());
  return vm_.plain();
}

Value Builtins::make_holder(const LibraryCall& call) {
  const ObjectId holder = calls_.call_foreign(call.name, {}, call.arguments).first();
  heap_[holder].traits.add(Trait::KeepsArguments);
  heap_[holder].api = &call.api;
  return holder;
}

Value Builtins::type_of(const LibraryCall& call) {
  const Value subject = call.subject();
  const ObjectId instance = subject.only();
  return instance && heap_[instance].is_instance() && heap_[instance].type ? heap_[instance].type
                                                                           : vm_.unknown();
}

// Two names that are computed may be the same, as when a field is swapped out and back.
void Builtins::forget_computed_fields(const Value& objects) {
  const ScopedValue in_scope(vm_.scope, vm_.open_scope({.kind = ScopeKind::Arm}, true));
  for (const ObjectId object : objects) {
    for (const EdgeId id : heap_.out_of(object)) {
      const Edge& field = heap_[id];
      if (field.kind == EdgeKind::Field && !field.last_drop && !field.is_assumed &&
          field.slot.name.text().starts_with(words::kComputedField))
        vm_.drop(id);
    }
  }
}

Value Builtins::attribute_call(const LibraryCall& call) {
  const Value objects = call.arguments.at(0);
  const Value key = call.arguments.at(1);
  const Value value = call.arguments.at(2);
  // A computed name still stands for the same field each time.
  Symbol name = vm_.text_of(key);
  const bool is_known = !name.empty();
  if (!is_known)
    name = Symbol(std::string(words::kComputedField) + std::to_string(key.first().index()) + ">");
  switch (call.api.effect) {
    case Effect::GetAttribute: {
      if (!is_known && !heap_.any(objects, [](const Object& object) { return object.is_instance(); }))
        return vm_.unknown();
      Value field = attributes_.load_field(objects, name);
      if (heap_.any_has(field, Trait::Assumed)) field.add(value);
      return field;
    }
    case Effect::HasAttribute: {
      const ObjectId object = objects.only();
      if (!object) return vm_.plain();
      const Value stored = vm_.read(object, EdgeKind::Field, {name});
      const bool is_stored = !stored.empty() && !heap_.any_has(stored, Trait::Assumed);
      const bool is_tensor_method = heap_[object].kind == ObjectKind::Tensor &&
                                    knowledge_.models.method(name, Receiver::Tensor) != nullptr;
      return is_stored || is_tensor_method ? vm_.boolean(true) : vm_.plain();
    }
    case Effect::SetAttribute:
      if (!is_known) forget_computed_fields(objects);
      if (!is_known && !objects.empty()) vm_.record(EventKind::MemberReplaced, objects.first());
      attributes_.store_field(objects, name, value.empty() ? vm_.unknown() : value);
      return vm_.none();
    default:
      if (!is_known) vm_.record(EventKind::MemberDeleted, objects.first());
      attributes_.store_field(objects, name, {});
      return vm_.none();
  }
}

ObjectId Builtins::wrap(const Api& api, const Value& function) {
  const ObjectId wrapper = vm_.make(ObjectKind::Wrapper);
  heap_[wrapper].api = &api;
  vm_.link_all(wrapper, EdgeKind::Capture, function, {words::kFunction});
  return wrapper;
}

Value Builtins::wrapper_call(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  const Value subject = call.subject();
  if (effect == Effect::Property && call.is_method) {
    // `@name.setter`
    if (call.api.traits.has(ApiTrait::Setter) && subject.only())
      vm_.link_all(subject.only(), EdgeKind::Capture, call.arguments.at(1), {words::kSetterSlot});
    return subject;
  }
  if (effect == Effect::Retry) return wrap(call.api, subject);
  if (effect == Effect::BoundedCache) {
    const bool has_options = !heap_.any(subject, &Object::is_callable);
    const ObjectId cache = wrap(call.api, has_options ? Value() : subject);
    if (call.arguments.at(0, names_.cache_size).only() != vm_.none()) heap_[cache].traits.add(Trait::Bounded);
    const ObjectId size = call.arguments.at(0, names_.cache_size).only();
    if (size && is_single_digit(heap_[size])) heap_[cache].traits.add(Trait::Small);
    return cache;
  }
  const ObjectId wrapper = wrap(call.api, subject.empty() ? vm_.unknown() : subject);
  if (effect != Effect::Partial) return wrapper;
  size_t index = 0;
  for (const auto& [value, keyword] : call.arguments.after(0).list) {
    vm_.link_all(wrapper, EdgeKind::Capture, value,
                 keyword.empty() ? Slot{.key = vm_.position(index++)} : Slot{keyword});
  }
  return wrapper;
}

// A thread may empty or backpropagate all that it is given. Only its code shows what it does with globals.
void Builtins::start_thread(const Value& target, const Value& given) {
  calls_.call_unknown(given, {});
  const Code* code = calls_.code_behind(target);
  if (code == nullptr || !skipped_calls_.summary_of(*code).does(Action::Backward)) return;
  const ScopedValue in_scope(vm_.scope, vm_.open_scope({.kind = ScopeKind::Arm}, true));
  const ScopedValue own_mode(vm_.gradients, true);
  calls_.call(target, Arguments::unseen());
}

Value Builtins::callback_call(const LibraryCall& call) {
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
        if (heap_[id].from == kept.other) vm_.drop(id);
      }
    }
    return vm_.none();
  }
  const ObjectId table = vm_.registry(call.name, call.api);
  Value kept = callbacks;
  for (const Argument& extra : call.arguments.after(call.api.argument).list) {
    kept.add(extra.value.where([&](ObjectId id) { return !heap_[id].is_plain(); }));
  }
  for (const ObjectId id : kept) {
    vm_.link(table, EdgeKind::Element, id, {}, effect != Effect::ReplaceCallback);
    vm_.record(EventKind::CallbackKept, id, table);
    if (effect == Effect::Finalize) vm_.record(EventKind::FinalizerSet, id, call.arguments.at(0).first());
  }
  if (effect == Effect::Thread) start_thread(callbacks, kept);
  return effect == Effect::KeepCallback ? call.subject() : vm_.unknown();
}

}  // namespace torchleak
