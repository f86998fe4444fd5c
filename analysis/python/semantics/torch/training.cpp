#include "analysis/python/semantics/torch/training.h"

#include "analysis/python/machine/control_flow.h"
#include "analysis/python/semantics/entries.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/namespaces.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/modules.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {

// A pipeline schedule gives the loss function each micro-batch's output, and backpropagates its result.
Value Training::run_loss_function(const LibraryCall& call) {
  const Value function =
      call.subject().where([&](ObjectId id) { return heap_[id].is_callable() || heap_[id].is_instance(); });
  control_.run_passes({.reason = RepeatReason::Framework}, [&] {
    const ObjectId output = vm_.make(ObjectKind::Tensor, {Trait::MaybeTuple});
    if (vm_.gradients) heap_[output].traits.add(Trait::Attached);
    const Value losses = calls_.call(function, Arguments::of({output, vm_.unknown()}));
    std::vector<ObjectId> roots(losses.begin(), losses.end());
    roots.push_back(output);
    if (vm_.gradients) autograd_.backpropagate(roots, {});
    return true;
  });
  return vm_.unknown();
}

Value Training::make_optimizer(const LibraryCall& call) {
  const ObjectId optimizer = vm_.make(ObjectKind::Optimizer);
  vm_.link_all(optimizer, EdgeKind::Capture, call.arguments.at(0));
  return optimizer;
}

Value Training::step(const LibraryCall& call) {
  calls_.call(call.arguments.at(1).where([&](ObjectId id) { return heap_[id].is_callable(); }), {});
  vm_.record(EventKind::OptimizerStep, call.arguments.at(0).first());
  return vm_.unknown();
}

Value Training::zero_grad(const LibraryCall& call) {
  vm_.record(EventKind::ZeroGrad, call.arguments.at(0).first());
  return vm_.none();
}

Value Training::make_loader(const LibraryCall& call) {
  const ObjectId loader = vm_.make(ObjectKind::Iterator);
  heap_[loader].api = &call.api;
  return loader;
}

Value Training::load(const LibraryCall& call) {
  const bool is_on_cpu =
      tensors_.names_cpu(call.arguments.at(1, names_.map_location)) ||
      heap_.any(call.arguments.at(1, names_.map_location), &Object::is_callable) ||
      (call.api.receiver == Receiver::Container && (call.arguments.at(1, names_.device).empty() ||
                                                    tensors_.names_cpu(call.arguments.at(1, names_.device))));
  return vm_.make(ObjectKind::Unknown,
                  is_on_cpu ? Traits{Trait::Loaded, Trait::OnCpu} : Traits{Trait::Loaded});
}

Value Training::load_state_dict(const LibraryCall& call) {
  // With `assign=True` the model takes over the tensors themselves.
  if (conditions_.truth(call.option(names_.assign)) != true) mark_state_dict(call.subject());
  return vm_.plain();
}

Value Training::gather_state_dict(const LibraryCall& call) {
  const ObjectId dict = vm_.make(ObjectKind::Dict, {Trait::StateDict, Trait::Gathered, Trait::WeightCopy});
  vm_.link(dict, EdgeKind::Element, vm_.make(ObjectKind::Tensor, {Trait::WeightCopy}, dict),
           {.key = vm_.plain()});
  if (call.api.effect == Effect::CyclicStateDict) vm_.record(EventKind::LibraryCycle, dict);
  return dict;
}

Value Training::make_trainer(const LibraryCall& call) {
  const ObjectId trainer = calls_.call_unknown({}, call.arguments).first();
  heap_[trainer].kind = ObjectKind::Instance;
  heap_[trainer].traits.add(Trait::KeepsArguments);
  return trainer;
}

Value Training::fit(const LibraryCall& call) {
  // Lightning's trainer keeps the model that it has fitted.
  if (const ObjectId trainer = call.arguments.at(0).only();
      trainer && heap_[trainer].has(Trait::KeepsArguments))
    vm_.link_all(trainer, EdgeKind::Capture, call.arguments.at(1).where([&](ObjectId id) {
      return heap_[id].kind == ObjectKind::Module;
    }));
  control_.run_passes({.reason = RepeatReason::Framework}, [&] {
    vm_.record(EventKind::OptimizerStep, call.arguments.at(0).first());
    return false;
  });
  return calls_.call_unknown({}, call.arguments.after(0));
}

Value Training::gather(const LibraryCall& call) {
  if (call.is_method && heap_.any_has(call.subject(), Trait::Parameter)) {
    vm_.record(EventKind::GatherBegan, call.subject().first());
    return vm_.none();
  }
  for (const ObjectId id : call.subject()) {
    const Api* field = knowledge_.models.attribute(heap_[id].name, Receiver::Module);
    if (heap_[id].kind != ObjectKind::Unknown || field == nullptr || field->effect != Effect::Parameter)
      continue;
    vm_.learn_kind(id, Receiver::Tensor);
    heap_[id].traits.add(Trait::Parameter);
  }
  const ObjectId manager = vm_.make(ObjectKind::Manager);
  heap_[manager].api = &call.api;
  const ObjectId source = call.is_method ? ObjectId() : heap_[namespaces_.external(call.name)].origin;
  if (source) heap_[manager].origin = calls_.call(source, call.arguments).only();
  return manager;
}

Value Training::release(const LibraryCall& call) {
  vm_.record(EventKind::GatherEnded, call.subject().first());
  return vm_.none();
}

Value Training::prepare(const LibraryCall& call) {
  const Arguments given = call.is_method ? call.arguments.after(0) : call.arguments;
  if (call.api.keyword.empty() && given.list.size() == 1 && !given.is_open) return given.at(0);
  const ObjectId prepared = vm_.make(ObjectKind::Tuple);
  if (!call.api.keyword.empty())
    containers_.append(prepared, call.subject().empty() ? vm_.unknown() : call.subject());
  for (size_t index = 0; call.api.keyword.empty() && index < given.positional_count(); ++index)
    containers_.append(prepared, given.at(index));
  return prepared;
}

Value Training::add_step_callback(const LibraryCall& call) {
  entries_.add_step_callback(call.subject());
  return calls_.call_unknown({}, call.arguments);
}

ObjectId Training::state_dict(const LibraryCall& call, ObjectId module) {
  const ObjectId dict = vm_.make(ObjectKind::Dict, {Trait::StateDict}, module);
  const ObjectId parameter = modules_.member_of(module, words::kParameter);
  const bool keeps_variables = conditions_.truth(call.arguments.named(names_.keep_vars)) == true;
  if (keeps_variables) heap_[dict].traits.add(Trait::KeepsVariables);
  const ObjectId name = vm_.assume(parameter, EdgeKind::Field, {words::kName}, ObjectKind::Plain);
  vm_.link(dict, EdgeKind::Element, keeps_variables ? parameter : tensors_.alias(parameter, false),
           {.key = name});
  return dict;
}

// Being loaded into a model shows that a value, and whatever it was taken from, holds weights.
void Training::mark_state_dict(const Value& value) {
  const auto mark = [&](ObjectId id) {
    for (; id && heap_[id].kind != ObjectKind::Module; id = heap_[id].origin) {
      Object& holder = heap_[id];
      if (holder.has(Trait::StateDict) ||
          (holder.kind != ObjectKind::Unknown && holder.kind != ObjectKind::Dict))
        break;
      holder.traits.add(Trait::StateDict);
    }
  };
  for (const ObjectId id : value) {
    mark(id);
    for (const EdgeId edge : containers_.element_edges(id)) mark(heap_[heap_[edge].to].origin);
  }
}

}  // namespace torchleak
