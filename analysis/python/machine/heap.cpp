#include "analysis/python/machine/heap.h"

#include <utility>

namespace torchleak {
namespace {

// Modules can adopt each other, so a chain of origins may not end.
constexpr int kMaxOrigins = 12;
constexpr size_t kFirstBuckets = 512;

}  // namespace

ObjectId Heap::add(const Object& object) {
  objects_.push_back(object);
  return ObjectId(objects_.size() - 1);
}

EdgeId Heap::add(Edge edge) {
  const EdgeId id(edges_.size());
  edge.previous_out = std::exchange((*this)[edge.from].last_out, id);
  edge.previous_in = std::exchange((*this)[edge.to].last_in, id);
  edges_.push_back(edge);
  if (edges_.size() > buckets_.size()) {
    buckets_.assign(std::max(kFirstBuckets, 4 * buckets_.size()), EdgeId());
    for (size_t index = 0; index < id.index(); ++index) put_in_bucket(EdgeId(index));
  }
  put_in_bucket(id);
  if ((*this)[edge.to].is_tracked() && !(*this)[edge.from].is_tracked()) track(edge.from);
  return id;
}

void Heap::track(ObjectId object) {
  std::vector<ObjectId> holders;
  while (true) {
    Object& holder = (*this)[object];
    holder.traits.add(Trait::Tracked);
    const bool is_global = holder.kind == ObjectKind::Namespace || holder.kind == ObjectKind::Class;
    has_tracked_globals_ |= is_global;
    for (const EdgeId id : into(object)) {
      const ObjectId outer = (*this)[id].from;
      if ((*this)[outer].is_tracked()) continue;
      (*this)[outer].traits.add(Trait::Tracked);
      holders.push_back(outer);
    }
    if (holders.empty()) return;
    object = holders.back();
    holders.pop_back();
  }
}

void Heap::put_in_bucket(EdgeId id) {
  Edge& edge = (*this)[id];
  edge.previous_in_bucket = std::exchange(buckets_[bucket_of(edge.from, edge.kind, edge.slot)], id);
}

void Heap::drop(EdgeId id, const Moment& moment, const Timeline& timeline) {
  Edge& edge = (*this)[id];
  const DropId previous = edge.last_drop;
  edge.last_drop = DropId(drops_.size());
  drops_.push_back({.moment = moment, .previous = previous});
  const ScopeId arm = timeline[moment.scope].condition;
  if (!arm || timeline[arm].kind != ScopeKind::Arm || !timeline[arm].partner) return;
  // Dropped in both arms of a branch is dropped after it.
  for (DropId other = previous; other; other = (*this)[other].previous) {
    if (timeline[(*this)[other].moment.scope].condition == timeline[arm].partner) {
      drop(id, {.site = moment.site, .time = moment.time, .scope = timeline[arm].parent}, timeline);
      return;
    }
  }
}

bool Heap::is_present(EdgeId id, ScopeId scope, const Timeline& timeline) const {
  const Edge& edge = (*this)[id];
  for (DropId drop = edge.last_drop; drop; drop = (*this)[drop].previous) {
    const ScopeId dropped_in = (*this)[drop].moment.scope;
    if (timeline.surely_precedes(dropped_in, scope) ||
        timeline.is_inside(edge.added.scope, timeline[dropped_in].condition)) {
      return false;
    }
  }
  return edge.is_assumed || !timeline.are_exclusive(edge.added.scope, scope);
}

const Moment* Heap::first_drop(EdgeId id) const {
  const Moment* first = nullptr;
  for (DropId drop = (*this)[id].last_drop; drop; drop = (*this)[drop].previous)
    first = &(*this)[drop].moment;
  return first;
}

ObjectId Heap::target(ObjectId from, EdgeKind kind, Slot slot) const {
  for (const EdgeId id : near(from, kind, slot)) {
    const Edge& edge = (*this)[id];
    if (edge.from == from && edge.kind == kind && edge.slot == slot) return edge.to;
  }
  return {};
}

ObjectId Heap::origin_with(ObjectId object, Trait trait) const {
  for (int steps = 0; object && steps < kMaxOrigins; ++steps, object = (*this)[object].origin) {
    if ((*this)[object].has(trait)) return object;
  }
  return {};
}

bool Heap::comes_from(ObjectId object, ObjectId ancestor) const {
  for (int steps = 0; object && steps < kMaxOrigins; ++steps, object = (*this)[object].origin) {
    if (object == ancestor) return true;
  }
  return false;
}

}  // namespace torchleak
