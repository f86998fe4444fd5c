#include "analysis/python/semantics/torch/modules.h"

#include "analysis/python/machine/control_flow.h"
#include "analysis/python/semantics/python/attributes.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/torch/hooks.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {

Value Modules::module_method(const LibraryCall& call, ObjectId module) {
  switch (call.api.effect) {
    case Effect::Parameters: return members(module, words::kParameter, false);
    case Effect::NamedParameters: return members(module, words::kParameter, true);
    case Effect::Buffers: return members(module, words::kBuffer, false);
    case Effect::NamedBuffers: return members(module, words::kBuffer, true);
    case Effect::Modules: return members(module, words::kSubmodule, false);
    case Effect::NamedModules: return members(module, words::kSubmodule, true);
    case Effect::Eval: heap_[module].traits.add(Trait::InEval); return module;
    case Effect::Train:
      // Trainers have a `train` too.
      if (call.arguments.list.size() > 2) return calls_.call_unknown(module, call.arguments);
      heap_[module].traits.remove(Trait::InEval);
      return module;
    default: break;
  }
  // Data frames and Function classes have an `apply` too; they do not get just one function.
  const Value visitor = call.arguments.at(1);
  if (!heap_.any(visitor, &Object::is_callable) || call.arguments.list.size() != 2)
    return calls_.call_unknown({}, call.arguments);
  control_.run_passes({.reason = RepeatReason::Structure}, [&] {
    const bool is_module = heap_[module].kind == ObjectKind::Module;
    const ObjectId member = vm_.assume(module, EdgeKind::Field, {words::kSubmodule},
                                       is_module ? ObjectKind::Module : ObjectKind::Unknown);
    heap_[member].traits.add(Trait::EveryModule);
    calls_.call(visitor, Arguments::of({member}));
    return false;
  });
  return module;
}

ObjectId Modules::construct_module(const LibraryCall& call) {
  const ObjectId module = vm_.make(ObjectKind::Module);
  heap_[module].api = &call.api;
  heap_[module].name = call.name;
  if (call.api.effect == Effect::StatelessModule) heap_[module].traits.add(Trait::Stateless);
  if (call.api.traits.has(ApiTrait::Large) || heap_.any_has(call.arguments.at(0), Trait::Logits))
    heap_[module].traits.add(Trait::Logits);
  if (call.api.traits.has(ApiTrait::KeepsBuffer) &&
      vm_.text_of(call.option(names_.reduction)) != names_.unreduced)
    heap_[module].traits.add(Trait::KeepsBuffer);
  const Value placement = call.arguments.named(names_.device_map);
  if (!placement.empty() && placement.only() != vm_.none() && !tensors_.names_cpu(placement))
    heap_[module].traits.add(Trait::Moved);
  if (starts_with_any(vm_.text_of(placement), names_.spreading_maps)) heap_[module].traits.add(Trait::Spread);
  if (call.api.traits.has(ApiTrait::Frozen)) heap_[module].traits.add(Trait::Frozen);
  for (const Argument& argument : call.arguments.list) {
    const bool is_collection = heap_.any(argument.value, &Object::is_container);
    if (call.api.effect != Effect::ModuleList) {
      vm_.link_all(module, EdgeKind::Capture,
                   argument.value.where([&](ObjectId id) { return heap_[id].kind == ObjectKind::Module; }));
    } else if (heap_.any_is(argument.value, ObjectKind::Dict)) {
      containers_.merge_entries(module, argument.value);
    } else if (is_collection) {
      containers_.extend(module, argument.value);
    } else {
      containers_.append(module, argument.value);
    }
  }
  if (call.api.effect == Effect::ModuleList && !call.arguments.is_open && holds_only_stateless_layers(module))
    heap_[module].traits.add(Trait::Stateless);
  return module;
}

// An empty list is there to be filled.
bool Modules::holds_only_stateless_layers(ObjectId module) const {
  bool has_layers = false;
  for (const EdgeId id : heap_.out_of(module)) {
    const Object& member = heap_[heap_[id].to];
    if (member.is_plain()) continue;
    if (!member.has(Trait::Stateless)) return false;
    has_layers = true;
  }
  return has_layers;
}

