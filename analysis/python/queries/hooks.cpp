#include "analysis/python/queries/hooks.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

Hook HookQueries::describe(const Registration& registration) const {
  const Object& target = heap_[registration.target];
  return {.target = registration.target,
          .callable = registration.callable,
          .handle = registration.handle,
          .moment = registration.moment,
          .removal = heap_.first_drop(registration.edge),
          .is_global = target.kind == ObjectKind::Registry,
          .is_tensor_hook = registration.kind == Effect::TensorHook,
          .is_on_accumulator = target.has(Trait::Accumulator),
          .is_post_accumulate = registration.kind == Effect::PostAccumulateHook,
          .is_implied = registration.is_implied,
          .has_fired = registration.has_fired};
}

std::vector<Hook> HookQueries::all() const {
  std::vector<Hook> hooks;
  hooks.reserve(run_.registrations.size());
  for (const Registration& registration : run_.registrations) hooks.push_back(describe(registration));
  return hooks;
}

std::optional<Hook> HookQueries::added_by(const Store& store) const {
  const auto found = std::ranges::find(run_.registrations, store.id, &Registration::edge);
  return found != run_.registrations.end() ? std::optional(describe(*found)) : std::nullopt;
}

FiredHook HookQueries::running_in(ScopeId scope) const {
  const ScopeId fired = timeline_.enclosing(scope, ScopeKind::Hook);
  const auto found = std::ranges::find(run_.registrations, timeline_[fired].subject, &Registration::callable);
  return {.scope = fired,
          .registered_at = timeline_[fired].location,
          .hook = found != run_.registrations.end() ? std::optional(describe(*found)) : std::nullopt};
}

std::optional<HookedGraph> HookQueries::graph_held_by(const Hook& hook) const {
  const Object& target = heap_[hook.target];
  const bool is_on_node = target.kind == ObjectKind::Node;
  const ObjectId tensor = is_on_node && target.origin ? target.origin : hook.target;
  const auto leads_back = [&](ObjectId id) {
    const bool is_in_graph = heap_[id].may_be_tensor() || heap_[id].kind == ObjectKind::Node;
    return is_in_graph && !heap_[id].has(Trait::Gradient) && queries_.graphs.reaches(id, tensor);
  };
  std::optional<Path> path = queries_.retention.find_path(hook.callable, leads_back);
  if (!path) return std::nullopt;
  const bool is_on_leaf = target.has(Trait::RequiresGrad);
  return HookedGraph{.path = std::move(*path),
                     .tensor = tensor,
                     .is_on_leaf = is_on_leaf,
                     .is_per_step = is_on_leaf || is_on_node || queries_.graphs.has_graph(tensor) ||
                                    heap_[tensor].has(Trait::Computed)};
}

bool HookQueries::is_removal_skipped_on_error(const Hook& hook) const {
  if (hook.removal == nullptr || !hook.has_fired || is_removal_protected(hook)) return false;
  const ScopeId common = timeline_.common_ancestor(hook.moment.scope, hook.removal->scope);
  return queries_.events.calls_a_model(queries_.scopes.call_around(common));
}

bool HookQueries::is_removal_protected(const Hook& hook) const {
  const ScopeId common = timeline_.common_ancestor(hook.moment.scope, hook.removal->scope);
  return timeline_.enclosing(hook.removal->scope, ScopeKind::Cleanup, common) ||
         timeline_.enclosing(hook.removal->scope, ScopeKind::Handler, common);
}

std::vector<PackHook> HookQueries::pack_hooks() const {
  std::vector<PackHook> hooks;
  for (const Event& packed : run_.events) {
    if (packed.kind != EventKind::Packed) continue;
    const auto returned = std::ranges::find_if(run_.events, [&](const Event& event) {
      return event.kind == EventKind::Returned && event.subject == packed.subject;
    });
    hooks.push_back(
        {.moment = packed.moment,
         .argument = packed.subject,
         .result = packed.other,
         .returned_at = returned != run_.events.end() ? std::optional(returned->moment.site) : std::nullopt});
  }
  return hooks;
}

}  // namespace torchleak
