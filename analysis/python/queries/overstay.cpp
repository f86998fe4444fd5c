// Values that stay bound through long work after their last use.
#include "analysis/python/queries/queries.h"

namespace torchleak {

std::vector<Overstay> Queries::overstays(const ObjectTest& matters) const {
  std::vector<Overstay> found;
  if (run.backward_passes.empty() && first_event(EventKind::OptimizerStep, Timeline::kRoot) == nullptr)
    return found;
  for (size_t index = 0; index < heap.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& edge = heap[id];
    const ObjectKind holder = heap[edge.from].kind;
    const bool is_variable = holder == ObjectKind::Frame || (holder == ObjectKind::Namespace && is_program());
    if (!is_variable || edge.is_assumed || !matters(edge.to)) continue;
    const ScopeId call = timeline.enclosing(edge.added.scope, ScopeKind::Call);
    // Unbinding the name frees nothing while something else holds the value.
    const auto is_other_holder = [&](EdgeId other) {
      const ObjectKind kind = heap[heap[other].from].kind;
      return heap[other].is_reference() && !heap[other].is_assumed && !heap[other].last_drop &&
             kind != ObjectKind::Frame && kind != ObjectKind::Namespace && kind != ObjectKind::Tuple &&
             kind != ObjectKind::Iterator;
    };
    bool is_held_elsewhere = heap[edge.to].has(Trait::Borrowed);
    for (const EdgeId other : heap.into(edge.to)) is_held_elsewhere |= is_other_holder(other);
    if (!call || is_held_elsewhere) continue;

    const Moment* dropped = heap.first_drop(id);
    const uint32_t idle_from = std::max(heap[edge.to].last_use, edge.added.time);
    for (size_t next = edge.added.scope.index(); next < timeline.size(); ++next) {
      const ScopeId loop(next);
      const Scope& scope = timeline[loop];
      if (scope.kind != ScopeKind::Loop || scope.reason == RepeatReason::Structure || scope.begin < idle_from)
        continue;
      if (dropped != nullptr && dropped->time < scope.end) break;
      if (!timeline.is_inside(loop, call) || timeline.are_exclusive(edge.added.scope, loop) || !trains(loop))
        continue;
      ScopeId work = loop;
      for (ScopeId outer = loop; outer != call; outer = timeline[outer].parent) {
        if (timeline[outer].kind == ScopeKind::Call) work = outer;
      }
      found.push_back({.variable = id, .loop = loop, .work = timeline[work].location});
      break;
    }
  }
  return found;
}

}  // namespace torchleak
