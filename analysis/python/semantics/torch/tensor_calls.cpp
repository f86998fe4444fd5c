#include "analysis/python/semantics/torch/tensor_calls.h"

#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {

ObjectId TensorCalls::create_tensor(const LibraryCall& call) {
  const Arguments& arguments = call.arguments;
  const ObjectId tensor = vm_.make(ObjectKind::Tensor);
  Traits& traits = heap_[tensor].traits;
  const Value device = arguments.named(names_.device);
  const Value first = arguments.at(0);
  const bool follows_a_tensor = heap_.any(first, &Object::may_be_tensor);
  if (device.empty() ? !arguments.is_open && (!follows_a_tensor || heap_.any_has(first, Trait::OnCpu))
                     : tensors_.names_cpu(device)) {
    traits.add(Trait::OnCpu);
  }
  const ObjectId size = arguments.at(call.is_method ? 1 : 0).only();
  if (size && heap_[size].has(Trait::Exact)) {
    const std::vector<Value> extents = containers_.elements_of(size);
    if (extents.empty() || (extents.size() == 1 && (extents.front().only() == vm_.position(0) ||
                                                    extents.front().only() == vm_.position(1))))
      traits.add(Trait::Small);
  }
  const bool is_empty_list = size && heap_[size].kind == ObjectKind::List && !heap_[size].last_out;
  if (size == vm_.position(0) || is_empty_list || arguments.positional_count() == 0) traits.add(Trait::Small);
  // `torch.zeros(1)`, `torch.tensor(0.0)`
  const bool is_scalar = size == vm_.position(1) || size == vm_.plain();
  if (is_scalar && arguments.positional_count() == (call.is_method ? 2U : 1U) && !arguments.is_open &&
      (size == vm_.position(1) || call.api.traits.has(ApiTrait::FromData)))
    traits.add(Trait::Small);
  if (conditions_.truth(arguments.named(names_.requires_grad)) == true) traits.add(Trait::RequiresGrad);
  return tensor;
}

Value TensorCalls::tensor_call(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  const Value subject = call.subject();
  const Value out = call.arguments.named(names_.out);
  if (!out.empty() && out.only() != vm_.none()) return out;
  const auto is_index_type = [](const Object& object) { return object.does(Effect::IndexType); };
  Value type = call.arguments.named(names_.dtype);
  if (type.empty() && effect == Effect::Convert) type = call.arguments.at(1);
  const bool is_discrete = effect == Effect::Discrete || (type.only() && heap_.any(type, is_index_type));
  if (effect == Effect::Create && !is_discrete) return create_tensor(call);
  if (is_discrete) return vm_.make(ObjectKind::Tensor, {Trait::Small, Trait::NonDifferentiable});
  if (effect == Effect::Parameter && !call.is_method) {
    const bool is_frozen = conditions_.truth(call.arguments.at(1, names_.requires_grad)) == false;
    return vm_.make(ObjectKind::Tensor,
                    is_frozen ? Traits{Trait::Parameter, Trait::Frozen} : Traits{Trait::Parameter});
  }
  if (effect > Effect::ReduceKeepingBuffer) {
    return calls_.for_each_alternative(subject, [&](ObjectId tensor) { return tensor_method(call, tensor); });
  }
  const bool is_torch_function = !call.is_method && call.api.receiver == Receiver::Tensor;
  const ObjectId id = tensors_.compute(subject, call.arguments.after(0), is_torch_function);
  Traits& traits = heap_[id].traits;
  if (call.api.traits.has(ApiTrait::AddsTerms)) {
    for (const EdgeId edge : heap_.out_of(id)) heap_[edge].is_term = true;
  }
  if (call.api.traits.has(ApiTrait::Enlarges)) note_enlargement(call, id);
  if (call.api.saves_inputs) traits.add(Trait::SavesInputs);
  if (effect == Effect::WithIndices) traits.add(Trait::HasIndices);
  const bool is_unreduced = vm_.text_of(call.arguments.named(names_.reduction)) == names_.unreduced;
  if (effect != Effect::Compute && !is_unreduced) traits.add(Trait::Small);
  if (effect == Effect::ReduceKeepingBuffer && !is_unreduced) traits.add(Trait::KeepsBuffer);
  return id;
}

