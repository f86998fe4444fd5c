// Who holds what.
#include "analysis/python/queries/queries.h"

namespace torchleak {

namespace {

// A longer path is more likely an artefact of merged alternatives than something to act on.
constexpr size_t kMaxPathLength = 10;
constexpr size_t kMaxObjectsSearched = 400;

bool is_shared(const Object& object) {
  return object.kind == ObjectKind::Namespace || object.kind == ObjectKind::Class ||
         object.kind == ObjectKind::Registry;
}

}  // namespace

std::optional<Path> Queries::find_path(ObjectId from, const ObjectTest& is_goal,
                                       const ObjectTest& may_pass) const {
  struct Step {
    ObjectId object;
    EdgeId edge;
    size_t previous = 0;
    size_t length = 0;
  };
  std::vector<Step> steps{{.object = from}};
  const auto conflicts = [&](size_t index, const Edge& edge) {
    for (; index != 0; index = steps[index].previous) {
      if (timeline.are_exclusive(heap[steps[index].edge].added.scope, edge.added.scope)) return true;
    }
    return false;
  };
  for (size_t index = 0; index < steps.size(); ++index) {
    const Step step = steps[index];
    if (is_goal(step.object)) {
      Path path{.end = step.object};
      for (; index != 0; index = steps[index].previous) path.edges.push_back(steps[index].edge);
      std::ranges::reverse(path.edges);
      return path;
    }
    if (step.length == kMaxPathLength || is_shared(heap[step.object])) continue;
    if (index > 0 && may_pass && !may_pass(step.object)) continue;
    for (const EdgeId id : heap.out_of(step.object)) {
      const Edge& edge = heap[id];
      if (steps.size() == kMaxObjectsSearched) break;
      if (!edge.is_reference() || edge.last_drop || heap[edge.to].is_plain()) continue;
      if (std::ranges::find(steps, edge.to, &Step::object) != steps.end() || conflicts(index, edge)) continue;
      steps.push_back({.object = edge.to, .edge = id, .previous = index, .length = step.length + 1});
    }
  }
  return std::nullopt;
}

std::optional<Path> Queries::find_own(ObjectId from, const ObjectTest& is_goal) const {
  return find_path(from, is_goal, [&](ObjectId id) {
    return !heap[id].is_instance() && heap[id].kind != ObjectKind::Unknown;
  });
}

bool Queries::is_heavy(ObjectId object) const {
  const Object& held = heap[object];
  return is_bulky(object) && (!held.has(Trait::OnCpu) || held.has(Trait::WeightCopy) || has_graph(object));
}

bool Queries::is_bulky(ObjectId object) const {
  const Object& held = heap[object];
  if (held.kind == ObjectKind::Tensor) return !held.has(Trait::Small);
  if (held.kind == ObjectKind::Module) return !held.has(Trait::Stateless);
  return held.kind == ObjectKind::Optimizer || held.has(Trait::StateDict);
}

bool Queries::outlives(ObjectId object, ScopeId scope) const {
  const ObjectSet holders = reach<Direction::Reverse>(heap, {&object, 1}, [&](const Edge& edge) {
    if (edge.kind == EdgeKind::Feeds) return true;
    // A variable is rebound by the next pass.
    const ObjectKind holder = heap[edge.from].kind;
    const bool is_variable =
        holder == ObjectKind::Frame || (holder == ObjectKind::Namespace && edge.added.site.code != nullptr &&
                                        edge.added.site.code->parent == nullptr);
    return edge.is_reference() && !edge.last_drop && !is_variable;
  });
  return std::ranges::any_of(holders.objects(), [&](ObjectId holder) {
    const bool is_unknown_result = heap[holder].kind == ObjectKind::Unknown &&
                                   !heap[holder].has(Trait::Assumed) &&
                                   heap.target(holder, EdgeKind::Feeds) == object;
    return !is_born_in(holder, scope) || is_unknown_result || std::ranges::count(run.results, holder) > 0;
  });
}

bool Queries::is_handed_on(ObjectId object) const {
  for (const EdgeId id : heap.into(object)) {
    const Edge& edge = heap[id];
    const ObjectKind holder = heap[edge.from].kind;
    if (edge.kind == EdgeKind::Feeds) return true;
    if (edge.is_reference() && holder != ObjectKind::Frame && !edge.last_drop) return true;
  }
  return std::ranges::count(run.results, object) > 0;
}

bool Queries::was_handed_on(ObjectId object) const {
  for (const EdgeId id : heap.into(object)) {
    if (heap[id].is_reference() && heap[heap[id].from].kind != ObjectKind::Frame) return true;
  }
  return is_handed_on(object);
}

EdgeId Queries::named_holder(ObjectId object) const {
  for (int depth = 0; depth < 3 && object; ++depth) {
    ObjectId container;
    for (const EdgeId id : heap.into(object)) {
      if (heap[id].kind == EdgeKind::Field) return id;
      if (heap[id].kind == EdgeKind::Element && heap[heap[id].from].kind != ObjectKind::Tuple)
        container = heap[id].from;
    }
    object = container;
  }
  return {};
}

bool Queries::is_member_of_a_module(ObjectId object) const {
  for (const EdgeId id : heap.into(object)) {
    if (heap[id].kind == EdgeKind::Field && heap[heap[id].from].kind == ObjectKind::Module) return true;
  }
  return false;
}

ObjectId Queries::storage_of(ObjectId tensor) const {
  for (ObjectId base = tensor; base; base = heap.target(base, EdgeKind::Base)) tensor = base;
  return tensor;
}

std::optional<Path> Queries::find_weight_copy(ObjectId from) const {
  return find_path(from, [&](ObjectId id) {
    const Object& object = heap[id];
    return (object.has(Trait::WeightCopy) && !object.has(Trait::Assumed)) ||
           (object.has(Trait::Loaded) && object.has(Trait::StateDict));
  });
}

// `value` shares a parameter's storage, and was taken while that parameter was gathered.
std::optional<Gathering> Queries::gathering_of(ObjectId value) const {
  const ObjectId parameter = storage_of(value);
  if (parameter == value || !heap[parameter].has(Trait::Parameter)) return std::nullopt;
  const uint32_t time = heap[value].born.time;
  const auto concerns = [&](const Event& event) {
    const Object& gathered = heap[event.subject];
    return gathered.kind == ObjectKind::Manager || event.subject == parameter ||
           (gathered.origin && gathered.origin == heap[parameter].origin);
  };
  Gathering gathering;
  for (const Event& event : run.events) {
    if (event.kind != EventKind::GatherBegan && event.kind != EventKind::GatherEnded) continue;
    if (!event.subject || !concerns(event)) continue;
    if (event.moment.time < time) {
      gathering.began = event.kind == EventKind::GatherBegan ? &event : nullptr;
    } else if (gathering.began != nullptr && event.kind == EventKind::GatherEnded) {
      gathering.ended = &event;
      return gathering;
    }
  }
  return std::nullopt;
}

}  // namespace torchleak
