#include "analysis/python/semantics/python/containers.h"

#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/iteration.h"
#include "analysis/python/semantics/torch/modules.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {

ObjectId Containers::build(ir::Shape shape, std::span<const ir::Operand> operands, Inputs inputs) {
  if (shape == ir::Shape::Slice)
    return vm_.make(ObjectKind::Slice, inputs.empty() ? Traits{} : Traits{Trait::Part});
  if (shape == ir::Shape::Text) return vm_.text_from(inputs);
  if (shape == ir::Shape::Generator) return vm_.make(ObjectKind::List, {Trait::Generated});
  static constexpr std::array kKinds{ObjectKind::List, ObjectKind::Tuple, ObjectKind::Set, ObjectKind::Dict};
  const ObjectId container = vm_.make(kKinds[static_cast<size_t>(shape)]);
  // A list that starts empty is filled later, maybe where the run does not see it.
  if (!inputs.empty() || shape == ir::Shape::Tuple)
    heap_[container].traits.add({Trait::Exact, Trait::Structure});
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (index >= 2 * limits::kElements) {
      heap_[container].traits.remove(Trait::Exact);
      // The rest of a long sequence matters only where it holds an object. A dict's entries are read by name.
      if (shape != ir::Shape::Dict &&
          std::ranges::all_of(inputs[index], [&](ObjectId id) { return heap_[id].is_plain(); }))
        continue;
    }
    const size_t first_edge = heap_.edge_count();
    if (operands[index].spread == ir::Spread::Keywords) {
      merge_entries(container, inputs[index]);
    } else if (operands[index].spread == ir::Spread::Positional) {
      extend(container, inputs[index]);
    } else if (shape != ir::Shape::Dict) {
      vm_.link_all(container, EdgeKind::Element, inputs[index]);
    } else if (index + 1 < inputs.size()) {
      store_item(container, inputs[index], inputs[index + 1]);
      ++index;
    }
    for (size_t edge = first_edge; edge < heap_.edge_count() && index < UINT8_MAX; ++edge) {
      Edge& made = heap_[EdgeId(edge)];
      if (made.kind == EdgeKind::Element && operands[index].spread == ir::Spread::None)
        made.operand = static_cast<uint8_t>(index + 1);
    }
  }
  return container;
}

ObjectId Containers::tuple_of(std::initializer_list<Value> elements) {
  const ObjectId tuple = vm_.make(ObjectKind::Tuple, {Trait::Exact, Trait::Structure});
  for (const Value& value : elements)
    vm_.link_all(tuple, EdgeKind::Element, value.empty() ? vm_.unknown() : value);
  return tuple;
}

// The newest elements that the run saw being stored, oldest first.
std::vector<EdgeId> Containers::element_edges(ObjectId container) {
  std::vector<EdgeId> edges;
  size_t seen = 0;
  size_t objects = 0;
  for (const EdgeId id : heap_.out_of(container)) {
    if (heap_[id].kind != EdgeKind::Element || heap_[id].is_assumed) continue;
    if (vm_.is_present(id)) edges.push_back(id);
    if (!heap_[heap_[id].to].is_plain()) ++objects;
    if (objects == 2 * limits::kElements || ++seen == 16 * limits::kElements) break;
  }
  std::ranges::reverse(edges);
  return edges;
}

std::vector<Value> Containers::elements_of(ObjectId container) {
  std::vector<Value> elements;
  uint32_t time = 0;
  for (const EdgeId id : element_edges(container)) {
    if (std::exchange(time, heap_[id].added.time) != heap_[id].added.time) elements.emplace_back();
    elements.back().add(heap_[id].to);
  }
  return elements;
}

void Containers::append(ObjectId container, const Value& value) {
  Object& holder = heap_[container];
  if (holder.kind != ObjectKind::Tuple) {
    holder.traits.remove(Trait::Exact);
    holder.traits.remove(Trait::Structure);
  }
  vm_.link_all(container, EdgeKind::Element, value, {},
               holder.kind != ObjectKind::Tuple && !holder.has(Trait::Generated));
  if (holder.kind == ObjectKind::Module) modules_.adopt_members(container, value);
}

