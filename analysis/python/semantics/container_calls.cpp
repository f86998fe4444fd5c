// The built-in containers' constructors and methods.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

Value Interpreter::container_call(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  if (effect <= Effect::WeakContainer) return construct_container(call);
  if (is_between(effect, Effect::Keys, Effect::Map)) return make_iterator(call);
  return for_each_alternative(call.subject(),
                              [&](ObjectId container) { return container_method(call, container); });
}

Value Interpreter::construct_container(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  const Value source = call.subject();
  if (effect == Effect::Dict || effect == Effect::WeakContainer) {
    const ObjectId dict = make(ObjectKind::Dict);
    heap_[dict].api = &call.api;
    const auto is_factory = [](const Object& object) {
      return object.is_callable() || object.kind == ObjectKind::External || object.kind == ObjectKind::Class;
    };
    if (any(source, is_factory)) {
      link_all(dict, EdgeKind::Capture, source, {words::kFunction});
    } else {
      merge_entries(dict, source);
    }
    for (const auto& [value, keyword] : call.arguments.list) {
      if (!keyword.empty()) store_item(dict, constant(ir::Literal::Text, keyword), value);
    }
    return dict;
  }
  const ObjectKind kind = effect == Effect::Tuple ? ObjectKind::Tuple
                          : effect == Effect::Set ? ObjectKind::Set
                                                  : ObjectKind::List;
  const ObjectId container = make(kind);
  extend(container, source);
  if (any_has(source, Trait::Structure)) heap_[container].traits.add(Trait::Structure);
  const Value limit = call.arguments.at(1, words::kMaxLength);
  if (effect == Effect::Deque && !limit.empty() && limit.only() != none())
    heap_[container].traits.add(Trait::Bounded);
  return container;
}

Value Interpreter::container_method(const LibraryCall& call, ObjectId container) {
  const Arguments& arguments = call.arguments;
  const Value last =
      arguments.positional_count() > 1 ? arguments.at(arguments.positional_count() - 1) : Value();
  if (heap_[container].is_plain()) return plain();
  switch (call.api.effect) {
    case Effect::Append:
      // `functional.add(a, b)` adds nothing to a container.
      if (arguments.positional_count() > 2 && call.name != words::kInsert)
        return call_unknown({}, arguments.after(0));
      if (!heap_[container].does(Effect::WeakContainer)) append(container, last);
      return none();
    case Effect::Extend: extend(container, last); return none();
    case Effect::Clear: drop_elements(container, true); return none();
    case Effect::Pop: {
      const bool is_by_key = heap_[container].kind == ObjectKind::Dict && !last.empty();
      const Value removed = is_by_key ? load_item(container, arguments.at(1)) : element(container, 0);
      if (is_by_key) write(container, EdgeKind::Element, {.key = arguments.at(1).first()}, {});
      if (!is_by_key || !any_is(arguments.at(1), ObjectKind::Constant)) drop_elements(container, false);
      return removed;
    }
    case Effect::Get:
    case Effect::SetDefault: {
      const Value key = arguments.at(1);
      Value item = key.empty() ? Value() : read(container, EdgeKind::Element, {.key = key.first()});
      if (!item.empty()) return item;
      if (call.api.effect == Effect::SetDefault && !last.empty()) {
        store_item(container, key, last);
        return last;
      }
      item = arguments.at(2);
      if (!heap_[container].has(Trait::Exact)) item.add(load_item(container, key));
      return item.empty() ? none() : item;
    }
    case Effect::Update:
      if (heap_[container].kind == ObjectKind::Set) extend(container, last);
      if (heap_[container].kind != ObjectKind::Set) merge_entries(container, last);
      for (const auto& [value, keyword] : arguments.list) {
        if (!keyword.empty()) store_item(container, constant(ir::Literal::Text, keyword), value);
      }
      return none();
    case Effect::ShallowCopy: {
      if (!heap_[container].is_container()) return call_unknown(container, {});
      const ObjectId copy = make(heap_[container].kind, heap_[container].traits);
      if (heap_[copy].kind == ObjectKind::Dict) merge_entries(copy, container);
      if (heap_[copy].kind != ObjectKind::Dict) extend(copy, container);
      return copy;
    }
    case Effect::Length: return make(ObjectKind::Plain, {Trait::Length, Trait::Counter}, container);
    default:
      // Each call gives a new element.
      return heap_[container].kind == ObjectKind::Unknown ? unknown() : element(container, 0);
  }
}

ObjectId Interpreter::make_iterator(const LibraryCall& call) {
  const ObjectId iterator = make(ObjectKind::Iterator);
  heap_[iterator].api = &call.api;
  const size_t count = std::min(call.arguments.positional_count(), limits::kElements);
  for (size_t index = 0; index < count; ++index) {
    link_all(iterator, EdgeKind::Capture, call.arguments.at(index), {.key = position(index)});
  }
  const ObjectId stop = call.arguments.at(0).only();
  if (call.api.effect == Effect::Range && count == 1 && stop) {
    // Counting over a model's layers, or to two, is no repetition to speak of.
    const Object& limit = heap_[stop];
    const Object* measured = limit.has(Trait::Length) && limit.origin ? &heap_[limit.origin] : nullptr;
    if (stop == position(1) || stop == position(2) ||
        (measured != nullptr && (measured->kind == ObjectKind::Module || measured->has(Trait::Structure)))) {
      heap_[iterator].traits.add(Trait::Structure);
    }
  }
  return iterator;
}

}  // namespace torchleak
