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
    if (!is_variable(edge) || !matters(edge.to)) continue;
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

bool OverstayQueries::is_variable(const Edge& edge) const {
  const ObjectKind holder = heap_[edge.from].kind;
  return !edge.is_assumed &&
         (holder == ObjectKind::Frame || (holder == ObjectKind::Namespace && queries_.entry.is_program));
}

std::vector<Overstay> OverstayQueries::until_replaced(const ObjectTest& matters) const {
  std::vector<Overstay> found;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& edge = heap_[id];
    const ScopeId loop = timeline_[edge.added.scope].loop;
    if (!loop || !is_variable(edge) || !matters(edge.to) || !queries_.loops.is_visible(loop) ||
        timeline_[loop].has_way_out || timeline_.is_in_second_pass(edge.added.scope) ||
        queries_.values.is_born_in(edge.from, loop) || !queries_.values.is_born_in(edge.to, loop) ||
        is_held_elsewhere(edge.to))
      continue;
    const Moment* dropped = heap_.first_drop(id);
    if (dropped == nullptr || dropped->time > timeline_[loop].end || dropped->site == edge.added.site)
      found.push_back({.variable = queries_.stores.at(id), .loop = loop, .work = timeline_[loop].location});
  }
  return found;
}

bool OverstayQueries::is_model_on_its_own(ObjectId model) const {
  const Object& it = heap_[model];
  const auto runs_it = [&](const Event& call) {
    return call.kind == EventKind::ModuleCall && call.subject == model;
  };
  if (!queries_.values.is_module(model) || !queries_.values.is_bulky(model) || it.origin ||
      (!it.api && !it.type) || it.traits.has_any({Trait::Assumed, Trait::Borrowed}) ||
      std::ranges::none_of(run_.events, runs_it))
    return false;
  const std::vector<ObjectId> parts = queries_.holders.parts_of(model);
  Symbol name;
  for (const ObjectId part : parts) {
    for (const EdgeId id : heap_.into(part)) {
      const Edge& edge = heap_[id];
      if (part == model && is_variable(edge) && name.empty()) name = edge.slot.name;
      const bool is_its_name =
          is_variable(edge) && (part == model ? edge.slot.name == name : !queries_.values.is_module(part));
      const bool is_passing = queries_.retention.is_temporary(edge.from) ||
                              (edge.kind == EdgeKind::Derives && !queries_.graphs.has_graph(edge.from));
      if (!is_its_name && !is_passing && std::ranges::count(parts, edge.from) == 0) return false;
    }
  }
  return true;
}

bool OverstayQueries::is_left_on_device(ObjectId model) const {
  return heap_[model].has(Trait::Moved) && std::ranges::none_of(run_.events, [&](const Event& move) {
           return move.kind == EventKind::MovedToHost && move.subject == model;
         });
}

}  // namespace torchleak
