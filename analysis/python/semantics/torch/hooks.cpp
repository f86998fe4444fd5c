#include "analysis/python/semantics/torch/hooks.h"

#include "analysis/python/semantics/entries.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/modules.h"

namespace torchleak {

namespace {

bool is_on_module(Effect kind) { return kind <= Effect::BackwardHook; }

// What is popped from a container stands for any of its elements, as in `while handles: handles.pop()`.
bool were_taken_together(const Heap& heap, ObjectId handle, ObjectId other) {
  for (const EdgeId id : heap.into(handle)) {
    const Edge& entry = heap[id];
    if (entry.kind != EdgeKind::Element || !entry.last_drop || !heap[entry.from].has(Trait::Managed))
      continue;
    for (const EdgeId sibling : heap.into(other)) {
      if (heap[sibling].from == entry.from && heap[sibling].last_drop) return true;
    }
  }
  return false;
}

}  // namespace

Value Hooks::remove_hook(const LibraryCall& call) {
  const Value removed = call.subject();
  for (const Registration& registration : run_.registrations) {
    const auto is_meant = [&](ObjectId handle) {
      return handle == registration.handle || were_taken_together(heap_, handle, registration.handle);
    };
    if (!registration.is_implied && std::ranges::any_of(removed, is_meant)) vm_.drop(registration.edge);
  }
  return vm_.none();
}

Value Hooks::register_hook(const LibraryCall& call) {
  const ObjectId handle = vm_.make(ObjectKind::Handle);
  const Value targets = call.is_method ? call.arguments.at(0) : vm_.registry(call.name, call.api);
  for (const ObjectId target : targets) {
    if (heap_[target].is_plain()) continue;
    for (const ObjectId callable : call.arguments.at(call.is_method ? 1 : 0, names_.hook)) {
      if (heap_[callable].is_plain()) continue;
      const EdgeId edge = vm_.link(target, EdgeKind::Hook, callable, {}, true);
      run_.registrations.push_back(
          {.kind = call.api.effect,
           .target = target,
           .callable = callable,
           .handle = handle,
           .edge = edge,
           .moment = heap_[edge].added,
           .takes_keywords = conditions_.truth(call.arguments.named(names_.with_kwargs)) == true});
    }
  }
  return handle;
}

// Whether calling `module` runs the hook, although no call of the hook's own target will be seen.
bool Hooks::applies_to(const Registration& registration, ObjectId module) const {
  if (registration.is_implied || !is_on_module(registration.kind) || !vm_.is_present(registration.edge))
    return false;
  const Object& target = heap_[registration.target];
  if (target.kind == ObjectKind::Registry) return true;
  if (target.has(Trait::Assumed) && heap_.comes_from(registration.target, module)) return true;
  // A layer and a model that the same caller lent.
  return target.has(Trait::Borrowed) && heap_[module].has(Trait::Borrowed) &&
         !heap_[module].has(Trait::Assumed) && !heap_.comes_from(module, registration.target);
}

bool Hooks::has_hooks(ObjectId module) const {
  return std::ranges::any_of(run_.registrations, [&](const Registration& registration) {
    return heap_[registration.target].kind != ObjectKind::Registry && applies_to(registration, module);
  });
}

std::vector<size_t> Hooks::hooks_on(ObjectId module, Effect kind) const {
  std::vector<size_t> hooks;
  for (size_t index = 0; index < run_.registrations.size() && hooks.size() < limits::kElements; ++index) {
    const Registration& hook = run_.registrations[index];
    if (hook.target == module && hook.kind == kind && vm_.is_present(hook.edge)) hooks.push_back(index);
  }
  return hooks;
}

Value Hooks::fire(size_t registration, const Arguments& arguments) {
  run_.registrations[registration].has_fired = true;
  const Registration hook = run_.registrations[registration];
  for (ScopeId scope = vm_.scope; (scope = timeline_.enclosing(scope, ScopeKind::Hook));
       scope = timeline_[scope].parent) {
    if (timeline_[scope].subject == hook.callable) return {};
  }
  const ScopedValue at_site(vm_.site, hook.moment.site);
  const ScopedValue in_scope(vm_.scope, vm_.open_scope({.kind = ScopeKind::Hook, .subject = hook.callable}));
  const ScopedValue same_mode(vm_.gradients, vm_.gradients);
  return calls_.call(hook.callable, arguments);
}

// With no output, it is a hook that runs before the module.
Value Hooks::fire_forward_hook(size_t registration, const Arguments& arguments, const Value& output) {
  const ObjectId inputs = containers_.tuple_of({});
  for (size_t index = 0; index < arguments.positional_count(); ++index)
    containers_.append(inputs, arguments.at(index));
  const ObjectId target = run_.registrations[registration].target;
  Arguments passed =
      Arguments::of({heap_[target].kind == ObjectKind::Registry ? vm_.unknown() : target, inputs});
  if (run_.registrations[registration].takes_keywords) passed.list.push_back({vm_.make(ObjectKind::Dict)});
  if (!output.empty()) passed.list.push_back({output});
  return fire(registration, passed);
}

// Each call of a module puts its backward hooks into the graph of that call's output.
void Hooks::copy_backward_hooks(ObjectId module, const Value& output) {
  if (!vm_.gradients || !output.only() || heap_[output.only()].kind != ObjectKind::Tensor) return;
  for (const Effect kind : {Effect::FullBackwardHook, Effect::BackwardHook}) {
    for (const size_t index : hooks_on(module, kind)) {
      Registration copy = run_.registrations[index];
      const ScopedValue at_site(vm_.site, copy.moment.site);
      copy.target = output.only();
      copy.edge = vm_.link(copy.target, EdgeKind::Hook, copy.callable);
      copy.moment = heap_[copy.edge].added;
      copy.is_implied = true;
      run_.registrations.push_back(copy);
    }
  }
}

void Hooks::fire_backward_hook(size_t registration, bool gradient_has_graph) {
  const Registration hook = run_.registrations[registration];
  const ScopedValue at_site(vm_.site, hook.moment.site);
  const ObjectId gradient = vm_.make(ObjectKind::Tensor, {Trait::Gradient});
  if (gradient_has_graph) vm_.link(gradient, EdgeKind::Derives, hook.target);
  const ScopedValue mode(vm_.gradients, gradient_has_graph);
  if (is_on_module(hook.kind)) {
    fire(registration,
         Arguments::of({hook.target, containers_.tuple_of({gradient}), containers_.tuple_of({gradient})}));
  } else if (heap_[hook.target].kind == ObjectKind::Node) {
    fire(registration, Arguments::of({containers_.tuple_of({gradient}), containers_.tuple_of({gradient})}));
  } else {
    fire(registration, Arguments::of({hook.kind == Effect::PostAccumulateHook ? hook.target : gradient}));
  }
}

void Hooks::fire_backward_hooks(size_t pass, bool gradient_has_graph) {
  const size_t count = run_.registrations.size();
  size_t fired = 0;
  for (size_t index = 0; index < count && fired < limits::kElements; ++index) {
    const Registration& hook = run_.registrations[index];
    if (hook.kind <= Effect::ForwardPreHook || hook.is_implied || !vm_.is_present(hook.edge)) continue;
    const Object& target = heap_[hook.target];
    const bool is_lasting =
        is_on_module(hook.kind) || target.traits.has_any({Trait::Parameter, Trait::Accumulator});
    const ObjectId tensor = target.kind == ObjectKind::Node ? target.origin : hook.target;
    if (!is_lasting && !(tensor && run_.backward_passes[pass].reaches(tensor))) continue;
    ++fired;
    fire_backward_hook(index, gradient_has_graph && !is_lasting);
  }
}

// Hooks that are still in place were put there to run, on each of the steps that unseen code takes.
void Hooks::fire_idle_hooks() {
  std::vector<ObjectId> modules;
  bool is_any_idle = false;
  for (const Registration& hook : run_.registrations) {
    if (hook.has_fired || hook.is_implied || heap_.first_drop(hook.edge) != nullptr ||
        timeline_.enclosing(hook.moment.scope, ScopeKind::Setup) || !vm_.is_present(hook.edge)) {
      continue;
    }
    is_any_idle = true;
    const bool is_new = std::ranges::find(modules, hook.target) == modules.end();
    if (is_on_module(hook.kind) && is_new && modules.size() < Value::kCapacity)
      modules.push_back(hook.target);
  }
  if (!is_any_idle) return;
  entries_.drive(RepeatReason::Framework, [&] {
    std::vector<ObjectId> outputs;
    for (const ObjectId module : modules) {
      const Value output =
          modules_.call_module(module, Arguments::of({vm_.make(ObjectKind::Tensor, {Trait::Attached})}));
      outputs.insert(outputs.end(), output.begin(), output.end());
    }
    autograd_.backpropagate(outputs, {.is_assumed = true});
  });
}

}  // namespace torchleak
