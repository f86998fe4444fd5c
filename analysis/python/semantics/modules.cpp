// Modules, optimizers and state dicts.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

Value Interpreter::module_call(const LibraryCall& call) {
  const Arguments& arguments = call.arguments;
  const Effect effect = call.api.effect;
  if (effect <= Effect::ModuleList) return construct_module(call);
  switch (effect) {
    case Effect::Optimizer: {
      const ObjectId optimizer = make(ObjectKind::Optimizer);
      link_all(optimizer, EdgeKind::Capture, arguments.at(0));
      return optimizer;
    }
    case Effect::OptimizerStep:
      this->call(arguments.at(1).where([&](ObjectId id) { return heap_[id].is_callable(); }), {});
      record(EventKind::OptimizerStep, arguments.at(0).first());
      return unknown();
    case Effect::ZeroGrad: record(EventKind::ZeroGrad, arguments.at(0).first()); return none();
    case Effect::Loader: {
      const ObjectId loader = make(ObjectKind::Iterator);
      heap_[loader].api = &call.api;
      return loader;
    }
    case Effect::Load: {
      const bool is_on_cpu =
          names_cpu(arguments.at(1, words::kMapLocation)) ||
          any(arguments.at(1, words::kMapLocation), &Object::is_callable) ||
          (call.api.receiver == Receiver::Container &&
           (arguments.at(1, words::kDevice).empty() || names_cpu(arguments.at(1, words::kDevice))));
      return make(ObjectKind::Unknown,
                  is_on_cpu ? Traits{Trait::Loaded, Trait::OnCpu} : Traits{Trait::Loaded});
    }
    case Effect::LoadStateDict:
      // With `assign=True` the model takes over the tensors themselves.
      if (truth(arguments.named(words::kAssign)) != true) mark_state_dict(call.subject());
      return plain();
    case Effect::GatheredStateDict:
    case Effect::CyclicStateDict: {
      const ObjectId dict = make(ObjectKind::Dict, {Trait::StateDict, Trait::Gathered, Trait::WeightCopy});
      link(dict, EdgeKind::Element, make(ObjectKind::Tensor, {Trait::WeightCopy}, dict), {.key = plain()});
      if (effect == Effect::CyclicStateDict) record(EventKind::LibraryCycle, dict);
      return dict;
    }
    case Effect::Trainer: {
      const ObjectId trainer = call_unknown({}, arguments).first();
      heap_[trainer].kind = ObjectKind::Instance;
      return trainer;
    }
    case Effect::Fit:
      run_passes({.reason = RepeatReason::Framework}, [&] {
        record(EventKind::OptimizerStep, arguments.at(0).first());
        return false;
      });
      return call_unknown({}, arguments.after(0));
    case Effect::Gather:
      if (call.is_method && any_has(call.subject(), Trait::Parameter)) {
        record(EventKind::GatherBegan, call.subject().first());
        return none();
      } else {
        for (const ObjectId id : call.subject()) {
          const Api* field = knowledge_.models.attribute(heap_[id].name, Receiver::Module);
          if (heap_[id].kind != ObjectKind::Unknown || field == nullptr || field->effect != Effect::Parameter)
            continue;
          learn_kind(id, Receiver::Tensor);
          heap_[id].traits.add(Trait::Parameter);
        }
        const ObjectId manager = make(ObjectKind::Manager);
        heap_[manager].api = &call.api;
        return manager;
      }
    case Effect::Release: record(EventKind::GatherEnded, call.subject().first()); return none();
    case Effect::Prepare: {
      const Arguments given = call.is_method ? arguments.after(0) : arguments;
      if (call.api.keyword.empty() && given.list.size() == 1 && !given.is_open) return given.at(0);
      const ObjectId prepared = make(ObjectKind::Tuple);
      if (!call.api.keyword.empty()) append(prepared, call.subject().empty() ? unknown() : call.subject());
      for (size_t index = 0; call.api.keyword.empty() && index < given.positional_count(); ++index)
        append(prepared, given.at(index));
      return prepared;
    }
    case Effect::StepCallback: step_callbacks_.push_back(call.subject()); return call_unknown({}, arguments);
    case Effect::LossCallback: return run_loss_function(call);
    case Effect::Dataset:
    case Effect::OutOfMemory: return unknown();
    default:
      return for_each_alternative(call.subject(),
                                  [&](ObjectId module) { return module_method(call, module); });
  }
}