void Containers::mark_as_bulk(size_t first_edge) {
  for (size_t index = first_edge; index < heap_.edge_count(); ++index) heap_[EdgeId(index)].is_bulk = true;
}

void Containers::collect(const Value& generators) {
  for (const ObjectId id : generators) {
    if (!heap_[id].has(Trait::Generated)) continue;
    for (const EdgeId edge : element_edges(id)) heap_[edge].grows = true;
  }
}

ObjectId Containers::concatenate(ObjectId sequence, Inputs parts) {
  const ObjectId joined = vm_.make(heap_[sequence].kind, {Trait::Exact}, sequence);
  for (const Value& part : parts) {
    const bool is_plain = std::ranges::all_of(part, [&](ObjectId id) { return heap_[id].is_plain(); });
    if (is_plain) heap_[joined].traits.remove(Trait::Exact);
    if (!is_plain) extend(joined, part);
  }
  return joined;
}

void Containers::extend(ObjectId container, const Value& source) {
  collect(source);
  const size_t first_edge = heap_.edge_count();
  const ObjectId only = source.only();
  if (!only || !heap_[only].has(Trait::Exact)) heap_[container].traits.remove(Trait::Exact);
  if (heap_.any(source, [](const Object& it) { return it.is_container() && it.has(Trait::Sliced); }))
    heap_[container].traits.add(Trait::Sliced);
  for (const ObjectId id : source) {
    const bool is_sequence = heap_[id].is_container() && heap_[id].kind != ObjectKind::Dict;
    const std::vector<Value> known = is_sequence ? elements_of(id) : std::vector<Value>();
    for (const Value& value : known) append(container, value);
    if (known.empty() && !heap_[id].has(Trait::Exact)) append(container, iteration_.element(id, 0));
    // A dict's known entries are shared out between two turns.
    const ObjectId viewed = heap_[id].kind == ObjectKind::Iterator
                                ? heap_.target(id, EdgeKind::Capture, {.key = vm_.position(0)})
                                : ObjectId();
    if (viewed && heap_[viewed].kind == ObjectKind::Dict && elements_of(viewed).size() > 1)
      append(container, iteration_.element(id, 1));
  }
  // The rows of a tensor take on whatever is done to the tensor.
  if (!only || heap_[only].kind != ObjectKind::Tensor) mark_as_bulk(first_edge);
}

void Containers::merge_entries(ObjectId dict, const Value& source) {
  const size_t first_edge = heap_.edge_count();
  for (const ObjectId id : source) {
    if (!heap_[id].has(Trait::Exact)) heap_[dict].traits.remove(Trait::Exact);
    if (heap_[id].kind != ObjectKind::Dict) {
      // Pairs, or a mapping of which nothing is known.
      const bool is_pairs = heap_[id].is_container() || heap_[id].kind == ObjectKind::Iterator;
      for (const ObjectId pair : is_pairs ? iteration_.element(id, 0) : Value()) {
        store_item(dict, unpack(pair, ir::Pick::FromStart, 0), unpack(pair, ir::Pick::FromStart, 1));
      }
      if (!is_pairs && !heap_[id].is_plain()) vm_.link(dict, EdgeKind::Feeds, id);
      continue;
    }
    for (const EdgeId edge : element_edges(id)) store_item(dict, heap_[edge].slot.key, heap_[edge].to);
  }
  mark_as_bulk(first_edge);
}

