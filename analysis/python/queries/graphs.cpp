#include "analysis/python/queries/graphs.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

bool GraphQueries::requires_grad(ObjectId object) const {
  if (requiring_grad_) return requiring_grad_->has(object);
  std::vector<ObjectId> sources;
  for (size_t index = 0; index < heap_.object_count(); ++index) {
    const ObjectId id(index);
    const Object& source = heap_[id];
    const bool has_weights =
        source.has(Trait::Parameter) || (source.kind == ObjectKind::Module && !source.has(Trait::Stateless));
    if (source.traits.has_any({Trait::Attached, Trait::RequiresGrad})
            ? !source.traits.has_any({Trait::Detached, Trait::Frozen})
            : has_weights && !heap_.origin_with(id, Trait::Frozen)) {
      sources.push_back(id);
    }
  }
  return requiring_grad_.emplace(reach<Direction::Reverse>(heap_, sources, is_graph_edge)).has(object);
}

bool GraphQueries::has_graph(ObjectId object) const {
  const Object& tensor = heap_[object];
  return tensor.may_be_tensor() && !tensor.traits.has_any({Trait::Parameter, Trait::RequiresGrad}) &&
         requires_grad(object);
}

bool GraphQueries::reaches(ObjectId later, ObjectId earlier) const {
  const uint32_t born = heap_[earlier].born.time;
  const auto could_lead_there = [&](const Edge& edge) {
    return is_graph_edge(edge) && edge.added.time >= born;
  };
  return later == earlier ||
         (heap_[later].last_out && reach(heap_, {&later, 1}, could_lead_there).has(earlier));
}

ObjectSet GraphQueries::graph_of(ObjectId tensor) const { return reach(heap_, {&tensor, 1}, is_graph_edge); }

}  // namespace torchleak
