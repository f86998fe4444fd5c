#include "analysis/python/queries/overstay.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

bool OverstayQueries::is_held_elsewhere(ObjectId value) const {
  for (const EdgeId id : heap_.into(value)) {
    const Edge& edge = heap_[id];
    const ObjectKind holder = heap_[edge.from].kind;
    // A display that nothing holds died with its statement.
    if (heap_[edge.from].is_container() && !heap_[edge.from].last_in) continue;
    if (edge.is_reference() && !edge.is_assumed && !edge.last_drop && holder != ObjectKind::Frame &&
        holder != ObjectKind::Namespace && holder != ObjectKind::Tuple && holder != ObjectKind::Iterator)
      return true;
  }
  return heap_[value].has(Trait::Borrowed);
}

std::vector<Overstay> OverstayQueries::through_training(const ObjectTest& matters) const {
  std::vector<Overstay> found;
  if (run_.backward_passes.empty() && !queries_.events.steps_an_optimizer(Timeline::kRoot)) return found;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& edge = heap_[id];
    const ObjectKind holder = heap_[edge.from].kind;
    const bool is_variable =
        holder == ObjectKind::Frame || (holder == ObjectKind::Namespace && queries_.entry.is_program);
    if (!is_variable || edge.is_assumed || !matters(edge.to)) continue;
    const ScopeId call = timeline_.enclosing(edge.added.scope, ScopeKind::Call);
    // Unbinding the name frees nothing while something else holds the value.
    if (!call || is_held_elsewhere(edge.to)) continue;

    const Moment* dropped = heap_.first_drop(id);
    const uint32_t idle_from = std::max(heap_[edge.to].last_use, edge.added.time);
    for (size_t next = edge.added.scope.index(); next < timeline_.size(); ++next) {
      const ScopeId loop(next);
      const Scope& scope = timeline_[loop];
      if (scope.kind != ScopeKind::Loop || scope.reason == RepeatReason::Structure || scope.begin < idle_from)
        continue;
      if (dropped != nullptr && dropped->time < scope.end) break;
      if (!timeline_.is_inside(loop, call) || timeline_.are_exclusive(edge.added.scope, loop) ||
          !queries_.events.trains(loop))
        continue;
      ScopeId work = loop;
      for (ScopeId outer = loop; outer != call; outer = timeline_[outer].parent) {
        if (timeline_[outer].kind == ScopeKind::Call) work = outer;
      }
      found.push_back({.variable = queries_.stores.at(id), .loop = loop, .work = timeline_[work].location});
      break;
    }
  }
  return found;
}

}  // namespace torchleak