Value Interpreter::module_method(const LibraryCall& call, ObjectId module) {
  if (heap_[module].is_plain()) return {};
  switch (call.api.effect) {
    case Effect::Parameters: return members(module, words::kParameter, false);
    case Effect::NamedParameters: return members(module, words::kParameter, true);
    case Effect::Buffers: return members(module, words::kBuffer, false);
    case Effect::NamedBuffers: return members(module, words::kBuffer, true);
    case Effect::Modules: return members(module, words::kSubmodule, false);
    case Effect::NamedModules: return members(module, words::kSubmodule, true);
    case Effect::StateDict: return state_dict(call, module);
    case Effect::Eval: heap_[module].traits.add(Trait::InEval); return module;
    case Effect::Train:
      // Trainers have a `train` too.
      if (call.arguments.list.size() > 2) return call_unknown(module, call.arguments);
      heap_[module].traits.remove(Trait::InEval);
      return module;
    default: break;
  }
  // Data frames and Function classes have an `apply` too; they do not get just one function.
  const Value visitor = call.arguments.at(1);
  if (!any(visitor, &Object::is_callable) || call.arguments.list.size() != 2)
    return call_unknown({}, call.arguments);
  run_passes({.reason = RepeatReason::Structure}, [&] {
    const bool is_module = heap_[module].kind == ObjectKind::Module;
    const ObjectId member = assume(module, EdgeKind::Field, {words::kSubmodule},
                                   is_module ? ObjectKind::Module : ObjectKind::Unknown);
    heap_[member].traits.add(Trait::EveryModule);
    this->call(visitor, Arguments::of({member}));
    return false;
  });
  return module;
}

ObjectId Interpreter::construct_module(const LibraryCall& call) {
  const ObjectId module = make(ObjectKind::Module);
  heap_[module].api = &call.api;
  heap_[module].name = call.name;
  if (call.api.effect == Effect::StatelessModule) heap_[module].traits.add(Trait::Stateless);
  for (const Argument& argument : call.arguments.list) {
    const bool is_collection = any(argument.value, &Object::is_container);
    if (call.api.effect != Effect::ModuleList) {
      link_all(module, EdgeKind::Capture,
               argument.value.where([&](ObjectId id) { return heap_[id].kind == ObjectKind::Module; }));
    } else if (any_is(argument.value, ObjectKind::Dict)) {
      merge_entries(module, argument.value);
    } else if (is_collection) {
      extend(module, argument.value);
    } else {
      append(module, argument.value);
    }
  }
  return module;
}

// Freezing a module, or putting it in evaluation mode, reaches its members through their origin.
void Interpreter::adopt_members(ObjectId module, const Value& members) {
  for (const ObjectId id : members) {
    if (heap_[module].does(Effect::ModuleList)) learn_kind(id, Receiver::Module);
    Object& member = heap_[id];
    const bool is_registered = member.kind == ObjectKind::Module || member.has(Trait::Parameter) ||
                               (member.kind == ObjectKind::Unknown && !member.has(Trait::Computed));
    if (is_registered && !member.origin && id != module) member.origin = module;
  }
}

Value Interpreter::call_module(ObjectId module, const Arguments& arguments) {
  step_cost_ = 1;
  const size_t event = run_.events.size();
  record(EventKind::ModuleCall, module, heap_.origin_with(module, Trait::InEval));
  const ScopedValue in_scope(scope_, open_scope({.kind = ScopeKind::Forward, .subject = module}));
  for (const size_t hook : hooks_on(module, Effect::ForwardPreHook)) fire_forward_hook(hook, arguments, {});
  const Value inner = call_hooked_members(module, arguments);
  const std::optional<Value> custom = call_special(module, words::kCall, arguments);
  Value output = custom ? *custom : run_forward(module, arguments);
  if (output.only() && heap_[output.only()].is_tensor_like()) derive(output.only(), inner);
  for (const size_t hook : hooks_on(module, Effect::ForwardHook)) {
    const Value replaced =
        fire_forward_hook(hook, arguments, output).where([&](ObjectId id) { return !heap_[id].is_plain(); });
    if (!replaced.empty()) output = replaced;
  }
  copy_backward_hooks(module, output);
  run_.events[event].result = output.first();
  return output;
}

// Layers that were only ever seen through their model run whenever the model does.
Value Interpreter::call_hooked_members(ObjectId module, const Arguments& arguments) {
  Value targets;
  for (const Registration& registration : run_.registrations) {
    if (registration.target != module && applies_to(registration, module)) targets.add(registration.target);
  }
  Value outputs;
  if (targets.empty() || in_hooked_member_) return outputs;
  const ScopedValue once(in_hooked_member_, true);
  for (const ObjectId target : targets) outputs.add(call_module(target, arguments));
  return outputs;
}

