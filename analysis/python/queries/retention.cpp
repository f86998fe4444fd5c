#include "analysis/python/queries/retention.h"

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

bool retains(const Heap& heap, const Edge& edge) {
  return edge.is_reference() && !edge.last_drop && !heap[edge.to].is_plain();
}

// The objects that a breadth-first search has reached, each with the way to it.
class SearchTree {
 public:
  struct Step {
    ObjectId object;
    EdgeId edge;
    // The scope that made the edge, if that scope might not have run.
    ScopeId conditional_scope;
    uint32_t previous = 0;
    uint32_t length = 0;
  };

  SearchTree(const Heap& heap, const Timeline& timeline, ObjectId root)
      : timeline_(timeline), is_reached_(heap.object_count()) {
    steps_.reserve(kUsualSize);
    add({.object = root});
  }

  size_t size() const { return steps_.size(); }
  const Step& operator[](uint32_t index) const { return steps_[index]; }

  // Follows an edge from a step, unless its target is known or it cannot exist together with the way there.
  void extend(uint32_t from, EdgeId id, const Edge& edge) {
    if (is_reached_[edge.to.index()]) return;
    const ScopeId scope = timeline_[edge.added.scope].condition ? edge.added.scope : ScopeId();
    if (scope && conflicts(from, scope)) return;
    add({.object = edge.to,
         .edge = id,
         .conditional_scope = scope,
         .previous = from,
         .length = steps_[from].length + 1});
  }

  Path path_to(uint32_t index) const {
    Path path{.end = steps_[index].object};
    for (; index != 0; index = steps_[index].previous) path.edges.push_back(steps_[index].edge);
    std::ranges::reverse(path.edges);
    return path;
  }

 private:
  static constexpr size_t kUsualSize = 32;

  void add(const Step& step) {
    is_reached_[step.object.index()] = true;
    steps_.push_back(step);
  }

  bool conflicts(uint32_t index, ScopeId scope) const {
    for (; index != 0; index = steps_[index].previous) {
      const ScopeId earlier = steps_[index].conditional_scope;
      if (earlier && earlier != scope && timeline_.are_exclusive(earlier, scope)) return true;
    }
    return false;
  }

  const Timeline& timeline_;
  std::vector<Step> steps_;
  std::vector<bool> is_reached_;
};

}  // namespace

std::optional<Path> RetentionQueries::find_path(ObjectId from, const ObjectTest& is_goal,
                                                const ObjectTest& may_pass) const {
  if (is_goal(from)) return Path{.end = from};
  if (!heap_[from].last_out) return std::nullopt;
  SearchTree tree(heap_, timeline_, from);
  for (uint32_t index = 0; index < tree.size(); ++index) {
    const ObjectId object = tree[index].object;
    if (index > 0 && is_goal(object)) return tree.path_to(index);
    if (tree[index].length == kMaxPathLength || is_shared(heap_[object])) continue;
    if (index > 0 && may_pass && !may_pass(object)) continue;
    for (const EdgeId id : heap_.out_of(object)) {
      if (tree.size() == kMaxObjectsSearched) break;
      if (retains(heap_, heap_[id])) tree.extend(index, id, heap_[id]);
    }
  }
  return std::nullopt;
}

std::optional<Path> RetentionQueries::path_between(ObjectId from, ObjectId to) const {
  return find_path(from, [to](ObjectId id) { return id == to; });
}

std::optional<Path> RetentionQueries::find_own(ObjectId from, const ObjectTest& is_goal) const {
  return find_path(from, is_goal, [&](ObjectId id) {
    return !heap_[id].is_instance() && heap_[id].kind != ObjectKind::Unknown;
  });
}

std::vector<ObjectId> RetentionQueries::holders_on(const Path& path, const ObjectTest& matters) const {
  std::vector<ObjectId> holders;
  for (const EdgeId id : path.edges) {
    if (matters(heap_[id].from)) holders.push_back(heap_[id].from);
  }
  return holders;
}

std::vector<ObjectId> RetentionQueries::instances_on(const Path& path) const {
  return holders_on(path, [&](ObjectId id) { return heap_[id].is_instance(); });
}

ObjectId RetentionQueries::oldest_on(const Path& path, ObjectId start) const {
  for (const EdgeId id : path.edges) {
    if (heap_[heap_[id].to].born.time < heap_[start].born.time) start = heap_[id].to;
  }
  return start;
}

bool RetentionQueries::outlives(ObjectId object, ScopeId scope) const {
  const ObjectSet holders = reach<Direction::Reverse>(heap_, {&object, 1}, [&](const Edge& edge) {
    if (edge.kind == EdgeKind::Feeds) return true;
    // A variable is rebound by the next pass.
    const ObjectKind holder = heap_[edge.from].kind;
    const bool is_variable =
        holder == ObjectKind::Frame || (holder == ObjectKind::Namespace && edge.added.site.code != nullptr &&
                                        edge.added.site.code->parent == nullptr);
    return edge.is_reference() && !edge.last_drop && !is_variable;
  });
  return std::ranges::any_of(holders.objects(), [&](ObjectId holder) {
    const bool is_unknown_result = heap_[holder].kind == ObjectKind::Unknown &&
                                   !heap_[holder].has(Trait::Assumed) &&
                                   heap_.target(holder, EdgeKind::Feeds) == object;
    return !queries_.values.is_born_in(holder, scope) || is_unknown_result || is_returned(holder);
  });
}

bool RetentionQueries::is_temporary(ObjectId object) const {
  const Object& it = heap_[object];
  if ((!it.is_container() && it.kind != ObjectKind::Method) ||
      it.traits.has_any({Trait::Assumed, Trait::Borrowed}) || is_returned(object))
    return false;
  for (const EdgeId id : heap_.into(object)) {
    // A display is made after the displays inside it.
    if (heap_[id].from <= object || !is_temporary(heap_[id].from)) return false;
  }
  return true;
}

bool RetentionQueries::is_stored_by(const Edge& edge) const {
  return edge.is_reference() && heap_[edge.from].kind != ObjectKind::Frame && !is_temporary(edge.from);
}

bool RetentionQueries::is_handed_on(ObjectId object) const {
  for (const EdgeId id : heap_.into(object)) {
    const Edge& edge = heap_[id];
    if (edge.kind == EdgeKind::Feeds || (!edge.last_drop && is_stored_by(edge))) return true;
  }
  return is_returned(object);
}

bool RetentionQueries::was_handed_on(ObjectId object) const {
  for (const EdgeId id : heap_.into(object)) {
    if (is_stored_by(heap_[id])) return true;
  }
  return is_handed_on(object);
}

bool RetentionQueries::is_stored(ObjectId object) const {
  for (const EdgeId id : heap_.into(object)) {
    if (!heap_[id].last_drop && is_stored_by(heap_[id])) return true;
  }
  return false;
}

}  // namespace torchleak
