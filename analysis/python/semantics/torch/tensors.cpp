#include "analysis/python/semantics/torch/tensors.h"

#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/iteration.h"

namespace torchleak {

namespace {

constexpr Flags<Trait> kOfStorage{Trait::Weight, Trait::WeightCopy,  Trait::Part,        Trait::Sliced,
                                  Trait::Small,  Trait::MaybeCopied, Trait::KeepsBuffer, Trait::OnCpu,
                                  Trait::Array,  Trait::FromModel};

bool holds_weights(const Object& tensor) {
  return tensor.traits.has_any({Trait::Parameter, Trait::Weight, Trait::WeightCopy});
}

}  // namespace

void Tensors::derive(ObjectId result, const Value& inputs, int depth) {
  if (!vm_.gradients) return;
  for (const ObjectId id : inputs) {
    const Object& input = heap_[id];
    if (id == result) continue;
    if (input.may_be_tensor()) vm_.link(result, EdgeKind::Derives, id);
    if (depth == 0 || input.kind == ObjectKind::Tensor || input.is_plain() ||
        input.kind == ObjectKind::Module)
      continue;
    if (input.kind == ObjectKind::Iterator) {
      derive(result, iteration_.element(id, 0), depth - 1);
      derive(result, iteration_.element(id, 1), depth - 1);
    }
    for (const EdgeId edge : containers_.element_edges(id)) derive(result, heap_[edge].to, depth - 1);
  }
}

ObjectId Tensors::compute(const Value& subject, const Arguments& others, bool is_tensor) {
  const ObjectId id = vm_.make(ObjectKind::Unknown, {Trait::Computed});
  bool has_tensor = false;
  bool all_on_cpu = true;
  bool all_small = true;
  bool all_tested = !is_tensor;
  const auto take = [&](const Value& value) {
    derive(id, value);
    for (const ObjectId input : value) {
      const Object& object = heap_[input];
      heap_[id].traits.add(object.traits.only({Trait::FromModel}));
      all_small &= object.is_plain() || object.has(Trait::Small);
      if (object.kind != ObjectKind::Tensor) continue;
      has_tensor = true;
      all_tested &= object.has(Trait::Tested);
      all_on_cpu &= object.has(Trait::OnCpu);
    }
  };
  take(subject);
  for (const Argument& argument : others.list) take(argument.value);
  Object& result = heap_[id];
  if (is_tensor || has_tensor) result.kind = ObjectKind::Tensor;
  if (has_tensor && all_on_cpu) result.traits.add(Trait::OnCpu);
  if (has_tensor && all_tested) result.traits.add(Trait::Tested);
  if (has_tensor && all_small) result.traits.add(Trait::Small);
  return id;
}

ObjectId Tensors::alias(ObjectId tensor, bool keeps_graph) {
  const Object& input = heap_[tensor];
  const ObjectId id = vm_.make(input.kind == ObjectKind::Tensor ? ObjectKind::Tensor : ObjectKind::Unknown,
                               input.traits.only(kOfStorage), tensor);
  heap_[id].traits.add(keeps_graph ? Traits{Trait::Computed} : Traits{Trait::Computed, Trait::Cut});
  if (input.has(Trait::Parameter)) heap_[id].traits.add(Trait::Weight);
  vm_.link(id, EdgeKind::Base, tensor);
  if (keeps_graph) derive(id, tensor, 0);
  return id;
}

ObjectId Tensors::copy_tensor(ObjectId tensor, bool keeps_graph) {
  const Object& input = heap_[tensor];
  const ObjectId id = vm_.make(input.kind == ObjectKind::Tensor ? ObjectKind::Tensor : ObjectKind::Unknown,
                               input.traits.only({Trait::Small, Trait::OnCpu, Trait::FromModel}), tensor);
  Traits& traits = heap_[id].traits;
  traits.add(Trait::Computed);
  if (input.has(Trait::Part)) traits.add(Trait::Small);
  if (holds_weights(input) && !traits.has(Trait::Small)) traits.add(Trait::WeightCopy);
  if (keeps_graph) derive(id, tensor, 0);
  return id;
}

Value Tensors::index_tensor(ObjectId tensor, const Value& key) {
  const Object& input = heap_[tensor];
  const ObjectId index = key.empty() ? vm_.plain() : key.first();
  if (input.has(Trait::HasIndices) && index != vm_.position(0) &&
      heap_[index].literal == ir::Literal::Integer) {
    return vm_.make(ObjectKind::Tensor, {Trait::Small, Trait::NonDifferentiable});
  }
  bool selects = false;
  bool copies = false;
  const bool is_tuple = heap_[index].kind == ObjectKind::Tuple;
  for (const Value& part : is_tuple ? containers_.elements_of(index) : std::vector{key}) {
    // A slice may cover nearly everything; only a position surely leaves most of the tensor out.
    selects |= heap_.any(part, [](const Object& object) {
      return object.literal == ir::Literal::Integer || object.has(Trait::Counter);
    });
    copies |= heap_.any(part, [](const Object& object) { return !object.is_plain(); });
  }
  if (copies) return compute(tensor, {}, false);
  const ObjectId view = alias(tensor, true);
  const bool picks_a_member = !is_tuple && input.traits.has_any({Trait::MaybeTuple, Trait::HasIndices});
  if (selects && !picks_a_member) heap_[view].traits.add(Trait::Part);
  if (picks_a_member && input.has(Trait::MaybeTuple)) heap_[view].traits.add(Trait::MaybeTuple);
  if (!selects && !picks_a_member &&
      heap_.any_has(is_tuple ? iteration_.element(index, 0) : key, Trait::Part)) {
    heap_[view].traits.add(Trait::Sliced);
  }
  return view;
}

// A sum or a product with a counter is one too, and so is a number that `+=` steps through.
ObjectId Tensors::number_from(Inputs inputs) {
  const ObjectId number = vm_.plain_from(inputs);
  const ir::Instruction& instruction = *vm_.site.instruction;
  const auto operation = instruction.as<ir::Operator>();
  const auto is_single = [](const Value& input) { return bool(input.only()); };
  if ((operation != ir::Operator::Sum && operation != ir::Operator::Product) ||
      !std::ranges::all_of(inputs, is_single))
    return number;
  const auto counts = [&](const Value& input) { return heap_.any_has(input, Trait::Counter); };
  const bool steps = instruction.op == ir::Op::Update && inputs.back().only() == vm_.position(1);
  if (steps || std::ranges::any_of(inputs, counts)) heap_[number].traits.add(Trait::Counter);
  // It never comes back to where it started.
  if (steps && inputs.front().only() == vm_.position(0)) heap_[number].origin = vm_.position(0);
  return number;
}

Value Tensors::arithmetic(Inputs inputs) {
  const auto is_plain = [&](const Value& value) {
    return !heap_.any(value, [](const Object& object) { return !object.is_plain(); });
  };
  // Formatting with `%`.
  if (inputs.front().only() && heap_[inputs.front().only()].literal == ir::Literal::Text)
    return std::ranges::all_of(inputs, is_plain) ? vm_.text_from(inputs) : vm_.plain();
  if (std::ranges::all_of(inputs, is_plain)) return number_from(inputs);
  // Joining texts.
  if (inputs.back().only() && heap_[inputs.back().only()].literal == ir::Literal::Text)
    return vm_.plain_from(inputs);
  for (const Value& input : inputs) {
    const ObjectId id = input.first();
    if (!id || (heap_[id].kind != ObjectKind::List && heap_[id].kind != ObjectKind::Tuple)) continue;
    return containers_.concatenate(id, inputs);
  }
  const ObjectId result =
      compute(inputs.front(), inputs.size() > 1 ? Arguments::of({inputs[1]}) : Arguments(), false);
  const auto operation = vm_.site.instruction->as<ir::Operator>();
  // Of two factors, a field or an argument is taken for the weight.
  const auto is_worked_out = [&](const Object& object) {
    const Object& whole =
        object.has(Trait::Assumed) && object.origin && heap_[object.origin].kind == ObjectKind::Unknown
            ? heap_[object.origin]
            : object;
    return !object.is_plain() && !whole.traits.has_any({Trait::Assumed, Trait::Borrowed});
  };
  const bool has_one_factor =
      std::ranges::count_if(inputs, [&](const Value& input) { return heap_.any(input, is_worked_out); }) == 1;
  for (const EdgeId id : heap_.out_of(result)) {
    Edge& edge = heap_[id];
    edge.is_term = operation == ir::Operator::Sum ||
                   (operation == ir::Operator::Quotient && inputs.front().contains(edge.to)) ||
                   (operation == ir::Operator::Product && has_one_factor && is_worked_out(heap_[edge.to]));
  }
  return result;
}

Value Tensors::update(const Value& target, const Value& value) {
  const Value lists = target.where(
      [&](ObjectId id) { return heap_[id].kind == ObjectKind::List || heap_[id].kind == ObjectKind::Set; });
  const bool extends_unknown = target.only() && heap_[target.only()].kind == ObjectKind::Unknown &&
                               heap_.any_is(value, ObjectKind::List);
  for (const ObjectId list : extends_unknown ? target : lists) containers_.extend(list, value);
  if (!lists.empty() || extends_unknown) return target;
  // In place, the tensor stays the same object. With gradients on, its new history counts for more.
  if (!vm_.gradients && target.only() && heap_[target.only()].may_be_tensor()) return target;
  return arithmetic(std::array{target, value});
}

bool Tensors::names_cpu(const Value& device) const { return vm_.text_of(device) == names_.cpu; }

void Tensors::set_requires_grad(ObjectId object, std::optional<bool> wanted) {
  Object& changed = heap_[object];
  const bool is_weights = changed.kind == ObjectKind::Module || changed.has(Trait::Parameter);
  if (wanted == true) {
    if (!is_weights && changed.is_tensor_like()) changed.traits.add(Trait::RequiresGrad);
    changed.traits.remove(Trait::Frozen);
    return;
  }
  changed.traits.add(Trait::Frozen);
  if (changed.name == words::kParameter) heap_[changed.origin].traits.add(Trait::Frozen);
}

// Returns whether the attribute is one of torch's own, which holds no Python reference.
bool Tensors::store_tensor_field(ObjectId tensor, Symbol name, const Value& value) {
  const Api* api = knowledge_.models.attribute(name, Receiver::Tensor);
  if (api == nullptr) return false;
  if (api->effect == Effect::RequireGrad) {
    set_requires_grad(tensor, conditions_.truth(value));
  } else if (api->effect == Effect::Gradient) {
    vm_.record(EventKind::ZeroGrad, tensor);
  } else if (api->effect == Effect::Detach && heap_[tensor].kind == ObjectKind::Tensor) {
    vm_.record(heap_.any_has(value, Trait::Small) ? EventKind::GatherEnded : EventKind::GatherBegan, tensor,
               value.first());
  } else {
    // Only a tensor is given a view of itself.
    return api->effect == Effect::Detach && std::ranges::any_of(value, [&](ObjectId id) {
             return heap_[id].is_tensor_like() && heap_.comes_from(id, tensor);
           });
  }
  return true;
}

}  // namespace torchleak
