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

std::vector<Overstay> OverstayQueries::sharing(const Overstay& overstay) const {
  const ObjectId source = overstay.variable.value;
  const auto shares = [&](ObjectId table) {
    if (heap_[table].has(Trait::StateDict) && heap_.comes_from(table, source)) return true;
    for (const EdgeId id : heap_.out_of(table)) {
      const ObjectId entry = queries_.views.storage_of(heap_[id].to);
      if (heap_[id].kind == EdgeKind::Element && !heap_[entry].is_plain() &&
          !heap_[entry].has(Trait::Computed) && heap_.comes_from(entry, source))
        return true;
    }
    return false;
  };
  std::vector<Overstay> others = through_training(shares);
  std::erase_if(others, [&](const Overstay& other) {
    return other.variable.holder != overstay.variable.holder || other.work != overstay.work ||
           other.variable.name == overstay.variable.name;
  });
  return others;
}

}  // namespace torchleak