// Its own model, or that of a base class that has no weights.
const Api* Modules::model_of(ObjectId module) {
  const Object& object = heap_[module];
  if (!object.type) return object.api;
  for (const ObjectId base : run_.lineages[object.type]) {
    if (heap_[base].does(Effect::StatelessModule)) return heap_[base].api;
  }
  return object.api;
}

// Freezing a module, or putting it in evaluation mode, reaches its members through their origin.
void Modules::adopt_members(ObjectId module, const Value& members) {
  for (const ObjectId id : members) {
    if (heap_[module].does(Effect::ModuleList)) vm_.learn_kind(id, Receiver::Module);
    Object& member = heap_[id];
    const bool is_registered = member.kind == ObjectKind::Module || member.has(Trait::Parameter) ||
                               (member.kind == ObjectKind::Unknown && !member.has(Trait::Computed));
    if (is_registered && !member.has(Trait::Stateless) && heap_[module].does(Effect::ModuleList))
      heap_[module].traits.remove(Trait::Stateless);
    if (is_registered && !member.origin && id != module) member.origin = module;
  }
}

Value Modules::call_module(ObjectId module, const Arguments& arguments) {
  vm_.note_model();
  const size_t event = run_.events.size();
  vm_.record(EventKind::ModuleCall, module, heap_.origin_with(module, Trait::InEval));
  const ScopedValue in_scope(vm_.scope, vm_.open_scope({.kind = ScopeKind::Forward, .subject = module}));
  for (const size_t hook : hooks_.hooks_on(module, Effect::ForwardPreHook))
    hooks_.fire_forward_hook(hook, arguments, {});
  const Value inner = call_hooked_members(module, arguments);
  const std::optional<Value> custom = classes_.call_special(module, words::kCall, arguments);
  Value output = custom ? *custom : run_forward(module, arguments);
  if (output.only() && heap_[output.only()].is_tensor_like()) tensors_.derive(output.only(), inner);
  for (const size_t hook : hooks_.hooks_on(module, Effect::ForwardHook)) {
    const Value replaced = hooks_.fire_forward_hook(hook, arguments, output).where([&](ObjectId id) {
      return !heap_[id].is_plain();
    });
    if (!replaced.empty()) output = replaced;
  }
  hooks_.copy_backward_hooks(module, output);
  run_.events[event].result = output.first();
  return output;
}

// A library's `forward` or the like, which runs the module but not its hooks.
Value Modules::call_unseen_method(ObjectId module, const Arguments& arguments) {
  vm_.note_model();
  const size_t event = run_.events.size();
  vm_.record(EventKind::ModuleCall, module, heap_.origin_with(module, Trait::InEval));
  const ScopedValue in_scope(vm_.scope, vm_.open_scope({.kind = ScopeKind::Forward, .subject = module}));
  const Value output = heap_[module].does(Effect::ModuleList) ? run_forward(module, arguments)
                                                              : opaque_output(module, arguments);
  run_.events[event].result = output.first();
  return output;
}

// Layers that were only ever seen through their model run whenever the model does.
Value Modules::call_hooked_members(ObjectId module, const Arguments& arguments) {
  Value targets;
  for (const Registration& registration : run_.registrations) {
    if (registration.target != module && hooks_.applies_to(registration, module))
      targets.add(registration.target);
  }
  Value outputs;
  if (targets.empty() || in_hooked_member_) return outputs;
  const ScopedValue once(in_hooked_member_, true);
  for (const ObjectId target : targets) outputs.add(call_module(target, arguments));
  return outputs;
}

Value Modules::run_forward(ObjectId module, const Arguments& arguments) {
  const Value forward =
      heap_[module].kind == ObjectKind::Module ? attributes_.defined_field(module, names_.forward) : Value();
  if (!forward.empty()) {
    const uint32_t cut_before = vm_.unfollowed_calls();
    const Value output = calls_.call(forward, arguments);
    const ObjectId only = output.only();
    const bool is_lost =
        vm_.unfollowed_calls() != cut_before && only && heap_[only].kind == ObjectKind::Unknown;
    if (is_lost && vm_.gradients) vm_.link(only, EdgeKind::Derives, module);
    return output;
  }
  const std::vector<Value> layers =
      heap_[module].does(Effect::ModuleList) ? containers_.elements_of(module) : std::vector<Value>();
  if (layers.empty()) return opaque_output(module, arguments);
  Value output = arguments.at(0);
  for (const Value& layer : layers) {
    for (const ObjectId id : layer) vm_.learn_kind(id, Receiver::Module);
    output = calls_.call(layer, Arguments::of({output}));
  }
  return output;
}

