#include "analysis/python/queries/callbacks.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

std::vector<RegisteredCallback> CallbackQueries::registered() const {
  std::vector<RegisteredCallback> found;
  for (const Event& kept : run_.events) {
    if (kept.kind != EventKind::CallbackKept) continue;
    bool is_registered = false;
    for (const EdgeId id : heap_.into(kept.subject))
      is_registered |= heap_[id].from == kept.other && !heap_[id].last_drop;
    if (!is_registered) continue;
    const auto finalizer = std::ranges::find_if(run_.events, [&](const Event& event) {
      return event.kind == EventKind::FinalizerSet && event.subject == kept.subject;
    });
    const bool is_finalizer = finalizer != run_.events.end();
    found.push_back({.callable = kept.subject,
                     .table = kept.other,
                     .moment = kept.moment,
                     .awaited = is_finalizer ? finalizer->other : ObjectId(),
                     .is_finalizer = is_finalizer,
                     .is_thread = heap_[kept.other].does(Effect::Thread),
                     .piles_up = heap_[kept.other].does(Effect::KeepCallback)});
  }
  return found;
}

std::vector<Store> CallbackQueries::closures_on_modules() const {
  std::vector<Store> found;
  for (const Event& made : run_.events) {
    if (made.kind != EventKind::ClosureMade || !queries_.scopes.is_in_forward(made.moment.scope)) continue;
    for (const EdgeId id : heap_.into(made.subject)) {
      const Edge& store = heap_[id];
      if (store.kind == EdgeKind::Field && !store.last_drop && queries_.values.is_module(store.from))
        found.push_back(queries_.stores.at(id));
    }
  }
  return found;
}

}  // namespace torchleak
