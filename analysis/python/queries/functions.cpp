#include "analysis/python/queries/functions.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

bool FunctionQueries::is_output(const AutogradCall& call, ObjectId object) {
  return std::ranges::count(call.outputs, object) > 0;
}

std::vector<KeptOutput> FunctionQueries::outputs_kept_by(const AutogradCall& call) const {
  std::vector<KeptOutput> kept;
  // The kept outputs that exist at the same time.
  std::vector<ObjectId> distinct;
  for (const Store& store : queries_.stores.attributes_of(call.context)) {
    if (store.is_assumed || heap_[store.value].is_callable() || heap_[store.value].is_instance()) continue;
    if (store.dropped != nullptr && !timeline_.is_inside(store.dropped->scope, call.backward)) continue;
    for (const ObjectId id : call.outputs) {
      std::optional<Path> path = queries_.retention.path_between(store.value, id);
      if (!path) continue;
      const Object& output = heap_[id];
      kept.push_back({.store = store,
                      .path = std::move(*path),
                      .may_lack_graph = output.has(Trait::Auxiliary) ||
                                        (call.returns_several && !output.is_tensor_like())});
      const auto is_stored_instead = [&](ObjectId other) {
        return std::ranges::any_of(kept, [&](const KeptOutput& it) {
          return it.store.value == other && it.store.moment.time == store.moment.time;
        });
      };
      const auto is_alternative = [&](ObjectId other) {
        return other == id || is_stored_instead(other) ||
               timeline_.are_exclusive(heap_[other].born.scope, output.born.scope);
      };
      if (call.returns_several && std::ranges::none_of(distinct, is_alternative)) distinct.push_back(id);
    }
  }
  for (KeptOutput& output : kept) output.is_one_of_several = distinct.size() > 1;
  return kept;
}

std::vector<KeptOwner> FunctionQueries::owners_kept_by(const AutogradCall& call) const {
  const auto leads_back = [&](ObjectId id) {
    return heap_[id].may_be_tensor() && queries_.graphs.reaches(id, call.context);
  };
  std::vector<KeptOwner> kept;
  for (const Store& store : queries_.stores.attributes_of(call.context)) {
    if (store.is_assumed || store.dropped != nullptr || !heap_[store.value].is_instance()) continue;
    if (std::optional<Path> path = queries_.retention.find_path(store.value, leads_back))
      kept.push_back({.store = store, .path = std::move(*path)});
  }
  return kept;
}

}  // namespace torchleak