ObjectId Modules::opaque_output(ObjectId module, const Arguments& arguments) {
  const Api* api = model_of(module);
  const Flags<ApiTrait> details = api != nullptr ? api->traits : Flags<ApiTrait>();
  const ScopedValue mode(vm_.gradients, vm_.gradients && !details.has(ApiTrait::CutsGraph));
  const ObjectId output = tensors_.compute({}, arguments, !details.has(ApiTrait::AnyInput));
  const Object& layer = heap_[module];
  Traits& traits = heap_[output].traits;
  traits.remove(Trait::Small);
  traits.add(Trait::FromModel);
  if (api == nullptr || api->saves_inputs) traits.add(Trait::SavesInputs);
  const bool is_stateless =
      layer.has(Trait::Stateless) || (api != nullptr && api->effect == Effect::StatelessModule);
  if (is_stateless && arguments.positional_count() > 1) traits.add(Trait::Small);
  if (layer.api == nullptr || layer.does(Effect::Model) || details.has(ApiTrait::Several))
    traits.add(Trait::MaybeTuple);
  traits.add(layer.traits.only({Trait::Logits, Trait::KeepsBuffer}));
  bool has_weights = !is_stateless;
  for (ScopeId scope = vm_.scope; (scope = timeline_.enclosing(scope, ScopeKind::Forward));
       scope = timeline_[scope].parent) {
    has_weights &= !heap_.origin_with(timeline_[scope].subject, Trait::Frozen);
  }
  if (vm_.gradients && has_weights) vm_.link(output, EdgeKind::Derives, module);
  return output;
}

// One object stands for all of a module's parameters, buffers or submodules.
ObjectId Modules::member_of(ObjectId module, Symbol slot) {
  const bool is_layer = slot == words::kSubmodule;
  const ObjectId member =
      vm_.assume(module, EdgeKind::Field, {slot}, is_layer ? ObjectKind::Module : ObjectKind::Tensor);
  heap_[member].traits.add(is_layer                    ? Trait::EveryModule
                           : slot == words::kParameter ? Trait::Parameter
                                                       : Trait::Weight);
  return member;
}

ObjectId Modules::members(ObjectId module, Symbol slot, bool is_named) {
  const ObjectId member = member_of(module, slot);
  const ObjectId list = vm_.make(ObjectKind::List, {Trait::Structure});
  const auto name = [&] { return vm_.assume(member, EdgeKind::Field, {words::kName}, ObjectKind::Plain); };
  vm_.link(list, EdgeKind::Element, is_named ? containers_.tuple_of({name(), member}) : member);
  return list;
}

ObjectId Modules::owner_if_forward(ObjectId object) {
  const Object& method = heap_[object];
  if (method.kind != ObjectKind::Unknown || method.name != names_.forward || !method.origin) return object;
  return heap_[method.origin].kind == ObjectKind::Module ? method.origin : object;
}

ObjectId Modules::deep_copy(ObjectId original) {
  const Object& source = heap_[original];
  if (source.is_plain()) return original;
  if (source.kind == ObjectKind::Tensor) return tensors_.copy_tensor(original, false);
  const bool is_weights = source.kind == ObjectKind::Module || source.has(Trait::StateDict);
  if (!is_weights && source.is_container() && vm_.budget.nesting <= limits::kNesting) {
    const ScopedValue deeper(vm_.budget.nesting, vm_.budget.nesting + (limits::kNesting / 2));
    const ObjectId copy = vm_.make(source.kind);
    for (const EdgeId id : containers_.element_edges(original))
      vm_.link(copy, EdgeKind::Element, deep_copy(heap_[id].to), heap_[id].slot);
    return copy;
  }
  if (!is_weights) return vm_.unknown();
  const ObjectId copy = vm_.make(
      source.kind, source.traits.only({Trait::StateDict, Trait::Frozen, Trait::InEval, Trait::Stateless}));
  heap_[copy].traits.add(Trait::WeightCopy);
  heap_[copy].api = source.api;
  vm_.link(copy, EdgeKind::Copies, original);
  return copy;
}

}  // namespace torchleak
