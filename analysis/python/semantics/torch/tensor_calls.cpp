#include "analysis/python/semantics/torch/tensor_calls.h"

#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/modules.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {
namespace {

// The arguments, with those blanked that do not pass on their graph.
Arguments graph_sources(const LibraryCall& call) {
  Arguments sources = call.arguments;
  size_t position = 0;
  for (Argument& argument : sources.list) {
    if (argument.keyword.empty() ? std::ranges::count(call.api.positions_without_graph, position++) > 0
                                 : std::ranges::count(call.api.keywords_without_graph, argument.keyword) > 0)
      argument.value = {};
  }
  return sources;
}

}  // namespace

ObjectId TensorCalls::create_tensor(const LibraryCall& call) {
  const Arguments& arguments = call.arguments;
  const ObjectId tensor = vm_.make(ObjectKind::Tensor);
  heap_[tensor].api = &call.api;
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
  const Api* type = integer_type_asked_for(call);
  const bool is_large = (type != nullptr ? type->traits : call.api.traits).has(ApiTrait::Large);
  if (effect == Effect::Create && (type == nullptr || is_large)) return create_tensor(call);
  if (effect == Effect::Discrete || type != nullptr || follows_integers(call))
    return discrete_result(call, is_large);
  if (effect == Effect::Parameter && !call.is_method) {
    const bool is_frozen = conditions_.truth(call.arguments.at(1, names_.requires_grad)) == false;
    return vm_.make(ObjectKind::Tensor,
                    is_frozen ? Traits{Trait::Parameter, Trait::Frozen} : Traits{Trait::Parameter});
  }
  if (effect > Effect::ReduceKeepingBuffer) {
    return calls_.for_each_alternative(subject, [&](ObjectId tensor) { return tensor_method(call, tensor); });
  }
  if (call.api.receiver == Receiver::Distribution && !call.is_method) return make_distribution(call);
  if (call.api.receiver == Receiver::Module && call.is_method && heap_.any_is(subject, ObjectKind::Module))
    return modules_.call_unseen_method(subject.first(), call.arguments.after(0));
  return computed_result(call);
}

// A type is given as an object or by its dotted name.
const Api* TensorCalls::integer_type(const Value& type) const {
  if (!type.only()) return nullptr;
  const Object& object = heap_[type.only()];
  const Api* api = object.kind == ObjectKind::External ? object.api : nullptr;
  if (const Symbol name = vm_.text_of(type); !name.empty()) api = knowledge_.models.function(name);
  const bool is_integer =
      api != nullptr && (api->effect == Effect::IndexType || api->traits.has(ApiTrait::IntegerType));
  return is_integer ? api : nullptr;
}

const Api* TensorCalls::integer_type_asked_for(const LibraryCall& call) const {
  const Api* type = integer_type(call.option(names_.dtype));
  if (call.api.effect != Effect::Convert && call.api.effect != Effect::View) return type;
  for (size_t position = 1; type == nullptr && position < call.arguments.positional_count(); ++position)
    type = integer_type(call.arguments.at(position));
  return type;
}

// As `x.type_as(labels)` and `x.to(labels.dtype)` do.
bool TensorCalls::follows_integers(const LibraryCall& call) const {
  if (call.api.effect != Effect::Convert) return false;
  return std::ranges::any_of(call.arguments.after(0).list, [&](const Argument& argument) {
    ObjectId example = argument.value.only();
    if (example && heap_[example].kind == ObjectKind::Plain) {
      const ir::Instruction* read = heap_[example].born.site.instruction;
      example = read != nullptr && read->name == names_.dtype ? heap_[example].origin : ObjectId();
    }
    return example && heap_[example].has(Trait::NonDifferentiable) && heap_[example].has(Trait::Small);
  });
}

// Indices and masks count as small. Narrow integers hold images and quantized weights, and do not.
ObjectId TensorCalls::discrete_result(const LibraryCall& call, bool is_large) {
  const ObjectId result = vm_.make(ObjectKind::Tensor, {Trait::NonDifferentiable});
  const Value subject = call.subject();
  if (!is_large || heap_.any_has(subject, Trait::Small) || heap_.any_has(subject, Trait::Part)) {
    heap_[result].traits.add(Trait::Small);
    return result;
  }
  heap_[result].origin = subject.first();
  const Value device = call.arguments.at(1, names_.device);
  const bool stays = device.empty() || integer_type(device) != nullptr;
  if (stays ? heap_.any_has(subject, Trait::OnCpu) : tensors_.names_cpu(device))
    heap_[result].traits.add(Trait::OnCpu);
  return result;
}

