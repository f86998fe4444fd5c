// Backward passes, gradient modes and autograd Functions.
#include "analysis/python/machine/reach.h"
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

namespace {

// Whether unknown code lies on the way from `tensor` back to its inputs, where it may hide the graph.
bool comes_from_unknown_call(const Heap& heap, ObjectId tensor) {
  const ObjectSet inputs =
      reach(heap, {&tensor, 1}, [](const Edge& edge) { return edge.kind == EdgeKind::Derives; });
  return std::ranges::any_of(inputs.objects(), [&](ObjectId id) {
    const ObjectId given =
        heap[id].kind == ObjectKind::Unknown ? heap.target(id, EdgeKind::Feeds) : ObjectId();
    return given && heap[given].is_tensor_like() && !heap[id].has(Trait::MadeWithoutGradients);
  });
}

bool ignores_parameter(const ir::Function& function, size_t index) {
  if (index >= function.parameters.size()) return false;
  const ir::Register variable = function.parameters[index].binding.result;
  return variable && std::ranges::count(function.operands, variable, &ir::Operand::value) == 0;
}

}  // namespace

Value Interpreter::autograd_call(const LibraryCall& call) {
  const Effect effect = call.api.effect;
  if (effect <= Effect::Grad) return backward_call(call);
  if (effect == Effect::PackHooks) return install_pack_hook(call);
  if (effect >= Effect::NoGrad) return gradient_mode(call);
  return for_each_alternative(call.subject(), [&](ObjectId subject) -> Value {
    if (heap_[subject].is_plain()) return {};
    switch (effect) {
      case Effect::GradFn: return node_of(subject);
      case Effect::NextFunctions: {
        // `p.expand_as(p).grad_fn.next_functions[0][0]` is the idiom for a parameter's accumulator.
        const ObjectId tensor = heap_[subject].origin;
        const ObjectId input = tensor ? heap_.target(tensor, EdgeKind::Base) : ObjectId();
        const ObjectId node = input ? node_of(input) : make(ObjectKind::Node);
        if (input) heap_[node].traits.add(Trait::Accumulator);
        return tuple_of({tuple_of({node, plain()})});
      }
      case Effect::ApplyFunction:
        return heap_[subject].has(Trait::FunctionClass) ? apply_function(subject, call.arguments.after(0))
                                                        : call_unknown({}, call.arguments);
      case Effect::FunctionClass: return unknown();
      default: return context_call(call, subject);
    }
  });
}

ObjectId Interpreter::node_of(ObjectId tensor) {
  // Not a Python reference: an accumulator lives only while something else holds it.
  for (const EdgeId id : heap_.into(tensor)) {
    if (heap_[heap_[id].from].kind == ObjectKind::Node) return heap_[id].from;
  }
  const ObjectId node = heap_.add({.kind = ObjectKind::Node, .born = heap_[tensor].born, .origin = tensor});
  heap_.add(Edge{
      .from = node, .to = tensor, .kind = EdgeKind::Derives, .is_assumed = true, .added = heap_[node].born});
  return node;
}

Value Interpreter::gradient_mode(const LibraryCall& call) {
  const Value argument = call.arguments.at(0, call.api.keyword);
  if (any(argument, &Object::is_callable)) return wrap(call.api, argument);
  const ObjectId manager = make(ObjectKind::Manager);
  heap_[manager].api = &call.api;
  if (call.api.effect == Effect::SetGrad) {
    // It takes effect when it is called. A mode that is not known counts as off.
    const bool enables = truth(argument) == true;
    heap_[manager].gradients_before = std::exchange(gradients_, enables);
    heap_[manager].origin = external(enables ? words::kEnableGrad : words::kNoGrad);
  }
  return manager;
}

Value Interpreter::context_call(const LibraryCall& call, ObjectId context) {
  const Arguments given = call.arguments.after(0);
  if (call.api.effect == Effect::SavedTensors) {
    const ObjectId saved = heap_.target(context, EdgeKind::Base, {words::kSaved});
    return saved ? saved : unknown();
  }
  const ObjectId tensors = tuple_of({});
  if (given.is_open) heap_[tensors].traits.remove(Trait::Exact);
  for (const Argument& argument : given.list) {
    append(tensors, argument.value);
    for (const ObjectId id : argument.value) {
      if (heap_[id].is_plain()) continue;
      learn_kind(id, Receiver::Tensor);
      if (call.api.effect == Effect::MarkDirty) heap_[id].traits.add(Trait::Dirty);
      if (call.api.effect == Effect::MarkNonDifferentiable) heap_[id].traits.add(Trait::NonDifferentiable);
    }
  }
  // Not a Python reference: autograd frees saved tensors itself.
  if (call.api.effect == Effect::SaveForBackward) link(context, EdgeKind::Base, tensors, {words::kSaved});
  return none();
}

