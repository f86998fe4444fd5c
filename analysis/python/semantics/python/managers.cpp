#include "analysis/python/semantics/python/managers.h"

#include "analysis/python/machine/control_flow.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/dispatch.h"
#include "analysis/python/semantics/python/functions.h"
#include "analysis/python/semantics/python/iteration.h"
#include "analysis/python/semantics/python/keepers.h"

namespace torchleak {

ObjectId Managers::suspend(std::unique_ptr<Frame> frame) {
  frame->suspends = true;
  const ObjectId generator = vm_.make(ObjectKind::Generator);
  generators_[generator] = std::move(frame);
  return generator;
}

Value Managers::enter(const Value& managers) {
  Value entered;
  for (const ObjectId id : managers) {
    Object& manager = heap_[id];
    if (keepers_.is_keeper(id)) keepers_.note_method(id, words::kEnter, {});
    if (manager.kind == ObjectKind::Generator) {
      entered.add(resume(id));
      continue;
    }
    if (manager.kind != ObjectKind::Manager) {
      entered.add(classes_.call_special(id, words::kEnter, {}).value_or(id));
    } else if (manager.does(Effect::Gather)) {
      if (manager.origin) enter(manager.origin);
      vm_.record(EventKind::GatherBegan, id);
    } else if (manager.does(Effect::NoGrad) || manager.does(Effect::EnableGrad)) {
      manager.gradients_before = std::exchange(
          vm_.gradients, manager.does(Effect::EnableGrad) && (managers.size() == 1 || vm_.gradients));
    }
  }
  return entered;
}

Value Managers::enter_on_stack(const Value& stack, const Value& managers) {
  for (const ObjectId id : stack) vm_.link_all(id, EdgeKind::Capture, managers, {words::kEnter});
  // As with any condition, one under which gradients are switched off is believed.
  return enter(managers);
}

void Managers::exit(const Value& managers) {
  for (size_t remaining = managers.size(); remaining > 0; --remaining) {
    const ObjectId id = managers.begin()[remaining - 1];
    const Object& manager = heap_[id];
    if (keepers_.is_keeper(id)) keepers_.note_method(id, words::kExit, {});
    if (manager.kind == ObjectKind::Generator) {
      resume(id);
    } else if (manager.kind == ObjectKind::Handle) {
      dispatch_.call_method(id, words::kExit, {});
    } else if (manager.kind == ObjectKind::Unknown) {
      for (const EdgeId edge : heap_.out_of(id)) {
        const bool is_open = heap_[edge].slot.name == words::kEnter && !heap_[edge].last_drop;
        if (!is_open || heap_[edge].kind != EdgeKind::Capture) continue;
        vm_.drop(edge);
        exit(heap_[edge].to);
      }
    } else if (manager.kind != ObjectKind::Manager) {
      const ScopedValue same_mode(vm_.gradients, vm_.gradients);
      classes_.call_special(id, words::kExit, Arguments::of({vm_.none(), vm_.none(), vm_.none()}));
    } else if (manager.does(Effect::Gather)) {
      vm_.record(EventKind::GatherEnded, id);
      if (manager.origin) exit(manager.origin);
    } else if (!manager.does(Effect::PackHooks)) {
      vm_.gradients = manager.gradients_before;
    }
  }
}

Value Managers::resume(ObjectId generator) {
  const auto found = generators_.find(generator);
  if (found == generators_.end() || std::ranges::find(vm_.stack, found->second.get()) != vm_.stack.end())
    return {};
  Frame& frame = *found->second;
  // It starts in the gradient mode of the `with`, not in that of the call which made it.
  if (std::optional<FlowState>& start = frame.pending.front()) start->gradients = vm_.gradients;
  {
    const ScopedValue in_frame(vm_.frame, &frame);
    for (auto& [block, state] : std::exchange(frame.suspended, {})) control_.flow_to(block, std::move(state));
  }
  frame.result = {};
  control_.run_frame(frame);
  if (frame.suspended.empty()) functions_.release_variables(frame);
  return frame.result;
}

// An exception keeps the frames that it passed through, and so their tensors.
ObjectId Managers::catch_exception(Inputs types) {
  constexpr size_t kObjectsSearched = 4'000;
  const ObjectId exception = vm_.make(ObjectKind::Exception);
  for (const ObjectId type : types.empty() ? Value() : types.front()) {
    for (const ObjectId named :
         heap_[type].kind == ObjectKind::Tuple ? iteration_.element(type, 0) : Value(type)) {
      if (heap_[named].does(Effect::OutOfMemory)) heap_[exception].api = heap_[named].api;
    }
  }
  vm_.link(exception, EdgeKind::Traceback, vm_.frame->object);
  const ScopeId guarded = timeline_[vm_.scope].partner;
  const size_t count = heap_.object_count();
  for (size_t back = 1; guarded && back <= std::min(count, kObjectsSearched); ++back) {
    const Object& object = heap_[ObjectId(count - back)];
    if (!object.has(Trait::Assumed) && object.born.time != 0 && object.born.time < timeline_[guarded].begin)
      break;
    const ScopeId born = object.born.scope;
    if (object.kind == ObjectKind::Tensor && !object.has(Trait::Small) &&
        timeline_.is_inside(born, guarded) && timeline_.enclosing(born, ScopeKind::Forward, guarded)) {
      vm_.link(exception, EdgeKind::Traceback, ObjectId(count - back));
      break;
    }
  }
  vm_.record(EventKind::Caught, exception);
  return exception;
}

}  // namespace torchleak
