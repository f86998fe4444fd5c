#include "analysis/python/semantics/torch/autograd.h"

#include "analysis/python/machine/reach.h"
#include "analysis/python/semantics/python/builtins.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/namespaces.h"
#include "analysis/python/semantics/torch/custom_functions.h"
#include "analysis/python/semantics/torch/hooks.h"
#include "analysis/python/semantics/torch/tensors.h"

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

}  // namespace

// `p.expand_as(p).grad_fn.next_functions[0][0]` is the idiom for a parameter's accumulator.
ObjectId Autograd::next_functions(ObjectId node) {
  const ObjectId tensor = heap_[node].origin;
  const ObjectId input = tensor ? heap_.target(tensor, EdgeKind::Base) : ObjectId();
  const ObjectId next = input ? node_of(input) : vm_.make(ObjectKind::Node);
  if (input) heap_[next].traits.add(Trait::Accumulator);
  return containers_.tuple_of({containers_.tuple_of({next, vm_.plain()})});
}

ObjectId Autograd::node_of(ObjectId tensor) {
  // Not a Python reference: an accumulator lives only while something else holds it.
  for (const EdgeId id : heap_.into(tensor)) {
    if (heap_[heap_[id].from].kind == ObjectKind::Node) return heap_[id].from;
  }
  const ObjectId node = heap_.add({.kind = ObjectKind::Node, .born = heap_[tensor].born, .origin = tensor});
  heap_.add(Edge{
      .from = node, .to = tensor, .kind = EdgeKind::Derives, .is_assumed = true, .added = heap_[node].born});
  return node;
}

Value Autograd::gradient_mode(const LibraryCall& call) {
  const Value argument = call.arguments.at(0, call.api.keyword);
  if (heap_.any(argument, &Object::is_callable)) return builtins_.wrap(call.api, argument);
  const ObjectId manager = vm_.make(ObjectKind::Manager);
  heap_[manager].api = &call.api;
  if (call.api.effect == Effect::SetGrad) {
    // It takes effect when it is called. A mode that is not known counts as off.
    const bool enables = conditions_.truth(argument) == true;
    heap_[manager].gradients_before = std::exchange(vm_.gradients, enables);
    heap_[manager].origin = namespaces_.external(enables ? names_.enable_grad : names_.no_grad);
  }
  return manager;
}

Value Autograd::backward_call(const LibraryCall& call) {
  const Arguments& arguments = call.arguments;
  // `engine.backward(loss)`, as opposed to `loss.backward(gradient)`.
  const bool is_delegated = call.is_method && arguments.positional_count() > 1 &&
                            !heap_.any(arguments.at(0), &Object::is_tensor_like) &&
                            arguments.at(1).only() != vm_.none();
  const auto option = [&](Symbol name) { return is_delegated ? arguments.named(name) : call.option(name); };
  const Value outputs = is_delegated ? arguments.at(1) : call.subject();
  std::vector<ObjectId> roots(outputs.begin(), outputs.end());
  if (call.is_method && is_delegated) roots.push_back(arguments.at(0).first());
  const Value create = option(names_.create_graph);
  const bool creates_graph = conditions_.truth(create) == true;
  const bool may_create_graph = !create.empty() && conditions_.truth(create) != false;
  const Value retain = option(names_.retain_graph);
  const bool is_grad = call.api.effect == Effect::Grad;
  for (const ObjectId root : outputs) {
    if (vm_.gradients)
      mark_attached(root, !is_grad && arguments.positional_count() == (is_delegated ? 2U : 1U));
  }
  backpropagate(
      roots, {.creates_graph = creates_graph,
              .retains_graph = creates_graph || retain.contains(vm_.boolean(true)),
              .may_create_graph = may_create_graph,
              .may_retain_graph = may_create_graph || (!retain.empty() && conditions_.truth(retain) != false),
              .fills_grad_fields = !is_grad});
  if (!is_grad) return vm_.none();
  const ObjectId gradient = vm_.make(ObjectKind::Tensor, {Trait::Gradient, Trait::MaybeTuple});
  const ScopedValue mode(vm_.gradients, creates_graph);
  tensors_.derive(gradient, outputs);
  return gradient;
}