Value Interpreter::run_forward(ObjectId module, const Arguments& arguments) {
  const Value forward =
      heap_[module].kind == ObjectKind::Module ? defined_field(module, words::kForward) : Value();
  if (!forward.empty()) {
    const uint32_t cut_before = cut_calls_;
    const Value output = call(forward, arguments);
    const ObjectId only = output.only();
    const bool is_lost = cut_calls_ != cut_before && only && heap_[only].kind == ObjectKind::Unknown;
    if (is_lost && gradients_) link(only, EdgeKind::Derives, module);
    return output;
  }
  const std::vector<Value> layers =
      heap_[module].does(Effect::ModuleList) ? elements_of(module) : std::vector<Value>();
  if (layers.empty()) return opaque_output(module, arguments);
  Value output = arguments.at(0);
  for (const Value& layer : layers) {
    for (const ObjectId id : layer) learn_kind(id, Receiver::Module);
    output = call(layer, Arguments::of({output}));
  }
  return output;
}

ObjectId Interpreter::opaque_output(ObjectId module, const Arguments& arguments) {
  const ObjectId output = compute({}, arguments, true);
  const Object& layer = heap_[module];
  Traits& traits = heap_[output].traits;
  traits.remove(Trait::Small);
  traits.add(Trait::SavesInputs);
  if (layer.has(Trait::Stateless) && arguments.positional_count() > 1) traits.add(Trait::Small);
  if (layer.api == nullptr || layer.does(Effect::Model)) traits.add(Trait::MaybeTuple);
  bool has_weights = !layer.has(Trait::Stateless);
  for (ScopeId scope = scope_; (scope = timeline_.enclosing(scope, ScopeKind::Forward));
       scope = timeline_[scope].parent) {
    has_weights &= !heap_.origin_with(timeline_[scope].subject, Trait::Frozen);
  }
  if (gradients_ && has_weights) link(output, EdgeKind::Derives, module);
  return output;
}

// One object stands for all of a module's parameters, buffers or submodules.
ObjectId Interpreter::member_of(ObjectId module, Symbol slot) {
  const bool is_layer = slot == words::kSubmodule;
  const ObjectId member =
      assume(module, EdgeKind::Field, {slot}, is_layer ? ObjectKind::Module : ObjectKind::Tensor);
  heap_[member].traits.add(is_layer                    ? Trait::EveryModule
                           : slot == words::kParameter ? Trait::Parameter
                                                       : Trait::Weight);
  return member;
}

ObjectId Interpreter::members(ObjectId module, Symbol slot, bool is_named) {
  const ObjectId member = member_of(module, slot);
  const ObjectId list = make(ObjectKind::List, {Trait::Structure});
  const auto name = [&] { return assume(member, EdgeKind::Field, {words::kName}, ObjectKind::Plain); };
  link(list, EdgeKind::Element, is_named ? tuple_of({name(), member}) : member);
  return list;
}

ObjectId Interpreter::state_dict(const LibraryCall& call, ObjectId module) {
  const ObjectId dict = make(ObjectKind::Dict, {Trait::StateDict}, module);
  const ObjectId parameter = member_of(module, words::kParameter);
  const bool keeps_variables = truth(call.arguments.named(words::kKeepVars)) == true;
  if (keeps_variables) heap_[dict].traits.add(Trait::KeepsVariables);
  const ObjectId name = assume(parameter, EdgeKind::Field, {words::kName}, ObjectKind::Plain);
  link(dict, EdgeKind::Element, keeps_variables ? parameter : alias(parameter, false), {.key = name});
  return dict;
}

// Being loaded into a model shows that a value, and whatever it was taken from, holds weights.
void Interpreter::mark_state_dict(const Value& value) {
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
    for (const EdgeId edge : element_edges(id)) mark(heap_[heap_[edge].to].origin);
  }
}

ObjectId Interpreter::deep_copy(ObjectId original) {
  const Object& source = heap_[original];
  if (source.is_plain()) return original;
  if (source.kind == ObjectKind::Tensor) return copy_tensor(original, false);
  const bool is_weights = source.kind == ObjectKind::Module || source.has(Trait::StateDict);
  if (!is_weights && source.is_container() && nesting_ <= limits::kNesting) {
    const ScopedValue deeper(nesting_, nesting_ + (limits::kNesting / 2));
    const ObjectId copy = make(source.kind);
    for (const EdgeId id : element_edges(original))
      link(copy, EdgeKind::Element, deep_copy(heap_[id].to), heap_[id].slot);
    return copy;
  }
  if (!is_weights) return unknown();
  const ObjectId copy = make(
      source.kind, source.traits.only({Trait::StateDict, Trait::Frozen, Trait::InEval, Trait::Stateless}));
  heap_[copy].traits.add(Trait::WeightCopy);
  heap_[copy].api = source.api;
  link(copy, EdgeKind::Copies, original);
  return copy;
}

}  // namespace torchleak
