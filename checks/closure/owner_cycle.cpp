// closure-owner-cycle: an object that owns tensors stores something that refers back to it.
#include "checks/rules.h"

namespace torchleak {

namespace {

void inspect_views(RuleContext& it) {
  for (const auto& [store, path] : it.cycles.through_views()) {
    it.report(store.moment, std::min(it.severity_of_lasting_cycle(store.holder), Severity::Warning),
              Impact::Unbounded)
        .held_by(HolderKind::Slot)
        .says(
            "{} holds a view of the tensor that it is stored on: the cycle runs through C++ and is never "
            "freed",
            it.holder(store))
        .steps(it.steps(path))
        .step(it.values.birthplace(path.end), "this view holds its base")
        .fix("take the view from `tensor.detach()`");
  }
}

// A library's object that is in a cycle from birth, and allocates tensors. How often it is made is not seen.
bool may_be_dropped_with_buffers(const RuleContext& it, const OwnerCycle& cycle) {
  const ScopeId loop = it.loops.making(cycle.owner);
  const auto is_buffer = [&](ObjectId id) {
    return it.values.is_tensor(id) && it.values.is_bulky(id) && !it.values.is_guessed_tensor(id) &&
           !it.values.is_borrowed(it.views.storage_of(id));
  };
  const auto is_model = [&](ObjectId id) { return it.values.is_module(id) || it.values.is_optimizer(id); };
  return it.loops.is_assumed(loop) && it.scopes.is_in_constructor(cycle.store.moment.scope, loop) &&
         it.values.is_plain_instance(cycle.owner) && !it.values.is_dataset(cycle.owner) &&
         it.retention.find_own(cycle.owner, is_buffer) && !it.retention.find_path(cycle.owner, is_model);
}

void inspect_owners(RuleContext& it) {
  for (const OwnerCycle& cycle : it.cycles.through_attributes()) {
    const std::optional<Store> model = it.cycles.model_pinned_by_factory(cycle);
    if (!model && !it.retention.find_own(cycle.owner, [&](ObjectId id) { return it.values.is_costly(id); }))
      continue;

    // The nodes of a list, a tree or a graph refer to each other by design.
    if (cycle.links_peers || it.cycles.is_undone_on_teardown(cycle)) continue;
    const bool is_callback = it.values.is_callable(cycle.store.value);
    // A factory cannot know for how long its caller wants the model.
    const bool pins_each_model = model && it.loops.repeat_reason_of(cycle.owner);
    const Severity severity =
        pins_each_model ? Severity::Warning : it.severity_of_collectable_cycle(cycle.owner);
    if (severity == Severity::Note && !may_be_dropped_with_buffers(it, cycle)) continue;
    FindingBuilder draft = it.report(cycle.store.moment, severity, Impact::UntilGc);
    draft.held_by(is_callback ? HolderKind::Callback : HolderKind::Slot)
        .says("{} refers back to {}, so that object and its tensors are freed only by the garbage collector",
              it.holder(cycle.store), it.name(cycle.owner))
        .steps(it.steps(cycle.path))
        .steps(it.steps_to_loop(cycle.store.moment.scope, it.loops.making(cycle.owner)))
        .fix("{}", is_callback ? "make it a method, capture only the values that it needs, "
                                 "or reach the owner through `weakref.proxy`"
                               : "make the reference back to the owner a `weakref.proxy`");
    if (model) draft.step(model->location(), fmt::format("{} holds the caller's model", it.holder(*model)));
  }
}

}  // namespace

void inspect_closure_owner_cycle(RuleContext& it) {
  inspect_views(it);
  inspect_owners(it);
}

}  // namespace torchleak