Value Interpreter::backward_call(const LibraryCall& call) {
  const Arguments& arguments = call.arguments;
  // `engine.backward(loss)`, as opposed to `loss.backward(gradient)`.
  const bool is_delegated =
      call.is_method && arguments.positional_count() > 1 && !any(arguments.at(0), &Object::is_tensor_like);
  const Value outputs = is_delegated ? arguments.at(1) : call.subject();
  std::vector<ObjectId> roots(outputs.begin(), outputs.end());
  if (call.is_method && is_delegated) roots.push_back(arguments.at(0).first());
  const Value create = arguments.named(words::kCreateGraph);
  const bool creates_graph = truth(create) == true;
  const bool may_create_graph = !create.empty() && truth(create) != false;
  const Value retain = arguments.named(words::kRetainGraph);
  const bool is_grad = call.api.effect == Effect::Grad;
  for (const ObjectId root : outputs) {
    if (gradients_) mark_attached(root, !is_grad && arguments.positional_count() == (is_delegated ? 2U : 1U));
  }
  backpropagate(roots, {.creates_graph = creates_graph,
                        .retains_graph = creates_graph || retain.contains(boolean(true)),
                        .may_create_graph = may_create_graph,
                        .may_retain_graph = may_create_graph || (!retain.empty() && truth(retain) != false),
                        .fills_grad_fields = !is_grad});
  if (!is_grad) return none();
  const ObjectId gradient = make(ObjectKind::Tensor, {Trait::Gradient, Trait::MaybeTuple});
  const ScopedValue mode(gradients_, creates_graph);
  derive(gradient, outputs);
  return gradient;
}

// Backpropagating a tensor proves that it has a graph, and so has the only input of an operation.
// The terms of a scalar loss are taken to have one too: there is no point in adding any other.
void Interpreter::mark_attached(ObjectId tensor, bool is_loss, int depth) {
  Object& object = heap_[tensor];
  const bool is_setting = depth > 0 && object.kind == ObjectKind::Unknown &&
                          object.traits.has_any({Trait::Assumed, Trait::Borrowed}) &&
                          (!object.origin || heap_[object.origin].kind != ObjectKind::Unknown ||
                           heap_[object.origin].has(Trait::Borrowed));
  object.traits.remove(Trait::Presumed);
  if (!object.may_be_tensor() || is_setting || object.traits.has_any({Trait::Attached, Trait::Parameter}) ||
      depth > limits::kInferenceDepth)
    return;
  // Known tensors have what their inputs give them.
  const bool is_untraced = object.kind == ObjectKind::Unknown
                               ? !object.has(Trait::Cut)
                               : is_loss && comes_from_unknown_call(heap_, tensor);
  if (depth == 0 || is_untraced) object.traits.add(Trait::Attached);
  if (is_loss) object.traits.add(Trait::Small);
  std::vector<EdgeId> inputs;
  for (const EdgeId id : heap_.out_of(tensor)) {
    if (heap_[id].kind == EdgeKind::Derives) inputs.push_back(id);
  }
  if (!object.has(Trait::Computed)) return;
  for (const EdgeId id : inputs) {
    const bool is_term = is_loss && heap_[id].is_term;
    if (is_term || inputs.size() == 1) mark_attached(heap_[id].to, is_term, depth + 1);
  }
}

// Code that detaches the result of an unknown call for one use knows that it has a graph.
void Interpreter::presume_attached(ObjectId tensor) {
  Object& object = heap_[tensor];
  const ObjectId whole = object.has(Trait::Assumed) && object.origin ? object.origin : tensor;
  const ObjectId callee = heap_.target(whole, EdgeKind::Derives);
  if (callee && heap_[callee].kind == ObjectKind::Unknown && !heap_[whole].has(Trait::Computed) &&
      !object.has(Trait::Attached))
    object.traits.add({Trait::Attached, Trait::Presumed});
}

