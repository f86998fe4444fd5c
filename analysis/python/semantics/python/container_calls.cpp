#include "analysis/python/semantics/python/container_calls.h"

#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/iteration.h"
#include "analysis/python/semantics/python/keepers.h"

namespace torchleak {

Value ContainerCalls::construct_container(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  const Value source = call.subject();
  if (effect == Effect::Dict || effect == Effect::WeakContainer) {
    const ObjectId dict = vm_.make(ObjectKind::Dict);
    heap_[dict].api = &call.api;
    const auto is_factory = [](const Object& object) {
      return object.is_callable() || object.kind == ObjectKind::External || object.kind == ObjectKind::Class;
    };
    if (heap_.any(source, is_factory)) {
      vm_.link_all(dict, EdgeKind::Capture, source, {words::kFunction});
    } else {
      containers_.merge_entries(dict, source);
    }
    for (const auto& [value, keyword] : call.arguments.list) {
      if (!keyword.empty()) containers_.store_item(dict, vm_.constant(ir::Literal::Text, keyword), value);
    }
    return dict;
  }
  const ObjectKind kind = effect == Effect::Tuple ? ObjectKind::Tuple
                          : effect == Effect::Set ? ObjectKind::Set
                                                  : ObjectKind::List;
  const ObjectId container = vm_.make(kind);
  if (effect == Effect::Queue) {
    heap_[container].api = &call.api;
    const Value limit = call.subject();
    if (!limit.empty() && limit.only() != vm_.position(0)) heap_[container].traits.add(Trait::Bounded);
    return container;
  }
  containers_.extend(container, source);
  if (heap_.any_has(source, Trait::Structure)) heap_[container].traits.add(Trait::Structure);
  const Value limit = call.arguments.at(1, names_.max_length);
  if (effect == Effect::Deque && !limit.empty() && limit.only() != vm_.none())
    heap_[container].traits.add(Trait::Bounded);
  return container;
}

Value ContainerCalls::container_method(const LibraryCall& call, ObjectId container) {
  const Arguments& arguments = call.arguments;
  const Value last =
      arguments.positional_count() > 1 ? arguments.at(arguments.positional_count() - 1) : Value();
  const bool is_queue = heap_[container].does(Effect::Queue);
  switch (is_queue && call.api.effect == Effect::Get ? Effect::Pop : call.api.effect) {
    case Effect::Append:
      // `functional.add(a, b)` adds nothing to a container.
      if (arguments.positional_count() > 2 && !call.api.traits.has(ApiTrait::TakesIndex))
        return calls_.call_unknown({}, arguments.after(0));
      if (!heap_[container].does(Effect::WeakContainer)) containers_.append(container, last);
      return vm_.none();
    case Effect::Extend: containers_.extend(container, last); return vm_.none();
    case Effect::Clear: containers_.drop_elements(container, true); return vm_.none();
    case Effect::Pop: {
      const bool is_by_key = heap_[container].kind == ObjectKind::Dict && !last.empty();
      const Value removed =
          is_by_key ? containers_.load_item(container, arguments.at(1)) : iteration_.element(container, 0);
      if (is_by_key) vm_.write(container, EdgeKind::Element, {.key = arguments.at(1).first()}, {});
      if (!is_by_key || !heap_.any_is(arguments.at(1), ObjectKind::Constant))
        containers_.drop_elements(container, false);
      return removed;
    }
    case Effect::Get:
    case Effect::SetDefault: {
      const Value key = arguments.at(1);
      Value item = key.empty() ? Value() : vm_.read(container, EdgeKind::Element, {.key = key.first()});
      if (!item.empty()) return item;
      if (call.api.effect == Effect::SetDefault && !last.empty()) {
        containers_.store_item(container, key, last);
        return last;
      }
      item = arguments.at(2);
      if (!heap_[container].has(Trait::Exact)) item.add(containers_.load_item(container, key));
      return item.empty() ? vm_.none() : item;
    }
    case Effect::Update:
      if (heap_[container].kind == ObjectKind::Set) containers_.extend(container, last);
      if (heap_[container].kind != ObjectKind::Set) containers_.merge_entries(container, last);
      for (const auto& [value, keyword] : arguments.list) {
        if (!keyword.empty())
          containers_.store_item(container, vm_.constant(ir::Literal::Text, keyword), value);
      }
      return vm_.none();
    case Effect::ShallowCopy: {
      if (!heap_[container].is_container()) return calls_.call_unknown(container, {});
      const ObjectId copy = vm_.make(heap_[container].kind, heap_[container].traits);
      if (heap_[copy].kind == ObjectKind::Dict) containers_.merge_entries(copy, container);
      if (heap_[copy].kind != ObjectKind::Dict) containers_.extend(copy, container);
      return copy;
    }
    case Effect::Length:
      // Only a container that outlives the pass can be longer on each. A batch has one of a few lengths.
      if (!heap_[container].is_container() ||
          (!vm_.loops.empty() && timeline_.is_inside(heap_[container].born.scope, vm_.loops.back().scope)))
        return vm_.make(ObjectKind::Plain, {Trait::Length}, container);
      return vm_.make(ObjectKind::Plain, {Trait::Length, Trait::Counter}, container);
    default:
      // Each call gives a new element.
      if (heap_[container].kind != ObjectKind::Unknown) return iteration_.element(container, 0);
      return vm_.make(ObjectKind::Unknown, {}, keepers_.is_keeper(container) ? container : ObjectId());
  }
}

ObjectId ContainerCalls::make_iterator(const LibraryCall& call) {
  const ObjectId iterator = vm_.make(ObjectKind::Iterator);
  heap_[iterator].api = &call.api;
  const size_t count = std::min(call.arguments.positional_count(), limits::kElements);
  for (size_t index = 0; index < count; ++index) {
    vm_.link_all(iterator, EdgeKind::Capture, call.arguments.at(index), {.key = vm_.position(index)});
  }
  const ObjectId stop = call.arguments.at(0).only();
  if (call.api.effect == Effect::Range && count == 1 && stop) {
    // Counting over a model's layers, or to two, is no repetition to speak of.
    const Object& limit = heap_[stop];
    const Object* measured = limit.has(Trait::Length) && limit.origin ? &heap_[limit.origin] : nullptr;
    if (stop == vm_.position(1) || stop == vm_.position(2) ||
        (measured != nullptr && (measured->kind == ObjectKind::Module || measured->has(Trait::Structure)))) {
      heap_[iterator].traits.add(Trait::Structure);
    }
  }
  return iterator;
}

}  // namespace torchleak