// It is no tensor, but what is computed from it gets the graphs of its parameters.
ObjectId TensorCalls::make_distribution(const LibraryCall& call) {
  const ObjectId distribution = vm_.make(ObjectKind::Instance);
  heap_[distribution].api = &call.api;
  for (const Argument& argument : call.arguments.list) {
    for (const ObjectId id : argument.value) {
      if (heap_[id].api != nullptr && heap_[id].api->receiver == Receiver::Distribution) {
        for (const EdgeId inner : containers_.element_edges(id))
          vm_.link(distribution, EdgeKind::Element, heap_[inner].to);
      } else if (!heap_[id].is_plain()) {
        vm_.link(distribution, EdgeKind::Element, id);
      }
    }
  }
  return distribution;
}

ObjectId TensorCalls::computed_result(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  const bool is_tensor = call.is_method ? heap_.any_is(call.subject(), ObjectKind::Instance) &&
                                              call.api.receiver == Receiver::Distribution
                                        : call.api.receiver == Receiver::Tensor;
  const Arguments sources = graph_sources(call);
  const ObjectId id =
      tensors_.compute(sources.at(call.api.argument, call.api.keyword), sources.after(0), is_tensor);
  Traits& traits = heap_[id].traits;
  if (call.api.traits.has(ApiTrait::AddsTerms)) {
    for (const EdgeId edge : heap_.out_of(id)) heap_[edge].is_term = true;
  }
  if (call.api.traits.has(ApiTrait::Enlarges)) note_enlargement(call, id);
  if (call.api.traits.has(ApiTrait::Several)) traits.add(Trait::MaybeTuple);
  if (call.api.saves_inputs) traits.add(Trait::SavesInputs);
  if (effect == Effect::WithIndices) traits.add(Trait::HasIndices);
  const bool is_unreduced = vm_.text_of(call.option(names_.reduction)) == names_.unreduced;
  if (effect != Effect::Compute && !is_unreduced && !call.api.traits.has(ApiTrait::Large))
    traits.add(Trait::Small);
  if (effect == Effect::ReduceKeepingBuffer && !is_unreduced) traits.add(Trait::KeepsBuffer);
  return id;
}

// The subject is one tensor that is repeated, or a sequence of tensors that are joined.
void TensorCalls::note_enlargement(const LibraryCall& call, ObjectId result) {
  const auto is_named = [&](ObjectId tensor) {
    for (const EdgeId id : heap_.into(tensor)) {
      if (heap_[id].kind == EdgeKind::Field) return true;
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
      if (heap_[id].may_be_tensor() && is_named(id)) vm_.record(EventKind::Enlarged, result, id);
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
    case Effect::Detach: {
      if (call.api.traits.has(ApiTrait::ImpliesGraph)) autograd_.presume_attached(tensor);
      const ObjectId leaf = tensors_.alias(tensor, false);
      if (conditions_.truth(call.option(names_.requires_grad)) == true)
        tensors_.set_requires_grad(leaf, true);
      return leaf;
    }
    case Effect::ToArray: {
      const ObjectId array = tensors_.alias(tensor, false);
      heap_[array].traits.add({Trait::Array, Trait::OnCpu});
      return array;
    }
    case Effect::Copy: return tensors_.copy_tensor(tensor, true);
    case Effect::Gradient: return vm_.make(input.kind, {Trait::Gradient, Trait::Computed});
    case Effect::InPlace:
      for (const Argument& argument : graph_sources(call).after(0).list)
        tensors_.derive(tensor, argument.value);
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
  if (!input.is_tensor_like() && (!copies || input.has(Trait::MovedInPlace))) return tensor;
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
    traits.add(input.traits.only({Trait::Moved}));
    if (call.api.effect == Effect::ToAccelerator || !target.empty()) traits.remove(Trait::OnCpu);
  }
  return result;
}

}  // namespace torchleak
