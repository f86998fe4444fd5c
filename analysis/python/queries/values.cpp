#include "analysis/python/queries/values.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

bool ValueQueries::is_dataset(ObjectId id) const {
  return heap_[id].type && heap_[heap_[id].type].has(Trait::DatasetClass);
}

bool ValueQueries::is_guessed_tensor(ObjectId id) const {
  return may_be_tensor(id) && heap_[id].traits.has_any({Trait::Assumed, Trait::Tested});
}

bool ValueQueries::is_bulky(ObjectId id) const {
  const Object& held = heap_[id];
  if (held.kind == ObjectKind::Tensor) return !held.has(Trait::Small);
  if (held.kind == ObjectKind::Module) return !held.has(Trait::Stateless);
  return held.kind == ObjectKind::Optimizer || held.has(Trait::StateDict);
}

bool ValueQueries::is_heavy(ObjectId id) const {
  const Object& held = heap_[id];
  return is_bulky(id) &&
         (!held.has(Trait::OnCpu) || held.has(Trait::WeightCopy) || queries_.graphs.has_graph(id));
}

bool ValueQueries::is_costly(ObjectId id) const { return is_bulky(id) || queries_.graphs.has_graph(id); }

bool ValueQueries::comes_from_gradient(ObjectId id) const {
  return static_cast<bool>(heap_.origin_with(id, Trait::Gradient));
}

bool ValueQueries::is_computed_from_input(ObjectId id) const {
  if (!heap_[id].has(Trait::Computed) || heap_[id].has(Trait::Tested)) return false;
  const ObjectSet inputs = reach(heap_, {&id, 1}, [](const Edge& edge) { return !edge.is_reference(); });
  return std::ranges::any_of(inputs.objects(), [&](ObjectId input) { return is_borrowed(input); });
}

bool ValueQueries::is_prediction(ObjectId id) const {
  return queries_.retention.is_returned(id) && std::ranges::any_of(run_.visits, [&](const Visit& visit) {
           return visit.code == run_.entry.code && visit.code->is_method() && visit.receiver &&
                  visit.receiver != id && is_module(visit.receiver) && is_born_in(id, visit.scope);
         });
}

}  // namespace torchleak
