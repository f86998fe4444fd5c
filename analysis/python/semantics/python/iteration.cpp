#include "analysis/python/semantics/python/iteration.h"

#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {

namespace {

constexpr int kMaxIteratorNesting = 4;

}  // namespace

Value Iteration::next(const Value& iterables) {
  if (vm_.loops.empty()) return vm_.unknown();
  const uint8_t turn = vm_.loops.back().is_second_pass ? 1 : 0;
  Value value = element(iterables, turn);
  if (const ObjectId generator = generator_behind(iterables.only()))
    value = replay_generator(generator, value);
  if (turn == 1) return value;
  for (const ObjectId iterable : iterables) describe_loop(iterable, vm_.loops.back(), 0);
  const bool is_numbered =
      iterables.only() && heap_[iterables.only()].does(Effect::Enumerate) && value.only();
  if (heap_.any(is_numbered ? containers_.elements_of(value.only()).back() : value, [](const Object& object) {
        return object.kind == ObjectKind::Module || object.has(Trait::Parameter);
      })) {
    timeline_[vm_.loops.back().scope].reason = RepeatReason::Structure;
  }
  return value;
}

ObjectId Iteration::generator_behind(ObjectId iterable) {
  if (iterable && heap_[iterable].does(Effect::Enumerate))
    iterable = heap_.target(iterable, EdgeKind::Capture, {.key = vm_.position(0)});
  return iterable && heap_[iterable].has(Trait::Generated) ? iterable : ObjectId();
}

// A generator has already run, but really its work happens in each pass of the loop that consumes it.
Value Iteration::replay_generator(ObjectId generator, const Value& elements) {
  const EdgeId last = heap_[generator].last_out;
  if (!last) return elements;
  const auto is_its_work = [&](const Event& event) {
    return event.kind == EventKind::ModuleCall && event.moment.time > heap_[generator].born.time &&
           event.moment.time < heap_[last].added.time;
  };
  const auto work = std::ranges::find_if(run_.events, is_its_work);
  Value fresh;
  for (const ObjectId id : elements) {
    const bool is_its_own =
        heap_[id].kind == ObjectKind::Instance && heap_[id].born.time > heap_[generator].born.time;
    fresh.add(is_its_own ? remade(id) : id);
  }
  if (work == run_.events.end()) return fresh;
  vm_.record(EventKind::ModuleCall, work->subject, work->other);
  fresh = yielded_now(fresh, 2);
  const auto is_its_backward = [&](const BackwardPass& pass) {
    return pass.moment.time > heap_[generator].born.time && pass.moment.time < heap_[last].added.time;
  };
  const auto backward = std::ranges::find_if(run_.backward_passes, is_its_backward);
  if (backward != run_.backward_passes.end())
    autograd_.backpropagate({fresh.begin(), fresh.end()}, *backward);
  return fresh;
}

// The same instance, as if it were made in this pass.
ObjectId Iteration::remade(ObjectId instance) {
  const ObjectId copy = vm_.make(ObjectKind::Instance, heap_[instance].traits);
  heap_[copy].type = heap_[instance].type;
  for (const EdgeId id : heap_.out_of(instance)) {
    Edge edge = heap_[id];
    if (!edge.is_reference() || !vm_.is_present(id)) continue;
    edge.from = copy;
    edge.last_drop = {};
    heap_.add(edge);
  }
  return copy;
}

Value Iteration::yielded_now(const Value& elements, int depth) {
  Value fresh;
  for (ObjectId id : elements) {
    if (heap_[id].is_tensor_like()) {
      const ScopedValue keeps_its_graph(vm_.gradients, true);
      id = tensors_.alias(id, true);
      heap_[id].traits.add(Trait::Yielded);
    } else if (heap_[id].kind == ObjectKind::Tuple && depth > 0) {
      const std::vector<Value> parts = containers_.elements_of(id);
      id = containers_.tuple_of({});
      for (const Value& part : parts) containers_.append(id, yielded_now(part, depth - 1));
    }
    fresh.add(id);
  }
  return fresh;
}

void Iteration::describe_loop(ObjectId iterable, LoopState& loop, int depth) {
  const Object& object = heap_[iterable];
  Scope& scope = timeline_[loop.scope];
  const bool is_over_entries = object.kind == ObjectKind::Dict || object.does(Effect::Keys) ||
                               object.does(Effect::Values) || object.does(Effect::Items);
  if (object.has(Trait::Structure) || object.kind == ObjectKind::Module || is_over_entries)
    scope.reason = RepeatReason::Structure;
  if (object.does(Effect::Range) || object.does(Effect::Loader)) scope.is_over_steps = true;
  scope.is_over_loader |= object.does(Effect::Loader);
  scope.is_over_range |= depth == 0 && object.does(Effect::Range);
  if (object.kind != ObjectKind::Iterator) {
    const std::vector<Value> elements = containers_.elements_of(iterable);
    const auto matters = [&](const Value& value) {
      return !heap_.any(value, &Object::is_plain) &&
             (vm_.tracks_all || heap_.any(value, [](const Object& it) {
               return it.is_tracked() || it.is_callable() || it.is_container();
             }));
    };
    loop.has_one_known_element |= elements.size() == 1 && heap_.any(elements.front(), [](const Object& one) {
      return one.is_callable() || one.is_instance();
    });
    loop.has_unvisited_elements |= elements.size() > 1 && std::ranges::any_of(elements, matters);
    return;
  }
  if (depth == kMaxIteratorNesting || object.does(Effect::Range)) return;
  for (const EdgeId id : heap_.out_of(iterable)) {
    if (heap_[id].kind == EdgeKind::Capture) describe_loop(heap_[id].to, loop, depth + 1);
  }
}