// The subject is one tensor that is repeated, or a sequence of tensors that are joined.
void TensorCalls::note_enlargement(const LibraryCall& call, ObjectId result) {
  const auto is_global = [&](ObjectId tensor) {
    for (const EdgeId id : heap_.into(tensor)) {
      const ObjectKind owner = heap_[heap_[id].from].kind;
      if (owner == ObjectKind::Namespace || owner == ObjectKind::Class) return true;
    }
    return false;
  };
  const Value subject = call.subject();
  const bool joins = subject.only() && heap_[subject.only()].is_container();
  const std::vector<Value> parts = joins ? containers_.elements_of(subject.only()) : std::vector{subject};
  for (const Value& part : parts) {
    const auto adds_much = [&](const Value& other) {
      return &other != &part && !heap_.any_has(other, Trait::Small);
    };
    if (joins && std::ranges::none_of(parts, adds_much)) continue;
    for (const ObjectId id : part) {
      if (heap_[id].may_be_tensor() && is_global(id)) vm_.record(EventKind::Enlarged, result, id);
    }
  }
}

Value TensorCalls::tensor_method(const LibraryCall& call, ObjectId tensor) {
  Object& input = heap_[tensor];
  const Effect effect = call.api.effect;
  if (input.is_plain()) return call.is_method ? vm_.plain() : vm_.unknown();
  if (effect == Effect::RequireGrad) {
    const Value wanted = call.arguments.at(1, names_.requires_grad);
    if (call.is_attribute) return vm_.plain();
    tensors_.set_requires_grad(tensor, wanted.empty() ? true : conditions_.truth(wanted));
    return tensor;
  }
  if (effect == Effect::Parameter) {
    const ObjectId weight = vm_.assume(tensor, EdgeKind::Field, {call.name}, ObjectKind::Tensor);
    heap_[weight].traits.add(Trait::Parameter);
    return weight;
  }
  if (!input.may_be_tensor()) return calls_.call_unknown(tensor, {});
  switch (effect) {
    case Effect::View:
      // It returns the tensor itself if it can, and weights are contiguous.
      return call.api.traits.has(ApiTrait::MayReturnSubject) && !input.has(Trait::Computed)
                 ? tensor
                 : tensors_.alias(tensor, true);
    case Effect::Part: {
      const ObjectId part = tensors_.alias(tensor, true);
      heap_[part].traits.add(Trait::Sliced);
      return part;
    }
    case Effect::Detach:
      if (call.api.traits.has(ApiTrait::ImpliesGraph)) autograd_.presume_attached(tensor);
      return tensors_.alias(tensor, false);
    case Effect::ToArray: {
      const ObjectId array = tensors_.alias(tensor, false);
      heap_[array].traits.add({Trait::Array, Trait::OnCpu});
      return array;
    }
    case Effect::Copy: return tensors_.copy_tensor(tensor, true);
    case Effect::Gradient: return vm_.make(input.kind, {Trait::Gradient, Trait::Computed});
    case Effect::InPlace:
      for (const Argument& argument : call.arguments.after(0).list) tensors_.derive(tensor, argument.value);
      return tensor;
    case Effect::DetachInPlace:
      for (const EdgeId id : heap_.out_of(tensor)) {
        if (heap_[id].kind == EdgeKind::Derives) vm_.drop(id);
      }
      input.traits.add(Trait::Detached);
      return tensor;
    default: return convert(call, tensor);
  }
}

Value TensorCalls::convert(const LibraryCall& call, ObjectId tensor) {
  const Object& input = heap_[tensor];
  const Value target = call.arguments.at(1, names_.device);
  const bool to_host = call.api.effect == Effect::ToHost || tensors_.names_cpu(target);
  const bool copies =
      conditions_.truth(call.arguments.named(names_.copy)) == true || (to_host && !input.has(Trait::OnCpu));
  // Modules have these methods too, and return themselves.
  if (!input.is_tensor_like() && !copies) return tensor;
  const ObjectId result = copies ? tensors_.copy_tensor(tensor, true) : tensors_.alias(tensor, true);
  Traits& traits = heap_[result].traits;
  if (to_host) {
    traits.add(Trait::OnCpu);
  } else if (!copies) {
    // It may have been copied after all.
    if (traits.has(Trait::Part)) traits.add(Trait::Small);
    traits.remove(Trait::Part);
    traits.remove(Trait::KeepsBuffer);
    traits.add(Trait::MaybeCopied);
    if (call.api.effect == Effect::ToAccelerator || !target.empty()) traits.remove(Trait::OnCpu);
  }
  return result;
}

}  // namespace torchleak