// A pipeline schedule gives the loss function each micro-batch's output, and backpropagates its result.
Value Interpreter::run_loss_function(const LibraryCall& call) {
  const Value function =
      call.subject().where([&](ObjectId id) { return heap_[id].is_callable() || heap_[id].is_instance(); });
  run_passes({.reason = RepeatReason::Framework}, [&] {
    const ObjectId output = make(ObjectKind::Tensor, {Trait::MaybeTuple});
    if (gradients_) heap_[output].traits.add(Trait::Attached);
    const Value losses = this->call(function, Arguments::of({output, unknown()}));
    std::vector<ObjectId> roots(losses.begin(), losses.end());
    roots.push_back(output);
    if (gradients_) backpropagate(roots, {});
    return true;
  });
  return unknown();
}

void Interpreter::backpropagate(const std::vector<ObjectId>& roots, BackwardPass pass) {
  pass.moment = now();
  pass.reached = reach(heap_, roots, [&](const Edge& edge) {
                   if (edge.kind == EdgeKind::Element) return heap_[edge.from].kind != ObjectKind::Module;
                   return edge.kind == EdgeKind::Derives || edge.kind == EdgeKind::Feeds;
                 }).objects();
  // A piece of an unknown result comes from whatever the whole does.
  for (const ObjectId id : std::vector(pass.reached)) {
    const ObjectId whole = heap_[id].has(Trait::Assumed) ? heap_[id].origin : ObjectId();
    if (!whole || heap_[whole].kind != ObjectKind::Unknown) continue;
    const ObjectSet inputs = reach(heap_, {&whole, 1}, [](const Edge& edge) {
      return edge.kind == EdgeKind::Derives || edge.kind == EdgeKind::Feeds;
    });
    pass.reached.insert(pass.reached.end(), inputs.objects().begin(), inputs.objects().end());
    if (pass.reached.size() > limits::kGraphObjects) break;
  }
  std::ranges::sort(pass.reached);
  total_steps_ += static_cast<uint32_t>(pass.reached.size() / 8);
  const size_t index = run_.backward_passes.size();
  bool gradient_has_graph = pass.creates_graph;
  const bool is_assumed = pass.is_assumed;
  run_.backward_passes.push_back(std::move(pass));
  for (size_t remaining = run_.applications.size(); remaining > 0; --remaining) {
    const size_t next = remaining - 1;
    if (run_.applications[next].backward ||
        !run_.backward_passes[index].reaches(run_.applications[next].context))
      continue;
    run_function_backward(next, is_assumed);
    gradient_has_graph |= static_cast<bool>(run_.applications[next].returned_input);
  }
  fire_backward_hooks(index, gradient_has_graph);
}

Value Interpreter::apply_function(ObjectId function_class, const Arguments& arguments) {
  step_cost_ = 1;
  AutogradCall application{.context = make(ObjectKind::Context),
                           .function_class = function_class,
                           .moment = now(),
                           .gradients = gradients_};
  const ObjectId inputs = tuple_of({});
  if (arguments.is_open) heap_[inputs].traits = {Trait::Borrowed};
  for (const Argument& argument : arguments.list) {
    append(inputs, argument.value);
    derive(application.context, argument.value, 0);
  }
  if (arguments.is_open && gradients_) heap_[application.context].traits.add(Trait::Attached);
  const auto method = [&](Symbol name) {
    return bind(class_member(function_class, name), {}, function_class);
  };
  const Value forward = method(words::kForward);
  if (forward.empty()) return call_unknown({}, arguments);
  Value results;
  {
    const ScopedValue no_gradients(gradients_, false);
    const Value set_up = method(words::kSetupContext);
    results = call(forward, set_up.empty() ? arguments.behind(application.context) : arguments);
    call(set_up, Arguments::of({application.context, inputs, results}));
  }
  results = attach_outputs(application, results, 1);
  run_.applications.push_back(std::move(application));
  return results;
}