Value Containers::load_item(ObjectId container, const Value& key) {
  const Object& holder = heap_[container];
  if (holder.is_plain()) return holder.literal == ir::Literal::None ? Value() : vm_.plain();
  // `Generic[T]` and the like.
  if (holder.kind == ObjectKind::Class || holder.kind == ObjectKind::External) return container;
  if (holder.is_tensor_like()) return tensors_.index_tensor(container, key);
  if (const std::optional<Value> item =
          classes_.call_special(container, words::kGetItem, Arguments::of({key})))
    return *item;
  if (heap_.any_is(key, ObjectKind::Slice)) {
    if (holder.kind == ObjectKind::Module) return container;
    if (holder.kind == ObjectKind::Unknown) return tensors_.index_tensor(container, key);
    const ObjectId part = vm_.make(holder.kind == ObjectKind::Tuple ? ObjectKind::Tuple : ObjectKind::List);
    extend(part, container);
    heap_[part].traits = holder.traits.only({Trait::Structure, Trait::Borrowed});
    if (heap_.any_has(key, Trait::Part)) heap_[part].traits.add(Trait::Sliced);
    if (holder.kind == ObjectKind::List && holder.is_tracked())
      vm_.record(EventKind::Sliced, part, container);
    return part;
  }
  const ObjectId slot_key = key.empty() ? vm_.plain() : key.first();
  if (holder.kind == ObjectKind::Unknown && heap_[slot_key].kind == ObjectKind::Tuple &&
      heap_.any_is(iteration_.element(slot_key, 0), ObjectKind::Slice)) {
    return tensors_.index_tensor(container, key);
  }
  const bool is_sequence = holder.kind == ObjectKind::List || holder.kind == ObjectKind::Tuple ||
                           (holder.kind == ObjectKind::Module && vm_.text_of(slot_key).empty());
  Value item = vm_.read(container, EdgeKind::Element, {.key = slot_key});
  if (item.empty())
    item = is_sequence ? sequence_item(container, slot_key) : mapping_item(container, slot_key);
  if (!item.empty()) return item;
  const bool is_layer = holder.kind == ObjectKind::Module;
  return vm_.assume(container, EdgeKind::Element, {.key = slot_key},
                    is_layer ? ObjectKind::Module : ObjectKind::Unknown);
}

Value Containers::sequence_item(ObjectId container, ObjectId key) {
  const std::vector<Value> elements = elements_of(container);
  if (elements.empty()) return {};
  const Object& index = heap_[key];
  if (index.literal != ir::Literal::Integer) {
    // An index that changes with the pass picks another element each time.
    const bool is_late = index.turn == 1 || timeline_.is_in_second_pass(index.born.scope);
    return iteration_.element(container, is_late ? 1 : 0);
  }
  const auto number = std::strtol(std::string(index.name.text()).c_str(), nullptr, 0);
  const auto count = static_cast<int64_t>(elements.size());
  if (number >= count || number < -count) return {};
  return elements[static_cast<size_t>(number < 0 ? number + count : number)];
}

// The key was never stored, but it may equal one that was.
Value Containers::mapping_item(ObjectId container, ObjectId key) {
  Value item;
  const bool spans_passes =
      !vm_.loops.empty() && !timeline_.is_inside(heap_[container].born.scope, vm_.loops.back().scope);
  const ScopeId loop = spans_passes ? vm_.loops.back().scope : ScopeId();
  // A comprehension makes such an object for each of its keys, but the run saw only one or two of them.
  const auto stands_for_all_keys = [&](const Edge& entry) {
    const ScopeId filling = timeline_[entry.added.scope].loop;
    const Object& value = heap_[entry.to];
    const Site& made = heap_[container].born.site;
    return filling && item.empty() && (value.is_instance() || value.is_container()) &&
           timeline_.is_inside(value.born.scope, filling) && made.instruction != nullptr &&
           made.code == entry.added.site.code && entry.added.site.instruction != nullptr &&
           made.instruction->range == entry.added.site.instruction->range;
  };
  for (const EdgeId id : element_edges(container)) {
    const Edge& edge = heap_[id];
    const bool both_known = heap_[key].kind == ObjectKind::Constant && edge.slot.key &&
                            heap_[edge.slot.key].kind == ObjectKind::Constant && !stands_for_all_keys(edge);
    // Each pass of a loop has its own keys.
    if (!both_known && !timeline_.is_inside(edge.added.scope, loop)) item.add(edge.to);
  }
  // Among numbers and tensors, a computed name may well pick a number.
  const bool is_mixed =
      heap_.any(item, &Object::is_tensor_like) && (heap_.any(item, &Object::is_plain) || !item.is_complete());
  const ir::Instruction* made_by = heap_[key].born.site.instruction;
  if (is_mixed && made_by != nullptr && made_by->op == ir::Op::Build)
    return calls_.call_unknown(container, {});
  const Value factory = vm_.read(container, EdgeKind::Capture, {words::kFunction});
  if (!item.empty() || factory.empty()) return item;
  item = calls_.call(factory, {});
  vm_.write(container, EdgeKind::Element, {.key = key}, item);
  return item;
}