Value Iteration::element(const Value& iterables, uint8_t turn) {
  Value value;
  for (const ObjectId iterable : iterables) value.add(element(iterable, turn));
  return value;
}

Value Iteration::element(ObjectId iterable, uint8_t turn) {
  const Object& object = heap_[iterable];
  if (object.is_plain()) return object.literal == ir::Literal::None ? Value() : vm_.plain();
  if (vm_.budget.nesting > limits::kNesting) return vm_.unknown();
  const ScopedValue deeper(vm_.budget.nesting, vm_.budget.nesting + 1);
  if (object.is_tensor_like()) return tensors_.alias(iterable, true);
  if (object.kind == ObjectKind::Iterator) return iterator_element(iterable, turn);
  if (object.kind == ObjectKind::Instance && object.is_tracked()) {
    const Value inner = classes_.call_special(iterable, words::kIterate, {}).value_or(iterable);
    const auto is_known = [&](ObjectId id) {
      return heap_[id].is_container() || heap_[id].kind == ObjectKind::Iterator;
    };
    if (std::ranges::any_of(inner, is_known)) return element(inner.where(is_known), turn);
  }
  const auto [key, value] = entry_of(iterable, turn);
  return object.kind == ObjectKind::Dict ? key : value;
}

// The known entries are shared out between the two passes. Where they run out, one is assumed.
std::pair<Value, Value> Iteration::entry_of(ObjectId container, uint8_t turn) {
  if (heap_[container].is_tensor_like()) return {vm_.plain(), tensors_.alias(container, true)};
  if (heap_[container].is_plain()) return {vm_.plain(), vm_.plain()};
  Value keys;
  Value values;
  uint32_t time = 0;
  size_t count = 0;
  for (const EdgeId id : containers_.element_edges(container)) {
    const Edge& edge = heap_[id];
    if (std::exchange(time, edge.added.time) != edge.added.time) ++count;
    if ((count - 1) % 2 != turn) continue;
    // Numbers and texts must not crowd objects out.
    if (heap_[edge.to].is_plain() && values.size() >= Value::kCapacity / 2) continue;
    // An element that no pass gets may have had anything done to it.
    if (values.size() == Value::kCapacity && !heap_[edge.to].is_plain())
      vm_.link(vm_.unknown(), EdgeKind::Feeds, edge.to);
    keys.add(edge.slot.key);
    values.add(edge.to);
  }
  const ObjectId stand_in =
      vm_.constant(ir::Literal::Text, turn == 0 ? words::kFirstTurn : words::kSecondTurn);
  if (values.empty()) {
    const bool is_layer = heap_[container].kind == ObjectKind::Module;
    values = vm_.assume(container, EdgeKind::Element, {.key = stand_in},
                        is_layer ? ObjectKind::Module : ObjectKind::Unknown);
  }
  const bool needs_key =
      heap_[container].kind == ObjectKind::Dict || heap_[container].kind == ObjectKind::Unknown;
  if (keys.empty()) keys = needs_key ? vm_.assume(container, EdgeKind::Key, {.key = stand_in}) : vm_.plain();
  return {keys, values};
}

Value Iteration::iterator_element(ObjectId iterator, uint8_t turn) {
  const auto source = [&](size_t index) {
    return vm_.read(iterator, EdgeKind::Capture, {.key = vm_.position(index)});
  };
  const auto counter = [&] {
    const ObjectId count = vm_.plain_from(std::array{Value(vm_.position(turn))});
    heap_[count].traits.add(Trait::Counter);
    heap_[count].turn = turn;
    return count;
  };
  const Effect effect = heap_[iterator].api->effect;
  switch (effect) {
    case Effect::Range: return counter();
    case Effect::Loader: return vm_.make(ObjectKind::Unknown);
    case Effect::Enumerate: return containers_.tuple_of({counter(), element(source(0), turn)});
    case Effect::Map: return calls_.call(source(0), Arguments::of({element(source(1), turn)}));
    case Effect::Flatten: return element(element(source(0), turn), turn);
    case Effect::Chain: {
      Value any;
      for (size_t index = 0; index < limits::kElements && !source(index).empty(); ++index)
        any.add(element(source(index), turn));
      return any;
    }
    case Effect::Zip: {
      const ObjectId row = containers_.tuple_of({});
      for (size_t index = 0; index < limits::kElements && !source(index).empty(); ++index) {
        const Value cell = element(source(index), turn);
        containers_.append(row, cell.empty() ? vm_.unknown() : cell);
      }
      return row;
    }
    default: break;
  }
  Value result;
  for (const ObjectId mapping : source(0)) {
    const auto [key, value] = entry_of(mapping, turn);
    result.add(effect == Effect::Keys     ? key
               : effect == Effect::Values ? value
                                          : Value(containers_.tuple_of({key, value})));
  }
  return result;
}

}  // namespace torchleak
