#include "analysis/python/semantics/torch/custom_functions.h"

#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {
namespace {

bool ignores_parameter(const ir::Function& function, size_t index) {
  if (index >= function.parameters.size()) return false;
  const ir::Register variable = function.parameters[index].binding.result;
  return variable && std::ranges::count(function.operands, variable, &ir::Operand::value) == 0;
}

}  // namespace

Value CustomFunctions::apply_call(const LibraryCall& call, ObjectId subject) {
  return heap_[subject].has(Trait::FunctionClass) ? apply_function(subject, call.arguments.after(0))
                                                  : calls_.call_unknown({}, call.arguments);
}

Value CustomFunctions::context_call(const LibraryCall& call, ObjectId context) {
  const Arguments given = call.arguments.after(0);
  if (call.api.effect == Effect::SavedTensors) {
    const ObjectId saved = heap_.target(context, EdgeKind::Base, {words::kSaved});
    return saved ? saved : vm_.unknown();
  }
  const ObjectId tensors = containers_.tuple_of({});
  if (given.is_open) heap_[tensors].traits.remove(Trait::Exact);
  for (const Argument& argument : given.list) {
    containers_.append(tensors, argument.value);
    for (const ObjectId id : argument.value) {
      if (heap_[id].is_plain()) continue;
      vm_.learn_kind(id, Receiver::Tensor);
      if (call.api.effect == Effect::MarkDirty) heap_[id].traits.add(Trait::Dirty);
      if (call.api.effect == Effect::MarkNonDifferentiable) heap_[id].traits.add(Trait::NonDifferentiable);
    }
  }
  // Not a Python reference: autograd frees saved tensors itself.
  if (call.api.effect == Effect::SaveForBackward) vm_.link(context, EdgeKind::Base, tensors, {words::kSaved});
  return vm_.none();
}

Value CustomFunctions::apply_function(ObjectId function_class, const Arguments& arguments) {
  vm_.note_model();
  AutogradCall application{.context = vm_.make(ObjectKind::Context),
                           .function_class = function_class,
                           .moment = vm_.now(),
                           .gradients = vm_.gradients};
  const ObjectId inputs = containers_.tuple_of({});
  if (arguments.is_open) heap_[inputs].traits = {Trait::Borrowed};
  for (const Argument& argument : arguments.list) {
    containers_.append(inputs, argument.value);
    tensors_.derive(application.context, argument.value, 0);
  }
  if (arguments.is_open && vm_.gradients) heap_[application.context].traits.add(Trait::Attached);
  const auto method = [&](Symbol name) {
    return classes_.bind(classes_.class_member(function_class, name), {}, function_class);
  };
  const Value forward = method(names_.forward);
  if (forward.empty()) return calls_.call_unknown({}, arguments);
  Value results;
  {
    const ScopedValue no_gradients(vm_.gradients, false);
    const Value set_up = method(names_.setup_context);
    results = calls_.call(forward, set_up.empty() ? arguments.behind(application.context) : arguments);
    calls_.call(set_up, Arguments::of({application.context, inputs, results}));
  }
  results = attach_outputs(application, results, 1);
  run_.applications.push_back(std::move(application));
  return results;
}

Value CustomFunctions::attach_outputs(AutogradCall& application, const Value& results, int depth) {
  Value outputs;
  for (ObjectId id : results) {
    const Object& result = heap_[id];
    if (result.kind == ObjectKind::Tuple && depth > 0) {
      const ObjectId tuple = vm_.make(ObjectKind::Tuple, result.traits);
      const Code* backward =
          calls_.code_behind(classes_.class_member(application.function_class, names_.backward));
      size_t parameter = 0;
      for (const Value& value : containers_.elements_of(id)) {
        const bool is_ignored = backward != nullptr && ignores_parameter(*backward->function, ++parameter);
        if (is_ignored && value.only() && heap_[value.only()].may_be_tensor())
          heap_[value.only()].traits.add(Trait::Auxiliary);
        // Only a tensor has a gradient that `backward` could use.
        const bool is_named = backward != nullptr && parameter < backward->function->parameters.size() &&
                              backward->function->parameters[parameter].kind == ir::ParameterKind::Positional;
        if (is_named && !is_ignored && value.only() && heap_[value.only()].has(Trait::Assumed))
          vm_.learn_kind(value.only(), Receiver::Tensor);
        containers_.append(tuple, attach_outputs(application, value, depth - 1));
      }
      application.returns_several = true;
      id = tuple;
    } else if (result.may_be_tensor() && !result.has(Trait::NonDifferentiable) && vm_.gradients) {
      // An input that is returned as it came is wrapped in a new tensor.
      if (application.is_input(result) && !result.has(Trait::Dirty)) {
        id = tensors_.alias(id, true);
      } else {
        application.outputs.push_back(id);
      }
      heap_[id].traits.remove(Trait::Cut);
      vm_.link(id, EdgeKind::Derives, application.context);
    }
    outputs.add(id);
  }
  return outputs;
}

void CustomFunctions::run_function_backward(size_t application, bool is_assumed) {
  const AutogradCall applied = run_.applications[application];
  const ScopedValue in_scope(vm_.scope, vm_.open_scope({.kind = ScopeKind::Arm}));
  const ScopedValue no_gradients(vm_.gradients, false);
  run_.applications[application].backward = vm_.scope;
  run_.applications[application].backward_is_assumed = is_assumed;
  Value watched;
  if (const ObjectId saved = heap_.target(applied.context, EdgeKind::Base, {words::kSaved})) {
    for (const Value& tensors : containers_.elements_of(saved)) {
      watched.add(
          tensors.where([&](ObjectId id) { return !heap_[id].is_plain() && applied.is_input(heap_[id]); }));
    }
  }
  for (const ObjectId id : watched) heap_[id].traits.add(Trait::Watched);
  const size_t first_event = run_.events.size();
  Arguments arguments = Arguments::of({applied.context, vm_.make(ObjectKind::Tensor, {Trait::Gradient})});
  arguments.is_open = true;
  const Value gradients =
      calls_.call(classes_.bind(classes_.class_member(applied.function_class, names_.backward), {},
                                applied.function_class),
                  arguments);
  for (const ObjectId id : watched) heap_[id].traits.remove(Trait::Watched);

  // Only tensors get gradients.
  const std::vector<Value>& inputs = forward_parameters_[applied.context];
  const bool is_tuple = gradients.only() && heap_[gradients.only()].kind == ObjectKind::Tuple;
  const std::vector<Value> each =
      is_tuple ? containers_.elements_of(gradients.only()) : std::vector{gradients};
  for (size_t index = 0; index < each.size() && index + 1 < inputs.size(); ++index) {
    if (inputs[index + 1].only() && heap_.any(each[index], &Object::is_tensor_like))
      vm_.learn_kind(inputs[index + 1].only(), Receiver::Tensor);
  }

  const auto is_returned = [&](ObjectId input) {
    return std::ranges::any_of(gradients, [&](ObjectId result) {
      return result == input || (heap_[result].kind == ObjectKind::Tuple &&
                                 std::ranges::any_of(containers_.element_edges(result),
                                                     [&](EdgeId id) { return heap_[id].to == input; }));
    });
  };
  AutogradCall& finished = run_.applications[application];
  for (const Event& event : std::span(run_.events).subspan(first_event)) {
    if (event.kind != EventKind::Returned || !is_returned(event.subject)) continue;
    finished.returned_input = event.subject;
    finished.returned_at = event.moment.site;
    if (event.moment.site.code->function->name == names_.backward) break;
  }
}

}  // namespace torchleak