// Backpropagating a tensor proves that it has a graph, and so has the only input of an operation.
// The terms of a scalar loss are taken to have one too: there is no point in adding any other.
void Autograd::mark_attached(ObjectId tensor, bool is_loss, int depth) {
  Object& object = heap_[tensor];
  const bool is_setting = depth > 0 && object.kind == ObjectKind::Unknown &&
                          object.traits.has_any({Trait::Assumed, Trait::Borrowed}) &&
                          (!object.origin || heap_[object.origin].kind != ObjectKind::Unknown ||
                           heap_[object.origin].has(Trait::Borrowed));
  object.traits.remove(Trait::Presumed);
  if (!object.may_be_tensor() || is_setting || object.traits.has_any({Trait::Attached, Trait::Parameter}) ||
      depth > limits::kInferenceDepth)
    return;
  // One that was made from numbers has none, even if a framework is given it as the loss.
  if ((object.does(Effect::Create) || object.does(Effect::TensorClass)) && !object.last_out) return;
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
void Autograd::presume_attached(ObjectId tensor) {
  Object& object = heap_[tensor];
  const ObjectId whole = object.has(Trait::Assumed) && object.origin ? object.origin : tensor;
  const ObjectId callee = heap_.target(whole, EdgeKind::Derives);
  if (callee && heap_[callee].kind == ObjectKind::Unknown && !heap_[whole].has(Trait::Computed) &&
      !object.has(Trait::Attached))
    object.traits.add({Trait::Attached, Trait::Presumed});
}

void Autograd::backpropagate(const std::vector<ObjectId>& roots, BackwardPass pass) {
  pass.moment = vm_.now();
  pass.reached = reach(heap_, roots, [&](const Edge& edge) {
                   if (edge.kind == EdgeKind::Element) return heap_[edge.from].kind != ObjectKind::Module;
                   return edge.kind == EdgeKind::Derives || edge.kind == EdgeKind::Feeds;
                 }).objects();
  // A piece of an unknown result comes from whatever the whole does.
  for (const ObjectId id : std::vector(pass.reached)) {
    ObjectId whole = heap_[id].has(Trait::Assumed) ? heap_[id].origin : ObjectId();
    // So does one of the arguments that a partial shows.
    const ObjectId outer = whole && heap_[whole].has(Trait::Assumed) ? heap_[whole].origin : ObjectId();
    if (outer && heap_[outer].does(Effect::Partial)) whole = outer;
    if (!whole || (heap_[whole].kind != ObjectKind::Unknown && !heap_[whole].does(Effect::Partial))) continue;
    const ObjectSet inputs = reach(heap_, {&whole, 1}, [&](const Edge& edge) {
      if (edge.kind == EdgeKind::Capture) return edge.from == whole;
      return edge.kind == EdgeKind::Derives || edge.kind == EdgeKind::Feeds || edge.kind == EdgeKind::Element;
    });
    pass.reached.insert(pass.reached.end(), inputs.objects().begin(), inputs.objects().end());
    if (pass.reached.size() > limits::kGraphObjects) break;
  }
  std::ranges::sort(pass.reached);
  vm_.budget.total += static_cast<uint32_t>(pass.reached.size() / 8);
  const size_t index = run_.backward_passes.size();
  bool gradient_has_graph = pass.creates_graph;
  const bool is_assumed = pass.is_assumed;
  run_.backward_passes.push_back(std::move(pass));
  for (size_t remaining = run_.applications.size(); remaining > 0; --remaining) {
    const size_t next = remaining - 1;
    if (run_.applications[next].backward ||
        !run_.backward_passes[index].reaches(run_.applications[next].context))
      continue;
    custom_functions_.run_function_backward(next, is_assumed);
    gradient_has_graph |= static_cast<bool>(run_.applications[next].returned_input);
  }
  hooks_.fire_backward_hooks(index, gradient_has_graph);
}

// Tries the pack hook on a tensor that is the output of the node which saves it.
ObjectId Autograd::install_pack_hook(const LibraryCall& call) {
  const ObjectId saved = vm_.make(ObjectKind::Tensor, {Trait::Attached, Trait::Watched});
  const Value packed = calls_.call(call.subject().where([&](ObjectId id) { return heap_[id].is_callable(); }),
                                   Arguments::of({saved}));
  if (packed.only() && vm_.gradients) vm_.record(EventKind::Packed, saved, packed.only());
  const ObjectId manager = vm_.make(ObjectKind::Manager);
  heap_[manager].api = &call.api;
  return manager;
}

}  // namespace torchleak
