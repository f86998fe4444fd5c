#include "analysis/python/queries/backward.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

const BackwardPass* BackwardQueries::through(ObjectId tensor) const {
  const auto found = std::ranges::find_if(run_.backward_passes, [&](const BackwardPass& pass) {
    return !pass.is_assumed && pass.reaches(tensor);
  });
  return found != run_.backward_passes.end() ? &*found : nullptr;
}

bool BackwardQueries::may_create_graph() const {
  return std::ranges::any_of(run_.backward_passes, &BackwardPass::may_create_graph);
}

bool BackwardQueries::is_graph_reused(const BackwardPass& pass) const {
  return std::ranges::any_of(run_.backward_passes, [&](const BackwardPass& later) {
    const auto is_shared = [&](ObjectId id) { return later.reaches(id) && queries_.graphs.has_graph(id); };
    return later.moment.time > pass.moment.time && std::ranges::any_of(pass.reached, is_shared);
  });
}

bool BackwardQueries::is_followed_by_another(const BackwardPass& pass) const {
  const ScopeId step = timeline_.enclosing(pass.moment.scope, ScopeKind::Pass);
  return std::ranges::any_of(run_.backward_passes, [&](const BackwardPass& later) {
    return later.moment.time > pass.moment.time && timeline_.is_inside(later.moment.scope, step);
  });
}

bool BackwardQueries::reaches_graph_before_loop(const BackwardPass& pass) const {
  const ScopeId loop = timeline_[pass.moment.scope].loop;
  return loop && std::ranges::any_of(pass.reached, [&](ObjectId id) {
           return queries_.graphs.has_graph(id) && !queries_.values.is_born_in(id, loop);
         });
}

bool BackwardQueries::may_reach_callers_graph(const BackwardPass& pass) const {
  const ScopeId loop = timeline_[pass.moment.scope].loop;
  return loop && std::ranges::any_of(pass.reached, [&](ObjectId id) {
           const Object& input = heap_[id];
           return input.may_be_tensor() && input.has(Trait::Borrowed) &&
                  !input.traits.has_any({Trait::Parameter, Trait::RequiresGrad}) &&
                  !queries_.values.is_born_in(id, loop);
         });
}

ObjectId BackwardQueries::fresh_leaf(const BackwardPass& pass, ScopeId loop) const {
  const auto is_reset = [&](ObjectId leaf) {
    return std::ranges::any_of(run_.events, [&](const Event& event) {
      return event.kind == EventKind::ZeroGrad && event.subject == leaf;
    });
  };
  const auto leaf = std::ranges::find_if(pass.reached, [&](ObjectId id) {
    return heap_[id].has(Trait::RequiresGrad) && queries_.values.is_born_in(id, loop) && !is_reset(id) &&
           !queries_.retention.is_returned(id);
  });
  return leaf != pass.reached.end() ? *leaf : ObjectId();
}

}  // namespace torchleak