void Containers::store_item(ObjectId container, const Value& key, const Value& value) {
  const Object& holder = heap_[container];
  if (holder.is_plain() || holder.kind == ObjectKind::External) return;
  if (holder.is_tensor_like()) {
    tensors_.derive(container, value);
    return;
  }
  if (!value.empty() && classes_.call_special(container, words::kSetItem, Arguments::of({key, value})))
    return;
  const ObjectId slot_key = key.empty() ? vm_.plain() : key.first();
  const Object& key_object = heap_[slot_key];
  if (value.empty() || key_object.kind == ObjectKind::Slice) {
    drop_elements(container, key_object.kind == ObjectKind::Slice && !key_object.has(Trait::Part));
    if (!value.empty()) vm_.link_all(container, EdgeKind::Element, iteration_.element(value, 0));
    return;
  }
  // Tensors and modules hash by identity, so each new one is a new key.
  const bool is_by_identity = key_object.kind == ObjectKind::Tensor || key_object.kind == ObjectKind::Module;
  const bool grows =
      holder.kind == ObjectKind::Dict && key.only() && (is_by_identity || key_object.has(Trait::Counter));
  if (key_object.kind != ObjectKind::Constant) heap_[container].traits.remove(Trait::Exact);
  if (!key_object.is_plain() && holder.kind == ObjectKind::Dict && !holder.does(Effect::WeakContainer)) {
    vm_.write(container, EdgeKind::Key, {.key = slot_key}, slot_key, grows);
  }
  if (holder.kind == ObjectKind::Module) modules_.adopt_members(container, value);
  if (!holder.does(Effect::WeakContainer)) {
    vm_.write(container, EdgeKind::Element, {.key = slot_key}, value, grows);
  } else if (holder.api->traits.has(ApiTrait::WeakKeys) && key.only()) {
    for (const ObjectId id : value) vm_.record(EventKind::WeakEntry, id, slot_key);
  }
}

void Containers::drop_elements(ObjectId container, bool is_certain) {
  const ScopedValue in_scope(vm_.scope,
                             is_certain ? vm_.scope : vm_.open_scope({.kind = ScopeKind::Arm}, true));
  heap_[container].traits.remove(Trait::Exact);
  heap_[container].traits.add(is_certain ? Trait::Emptied : Trait::Managed);
  for (const EdgeId id : heap_.out_of(container)) {
    const bool is_content = heap_[id].kind == EdgeKind::Element || heap_[id].kind == EdgeKind::Key;
    if (is_content && (is_certain || !heap_[id].last_drop) && vm_.is_present(id)) vm_.drop(id);
  }
}

void Containers::drop_displays(const Arguments& arguments) {
  for (const Argument& argument : arguments.list) {
    const ObjectId id = argument.value.only();
    const Site& made = id ? heap_[id].born.site : vm_.site;
    const bool is_display = id && heap_[id].is_container() && heap_[id].is_tracked() && !heap_[id].last_in &&
                            made.code == vm_.site.code && made.instruction != nullptr &&
                            made.instruction->op == ir::Op::Build &&
                            vm_.site.location().range.contains(made.instruction->range);
    if (is_display) drop_elements(id, true);
  }
}

Value Containers::unpack(ObjectId sequence, ir::Pick pick, uint32_t index) {
  const Object& object = heap_[sequence];
  if (object.is_plain()) return vm_.plain();
  if (pick == ir::Pick::Rest) {
    const ObjectId rest = vm_.make(ObjectKind::List);
    const std::vector<Value> elements = elements_of(sequence);
    for (size_t next = index; next < elements.size(); ++next) append(rest, elements[next]);
    return rest;
  }
  if (object.kind == ObjectKind::Iterator || object.kind == ObjectKind::Dict)
    return iteration_.element(sequence, index > 0 ? 1 : 0);
  const ObjectId key = pick == ir::Pick::FromStart
                           ? vm_.position(index)
                           : vm_.constant(ir::Literal::Integer, Symbol("-" + std::to_string(index)));
  const Value part = load_item(sequence, key);
  // Unpacking keeps every piece, so no piece pins memory for nothing.
  if (object.is_tensor_like() && part.only()) heap_[part.only()].traits.remove(Trait::Part);
  return part;
}

}  // namespace torchleak
