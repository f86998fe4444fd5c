// The element that each pass of a loop gets. The two passes never get the same one.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

namespace {

constexpr int kMaxIteratorNesting = 4;

}  // namespace

Value Interpreter::next(const Value& iterables) {
  if (loops_.empty()) return unknown();
  const uint8_t turn = loops_.back().is_second_pass ? 1 : 0;
  Value value = element(iterables, turn);
  if (const ObjectId generator = generator_behind(iterables.only()))
    value = replay_generator(generator, value);
  if (turn == 1) return value;
  for (const ObjectId iterable : iterables) describe_loop(iterable, loops_.back(), 0);
  if (any(value, [](const Object& object) {
        return object.kind == ObjectKind::Module || object.has(Trait::Parameter);
      })) {
    timeline_[loops_.back().scope].reason = RepeatReason::Structure;
  }
  return value;
}

ObjectId Interpreter::generator_behind(ObjectId iterable) {
  if (iterable && heap_[iterable].does(Effect::Enumerate))
    iterable = heap_.target(iterable, EdgeKind::Capture, {.key = position(0)});
  return iterable && heap_[iterable].has(Trait::Generated) ? iterable : ObjectId();
}

// A generator has already run, but really its work happens in each pass of the loop that consumes it.
Value Interpreter::replay_generator(ObjectId generator, const Value& elements) {
  const EdgeId last = heap_[generator].last_out;
  if (!last) return elements;
  const auto is_its_work = [&](const Event& event) {
    return event.kind == EventKind::ModuleCall && event.moment.time > heap_[generator].born.time &&
           event.moment.time < heap_[last].added.time;
  };
  const auto work = std::ranges::find_if(run_.events, is_its_work);
  if (work == run_.events.end()) return elements;
  record(EventKind::ModuleCall, work->subject, work->other);
  const Value fresh = yielded_now(elements, 2);
  const auto is_its_backward = [&](const BackwardPass& pass) {
    return pass.moment.time > heap_[generator].born.time && pass.moment.time < heap_[last].added.time;
  };
  const auto backward = std::ranges::find_if(run_.backward_passes, is_its_backward);
  if (backward != run_.backward_passes.end()) backpropagate({fresh.begin(), fresh.end()}, *backward);
  return fresh;
}

Value Interpreter::yielded_now(const Value& elements, int depth) {
  Value fresh;
  for (ObjectId id : elements) {
    if (heap_[id].is_tensor_like()) {
      const ScopedValue keeps_its_graph(gradients_, true);
      id = alias(id, true);
      heap_[id].traits.add(Trait::Yielded);
    } else if (heap_[id].kind == ObjectKind::Tuple && depth > 0) {
      const std::vector<Value> parts = elements_of(id);
      id = tuple_of({});
      for (const Value& part : parts) append(id, yielded_now(part, depth - 1));
    }
    fresh.add(id);
  }
  return fresh;
}

void Interpreter::describe_loop(ObjectId iterable, LoopState& loop, int depth) {
  const Object& object = heap_[iterable];
  Scope& scope = timeline_[loop.scope];
  const bool is_over_entries = object.kind == ObjectKind::Dict || object.does(Effect::Keys) ||
                               object.does(Effect::Values) || object.does(Effect::Items);
  if (object.has(Trait::Structure) || object.kind == ObjectKind::Module || is_over_entries)
    scope.reason = RepeatReason::Structure;
  if (object.does(Effect::Range) || object.does(Effect::Loader)) scope.is_over_steps = true;
  if (object.kind != ObjectKind::Iterator) {
    const std::vector<Value> elements = elements_of(iterable);
    const auto matters = [&](const Value& value) { return !any(value, &Object::is_plain); };
    loop.has_one_known_element |= elements.size() == 1 && any(elements.front(), [](const Object& one) {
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

Value Interpreter::element(const Value& iterables, uint8_t turn) {
  Value value;
  for (const ObjectId iterable : iterables) value.add(element(iterable, turn));
  return value;
}

Value Interpreter::element(ObjectId iterable, uint8_t turn) {
  const Object& object = heap_[iterable];
  if (object.is_plain()) return object.literal == ir::Literal::None ? Value() : plain();
  if (nesting_ > limits::kNesting) return unknown();
  const ScopedValue deeper(nesting_, nesting_ + 1);
  if (object.is_tensor_like()) return alias(iterable, true);
  if (object.kind == ObjectKind::Iterator) return iterator_element(iterable, turn);
  const auto [key, value] = entry_of(iterable, turn);
  return object.kind == ObjectKind::Dict ? key : value;
}

// The known entries are shared out between the two passes. Where they run out, one is assumed.
std::pair<Value, Value> Interpreter::entry_of(ObjectId container, uint8_t turn) {
  if (heap_[container].is_tensor_like()) return {plain(), alias(container, true)};
  if (heap_[container].is_plain()) return {plain(), plain()};
  Value keys;
  Value values;
  uint32_t time = 0;
  size_t count = 0;
  for (const EdgeId id : element_edges(container)) {
    const Edge& edge = heap_[id];
    if (std::exchange(time, edge.added.time) != edge.added.time) ++count;
    if ((count - 1) % 2 != turn) continue;
    // An element that no pass gets may have had anything done to it.
    if (values.size() == Value::kCapacity && !heap_[edge.to].is_plain())
      link(unknown(), EdgeKind::Feeds, edge.to);
    keys.add(edge.slot.key);
    values.add(edge.to);
  }
  const ObjectId stand_in = constant(ir::Literal::Text, turn == 0 ? words::kFirstTurn : words::kSecondTurn);
  if (values.empty()) {
    const bool is_layer = heap_[container].kind == ObjectKind::Module;
    values = assume(container, EdgeKind::Element, {.key = stand_in},
                    is_layer ? ObjectKind::Module : ObjectKind::Unknown);
  }
  const bool needs_key =
      heap_[container].kind == ObjectKind::Dict || heap_[container].kind == ObjectKind::Unknown;
  if (keys.empty()) keys = needs_key ? assume(container, EdgeKind::Key, {.key = stand_in}) : plain();
  return {keys, values};
}

Value Interpreter::iterator_element(ObjectId iterator, uint8_t turn) {
  const auto source = [&](size_t index) {
    return read(iterator, EdgeKind::Capture, {.key = position(index)});
  };
  const auto counter = [&] {
    const ObjectId count = plain_from(std::array{Value(position(turn))});
    heap_[count].traits.add(Trait::Counter);
    heap_[count].turn = turn;
    return count;
  };
  const Effect effect = heap_[iterator].api->effect;
  switch (effect) {
    case Effect::Range: return counter();
    case Effect::Loader: return make(ObjectKind::Unknown);
    case Effect::Enumerate: return tuple_of({counter(), element(source(0), turn)});
    case Effect::Map: return call(source(0), Arguments::of({element(source(1), turn)}));
    case Effect::Zip: {
      const ObjectId row = tuple_of({});
      for (size_t index = 0; index < limits::kElements && !source(index).empty(); ++index) {
        const Value cell = element(source(index), turn);
        append(row, cell.empty() ? unknown() : cell);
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
                                          : Value(tuple_of({key, value})));
  }
  return result;
}

}  // namespace torchleak
