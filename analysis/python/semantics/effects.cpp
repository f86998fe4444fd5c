#include "analysis/python/semantics/effects.h"

#include "analysis/python/semantics/python/builtins.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/container_calls.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/iteration.h"
#include "analysis/python/semantics/python/managers.h"
#include "analysis/python/semantics/python/records.h"
#include "analysis/python/semantics/python/releases.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/custom_functions.h"
#include "analysis/python/semantics/torch/hooks.h"
#include "analysis/python/semantics/torch/modules.h"
#include "analysis/python/semantics/torch/tensor_calls.h"
#include "analysis/python/semantics/torch/training.h"

namespace torchleak {

bool Effects::applies(const Variant& variant, const Arguments& arguments) {
  Value value = arguments.at(variant.position, variant.keyword);
  if (!variant.item.empty() && !value.empty()) {
    if (!value.only() || heap_[value.only()].kind != ObjectKind::Dict) return false;
    value = vm_.read(value.only(), EdgeKind::Element, {.key = vm_.constant(ir::Literal::Text, variant.item)});
  }
  switch (variant.test) {
    case ArgumentTest::Given: return !value.empty();
    case ArgumentTest::Absent: return value.empty() && !arguments.is_open;
    case ArgumentTest::True: return conditions_.truth(value) == true;
    case ArgumentTest::False: return conditions_.truth(value) == false;
    case ArgumentTest::Tensor: return value.only() && heap_[value.only()].kind == ObjectKind::Tensor;
  }
  return false;
}

Value Effects::apply(const LibraryCall& call) {
  for (const Variant& variant : call.api.variants) {
    if (applies(variant, call.arguments))
      return apply({*variant.api, call.arguments, call.is_method, call.is_attribute, call.name});
  }
  if (call.api.proves_receiver) {
    for (const ObjectId id : call.arguments.at(0, call.api.keyword)) vm_.learn_kind(id, call.api.receiver);
  }
  if (is_between(call.api.effect, Effect::Module, Effect::NamedBuffers) ||
      is_between(call.api.effect, Effect::StateDict, Effect::Release) ||
      is_between(call.api.effect, Effect::Backward, Effect::Grad))
    vm_.note_model();
  if (call.is_method && (call.api.effect == Effect::Identity ||
                         is_between(call.api.effect, Effect::Convert, Effect::ToAccelerator))) {
    for (const ObjectId id : call.subject()) {
      if (!heap_[id].is_plain()) releases_.note_move(call, id);
    }
  }
  if (call.api.traits.has(ApiTrait::AddsTerms)) {
    containers_.collect(call.subject());
    if (const ObjectId terms = call.subject().only(); terms && heap_[terms].kind == ObjectKind::Instance) {
      const ObjectId list = vm_.make(ObjectKind::List);
      for (const uint8_t turn : {0, 1}) containers_.append(list, iteration_.element(terms, turn));
      return apply({.api = call.api, .arguments = Arguments::of({list}), .name = call.name});
    }
  }
  // For a handler of one of the objects that the subject may be.
  const auto on_each = [&](auto& part, auto handler) {
    return calls_.for_each_alternative(call.subject(), [&](ObjectId subject) -> Value {
      if (heap_[subject].is_plain()) return call.api.effect >= Effect::List ? vm_.plain() : Value();
      if constexpr (requires { (part.*handler)(subject); }) {
        return (part.*handler)(subject);
      } else {
        return (part.*handler)(call, subject);
      }
    });
  };
  switch (call.api.effect) {
    case Effect::Plain: return builtins_.plain_result(call);
    case Effect::Identity: return call.subject();
    case Effect::Call: return builtins_.call_subject(call);
    case Effect::HandOver: return builtins_.hand_over(call);
    case Effect::Compute:
    case Effect::WithIndices:
    case Effect::Reduce:
    case Effect::ReduceKeepingBuffer:
    case Effect::View:
    case Effect::Part:
    case Effect::Convert:
    case Effect::ToHost:
    case Effect::ToAccelerator:
    case Effect::Copy:
    case Effect::Detach:
    case Effect::ToArray:
    case Effect::Discrete:
    case Effect::Create:
    case Effect::InPlace:
    case Effect::DetachInPlace:
    case Effect::RequireGrad:
    case Effect::Parameter:
    case Effect::Gradient: return tensor_calls_.tensor_call(call);
    case Effect::TensorClass: return tensor_calls_.create_tensor(call);
    case Effect::Backward:
    case Effect::Grad: return autograd_.backward_call(call);
    case Effect::GradFn: return on_each(autograd_, &Autograd::node_of);
    case Effect::NextFunctions: return on_each(autograd_, &Autograd::next_functions);
    case Effect::NoGrad:
    case Effect::EnableGrad:
    case Effect::SetGrad: return autograd_.gradient_mode(call);
    case Effect::PackHooks: return autograd_.install_pack_hook(call);
    case Effect::ApplyFunction: return on_each(custom_functions_, &CustomFunctions::apply_call);
    case Effect::SaveForBackward:
    case Effect::SavedTensors:
    case Effect::MarkDirty:
    case Effect::MarkNonDifferentiable: return on_each(custom_functions_, &CustomFunctions::context_call);
    case Effect::ForwardHook:
    case Effect::ForwardPreHook:
    case Effect::FullBackwardHook:
    case Effect::BackwardHook:
    case Effect::TensorHook:
    case Effect::PostAccumulateHook: return hooks_.register_hook(call);
    case Effect::RemoveHook: return hooks_.remove_hook(call);
    case Effect::Module:
    case Effect::StatelessModule:
    case Effect::Model:
    case Effect::ModuleList: return modules_.construct_module(call);
    case Effect::Parameters:
    case Effect::NamedParameters:
    case Effect::Buffers:
    case Effect::NamedBuffers:
    case Effect::Modules:
    case Effect::NamedModules:
    case Effect::Apply:
    case Effect::Eval:
    case Effect::Train: return on_each(modules_, &Modules::module_method);
    case Effect::StateDict: return on_each(training_, &Training::state_dict);
    case Effect::Optimizer: return training_.make_optimizer(call);
    case Effect::OptimizerStep: return training_.step(call);
    case Effect::ZeroGrad: return training_.zero_grad(call);
    case Effect::Loader: return training_.make_loader(call);
    case Effect::Load: return training_.load(call);
    case Effect::LoadStateDict: return training_.load_state_dict(call);
    case Effect::GatheredStateDict:
    case Effect::CyclicStateDict: return training_.gather_state_dict(call);
    case Effect::Trainer: return training_.make_trainer(call);
    case Effect::Fit: return training_.fit(call);
    case Effect::Gather: return training_.gather(call);
    case Effect::Release: return training_.release(call);
    case Effect::Prepare: return training_.prepare(call);
    case Effect::StepCallback: return training_.add_step_callback(call);
    case Effect::LossCallback: return training_.run_loss_function(call);
    case Effect::List:
    case Effect::Tuple:
    case Effect::Set:
    case Effect::Dict:
    case Effect::Deque:
    case Effect::Queue:
    case Effect::WeakContainer: return container_calls_.construct_container(call);
    case Effect::Record: return records_.construct(call);
    case Effect::RecordClass: return records_.make_class(call);
    case Effect::DefaultField: return records_.default_field(call);
    case Effect::Fold: return builtins_.fold(call);
    case Effect::EnterContext: return managers_.enter_on_stack(call.arguments.at(0), call.subject());
    case Effect::Append:
    case Effect::Extend:
    case Effect::Pop:
    case Effect::Clear:
    case Effect::Get:
    case Effect::SetDefault:
    case Effect::Update:
    case Effect::ShallowCopy:
    case Effect::Next:
    case Effect::Length: return on_each(container_calls_, &ContainerCalls::container_method);
    case Effect::Keys:
    case Effect::Values:
    case Effect::Items:
    case Effect::Range:
    case Effect::Enumerate:
    case Effect::Zip:
    case Effect::Chain:
    case Effect::Flatten:
    case Effect::Map: return container_calls_.make_iterator(call);
    case Effect::GetAttribute:
    case Effect::SetAttribute:
    case Effect::HasAttribute:
    case Effect::DeleteAttribute: return builtins_.attribute_call(call);
    case Effect::IsInstance: return conditions_.test_type(call.subject(), call.arguments.at(1), false);
    case Effect::IsTensor: return conditions_.test_type(call.subject(), {}, true);
    case Effect::Super: return classes_.make_super(call.arguments);
    case Effect::BindMethod: return classes_.bound_method(call.subject(), call.arguments.at(1));
    case Effect::DeepCopy: return on_each(modules_, &Modules::deep_copy);
    case Effect::Weak: return vm_.make(ObjectKind::Weak, {}, call.subject().first());
    case Effect::Identifier: return vm_.plain_from(std::array{call.subject()});
    case Effect::Unique: return vm_.make(ObjectKind::Plain, {Trait::Counter, Trait::Unique});
    case Effect::Holder: return builtins_.make_holder(call);
    case Effect::EmptyCache: return releases_.empty_cache();
    case Effect::CurrentException: return builtins_.current_exception();
    case Effect::Collect: return builtins_.collect();
    case Effect::Type: return builtins_.type_of(call);
    case Effect::StaticMethod:
    case Effect::ClassMethod:
    case Effect::Property:
    case Effect::CachedProperty:
    case Effect::Partial:
    case Effect::Cache:
    case Effect::BoundedCache:
    case Effect::Retry:
    case Effect::ContextManager: return builtins_.wrapper_call(call);
    case Effect::KeepCallback:
    case Effect::Finalize:
    case Effect::ReplaceCallback:
    case Effect::Thread:
    case Effect::ForgetCallback: return builtins_.callback_call(call);
    case Effect::IndexType:
    case Effect::FunctionClass:
    case Effect::Dataset:
    case Effect::OutOfMemory: return vm_.unknown();
  }
  return {};
}

}  // namespace torchleak
