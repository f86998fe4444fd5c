#include "analysis/python/queries/caches.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

bool has_managed_container(const Heap& heap, ObjectId owner) {
  for (const EdgeId id : heap.out_of(owner)) {
    const Object& member = heap[heap[id].to];
    if (member.is_container() && member.has(Trait::Managed)) return true;
  }
  return false;
}

}  // namespace

std::vector<CachedCall> CacheQueries::calls() const {
  const auto is_worth_caching = [&](ObjectId result) {
    return result && queries_.values.is_tensor(result) && !heap_[result].has(Trait::Tested) &&
           (heap_[result].has(Trait::Computed) || queries_.values.is_heavy(result));
  };
  std::vector<CachedCall> found;
  for (const Event& call : run_.events) {
    if (call.kind != EventKind::CachedCall) continue;
    const Object& cache = heap_[call.subject];
    const ir::Function& maker = *cache.born.site.code->function;
    const bool is_global = maker.kind <= ir::FunctionKind::ClassBody;
    found.push_back({.cache = call.subject,
                     .key = call.other,
                     .moment = call.moment,
                     .is_per_object = !is_global && (maker.name == words::kInit ||
                                                     queries_.loops.is_in_any(cache.born.scope)),
                     .is_bounded = cache.has(Trait::Bounded),
                     .is_small = cache.has(Trait::Small),
                     .returns_tensor = is_worth_caching(call.result)});
  }
  return found;
}

std::optional<GlobalTable> CacheQueries::table_of(const Growth& growth) const {
  const Store& store = growth.first;
  if ((store.kind != StoreKind::Entry && store.kind != StoreKind::Key) || growth.is_chain)
    return std::nullopt;
  const std::optional<Store> field = queries_.stores.naming(store.holder);
  // A container that is filled first and named afterwards is a result.
  if (!field || (field->moment.time > store.moment.time && !field->is_assumed)) return std::nullopt;
  const ObjectKind owner = heap_[field->holder].kind;
  if (owner != ObjectKind::Class && owner != ObjectKind::Namespace) return std::nullopt;
  return GlobalTable{
      .field = *field,
      .is_filled_by_script = store.moment.site.code->parent == nullptr,
      .has_free_list = owner == ObjectKind::Class && has_managed_container(heap_, field->holder)};
}

}  // namespace torchleak
