// Sets of objects, and what can be reached from them.
#pragma once

#include <span>

#include "analysis/python/machine/heap.h"

namespace torchleak {

class ObjectSet {
 public:
  explicit ObjectSet(const Heap& heap) : has_(heap.object_count()) {}

  bool has(ObjectId object) const { return has_[object.index()]; }
  // In the order in which they were added.
  const std::vector<ObjectId>& objects() const { return objects_; }
  void add(ObjectId object) {
    if (has(object)) return;
    has_[object.index()] = true;
    objects_.push_back(object);
  }

 private:
  std::vector<bool> has_;
  std::vector<ObjectId> objects_;
};

enum class Direction : uint8_t { Forward, Reverse };

// The starts, and everything that edges accepted by `follows` lead to.
template <Direction Way = Direction::Forward, typename Follows>
ObjectSet reach(const Heap& heap, std::span<const ObjectId> starts, Follows follows) {
  ObjectSet marks(heap);
  for (const ObjectId start : starts) marks.add(start);
  for (size_t next = 0; next < marks.objects().size(); ++next) {
    const ObjectId object = marks.objects()[next];
    if constexpr (Way == Direction::Forward) {
      for (const EdgeId id : heap.out_of(object)) {
        if (follows(heap[id])) marks.add(heap[id].to);
      }
    } else {
      for (const EdgeId id : heap.into(object)) {
        if (follows(heap[id])) marks.add(heap[id].from);
      }
    }
  }
  return marks;
}

}  // namespace torchleak