Value Interpreter::attach_outputs(AutogradCall& application, const Value& results, int depth) {
  Value outputs;
  for (ObjectId id : results) {
    const Object& result = heap_[id];
    if (result.kind == ObjectKind::Tuple && depth > 0) {
      const ObjectId tuple = make(ObjectKind::Tuple, result.traits);
      const Code* backward = code_behind(class_member(application.function_class, words::kBackward));
      size_t parameter = 0;
      for (const Value& value : elements_of(id)) {
        const bool is_ignored = backward != nullptr && ignores_parameter(*backward->function, ++parameter);
        if (is_ignored && value.only() && heap_[value.only()].may_be_tensor())
          heap_[value.only()].traits.add(Trait::Auxiliary);
        append(tuple, attach_outputs(application, value, depth - 1));
      }
      application.returns_several = true;
      id = tuple;
    } else if (result.may_be_tensor() && !result.has(Trait::NonDifferentiable) && gradients_) {
      // An input that is returned as it came is wrapped in a new tensor.
      if (application.is_input(result) && !result.has(Trait::Dirty)) {
        id = alias(id, true);
      } else {
        application.outputs.push_back(id);
      }
      heap_[id].traits.remove(Trait::Cut);
      link(id, EdgeKind::Derives, application.context);
    }
    outputs.add(id);
  }
  return outputs;
}

void Interpreter::run_function_backward(size_t application, bool is_assumed) {
  const AutogradCall applied = run_.applications[application];
  const ScopedValue in_scope(scope_, open_scope({.kind = ScopeKind::Arm}));
  const ScopedValue no_gradients(gradients_, false);
  run_.applications[application].backward = scope_;
  run_.applications[application].backward_is_assumed = is_assumed;
  Value watched;
  if (const ObjectId saved = heap_.target(applied.context, EdgeKind::Base, {words::kSaved})) {
    for (const Value& tensors : elements_of(saved)) {
      watched.add(
          tensors.where([&](ObjectId id) { return !heap_[id].is_plain() && applied.is_input(heap_[id]); }));
    }
  }
  for (const ObjectId id : watched) heap_[id].traits.add(Trait::Watched);
  const size_t first_event = run_.events.size();
  Arguments arguments = Arguments::of({applied.context, make(ObjectKind::Tensor, {Trait::Gradient})});
  arguments.is_open = true;
  const Value gradients = call(
      bind(class_member(applied.function_class, words::kBackward), {}, applied.function_class), arguments);
  for (const ObjectId id : watched) heap_[id].traits.remove(Trait::Watched);

  // Only tensors get gradients.
  const std::vector<Value>& inputs = forward_parameters_[applied.context];
  const bool is_tuple = gradients.only() && heap_[gradients.only()].kind == ObjectKind::Tuple;
  const std::vector<Value> each = is_tuple ? elements_of(gradients.only()) : std::vector{gradients};
  for (size_t index = 0; index < each.size() && index + 1 < inputs.size(); ++index) {
    if (inputs[index + 1].only() && any(each[index], &Object::is_tensor_like))
      learn_kind(inputs[index + 1].only(), Receiver::Tensor);
  }

  const auto is_returned = [&](ObjectId input) {
    return std::ranges::any_of(gradients, [&](ObjectId result) {
      return result == input ||
             (heap_[result].kind == ObjectKind::Tuple &&
              std::ranges::any_of(element_edges(result), [&](EdgeId id) { return heap_[id].to == input; }));
    });
  };
  AutogradCall& finished = run_.applications[application];
  for (const Event& event : std::span(run_.events).subspan(first_event)) {
    if (event.kind != EventKind::Returned || !is_returned(event.subject)) continue;
    finished.returned_input = event.subject;
    finished.returned_at = event.moment.site;
    if (event.moment.site.code->function->name == words::kBackward) break;
  }
}

// Tries the pack hook on a tensor that is the output of the node which saves it.
ObjectId Interpreter::install_pack_hook(const LibraryCall& call) {
  const ObjectId saved = make(ObjectKind::Tensor, {Trait::Attached, Trait::Watched});
  const Value packed = this->call(call.subject().where([&](ObjectId id) { return heap_[id].is_callable(); }),
                                  Arguments::of({saved}));
  if (packed.only() && gradients_) record(EventKind::Packed, saved, packed.only());
  const ObjectId manager = make(ObjectKind::Manager);
  heap_[manager].api = &call.api;
  return manager;
}

}  // namespace torchleak
