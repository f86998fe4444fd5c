// What each pass of a loop adds to a holder that the loop does not empty.
#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {

namespace {

// Deeply nested loops repeat one store many times; the first few copies show all there is.
constexpr size_t kMaxStoresCompared = 32;

class GrowthFinder {
 public:
  explicit GrowthFinder(const Queries& queries)
      : queries_(queries), heap_(queries.heap), timeline_(queries.timeline) {}

  std::vector<Growth> find() {
    const std::vector<bool> is_repeated = scopes_in_second_passes();
    for (size_t index = 0; index < heap_.edge_count(); ++index) {
      const EdgeId id(index);
      const Edge& edge = heap_[id];
      if (edge.is_assumed || !is_repeated[edge.added.scope.index()]) continue;
      const bool is_in_place = edge.kind == EdgeKind::Derives &&
                               heap_[edge.from].born.site != edge.added.site &&
                               heap_[edge.to].may_be_tensor();
      const bool is_store = edge.kind <= EdgeKind::Element &&
                            (heap_[edge.to].is_tensor_like() || heap_[edge.to].kind == ObjectKind::Tuple ||
                             heap_[edge.to].kind == ObjectKind::Unknown);
      if (heap_[edge.to].is_plain() || (!edge.grows && !is_in_place && !is_store)) continue;
      for (ScopeId loop = timeline_[edge.added.scope].loop; loop; loop = timeline_[loop].loop) {
        if (timeline_[loop].reason == RepeatReason::Structure ||
            !timeline_[timeline_.pass_of(edge.added.scope, loop)].is_second_pass)
          continue;
        if (edge.grows || is_in_place) {
          match_addition(id, loop);
        } else {
          match_chain(id, loop);
        }
      }
    }
    return std::move(growths_);
  }

 private:
  std::vector<bool> scopes_in_second_passes() const {
    std::vector<bool> is_repeated(timeline_.size());
    for (size_t index = 1; index < timeline_.size(); ++index) {
      const Scope& scope = timeline_[ScopeId(index)];
      is_repeated[index] = scope.is_second_pass || is_repeated[scope.parent.index()];
    }
    return is_repeated;
  }

  bool is_in_first_pass(const Edge& edge, ScopeId loop) const {
    const ScopeId pass = timeline_.pass_of(edge.added.scope, loop);
    return pass && !timeline_[pass].is_second_pass && !edge.is_assumed;
  }

  bool lasts_through(EdgeId id, ScopeId scope) const {
    const Moment* dropped = heap_.first_drop(id);
    return dropped == nullptr || dropped->time > timeline_[scope].end;
  }

  // The second pass may have found a new container under the same name.
  bool may_be_replaced(const Edge& store, ScopeId loop) const {
    for (const EdgeId id : heap_.into(store.from)) {
      const Edge& name = heap_[id];
      const bool is_alias =
          heap_[name.from].kind == ObjectKind::Frame && queries_.is_born_in(name.from, loop);
      const Moment* dropped = heap_.first_drop(id);
      if (name.kind > EdgeKind::Element || is_alias || dropped == nullptr ||
          name.added.time > store.added.time)
        continue;
      if (dropped->time < store.added.time || dropped->time > timeline_[loop].end) continue;
      // Binding the name to the same container again, as `+=` does, replaces nothing.
      bool is_rebound = false;
      for (const EdgeId other : heap_.into(store.from))
        is_rebound |= other > id && heap_[other].from == name.from && heap_[other].slot == name.slot &&
                      heap_[other].added.site == dropped->site;
      if (!is_rebound) return true;
    }
    return false;
  }

  bool is_known(EdgeId first, ScopeId loop) const {
    const Edge& edge = heap_[first];
    const auto is_alike = [&](const Growth& growth) {
      return growth.loop == loop && heap_[growth.first].added.site == edge.added.site;
    };
    return std::ranges::any_of(
               growths_,
               [&](const Growth& growth) { return growth.first == first && growth.loop == loop; }) ||
           static_cast<size_t>(std::ranges::count_if(growths_, is_alike)) >= Value::kCapacity;
  }

  void match_addition(EdgeId second, ScopeId loop) {
    const Edge& later = heap_[second];
    if (heap_[later.from].traits.has_any({Trait::Bounded, Trait::Managed})) return;
    size_t compared = 0;
    for (const EdgeId first : heap_.out_of(later.from)) {
      const Edge& earlier = heap_[first];
      if (earlier.added.site != later.added.site || earlier.kind != later.kind) continue;
      if (++compared > kMaxStoresCompared) return;
      if (!is_in_first_pass(earlier, loop) || !lasts_through(first, loop) || heap_[earlier.to].is_plain() ||
          is_known(first, loop) || may_be_replaced(earlier, loop))
        continue;
      growths_.push_back({.first = first, .second = second, .loop = loop, .kept = earlier.to});
    }
  }

  Value tensors_in(ObjectId stored) const {
    if (heap_[stored].kind != ObjectKind::Tuple) return stored;
    Value tensors;
    for (const EdgeId id : heap_.out_of(stored)) tensors.add(heap_[id].to);
    return tensors;
  }

  // A value that is saved and put back is best shown where it was first stored.
  EdgeId original_store(EdgeId store) const {
    const Edge& last = heap_[store];
    for (const EdgeId id : heap_.into(last.to)) {
      if (id < store && heap_[id].from == last.from && heap_[id].slot == last.slot &&
          heap_[id].kind == last.kind)
        store = id;
    }
    return store;
  }

  void match_chain(EdgeId second, ScopeId loop) {
    const Edge& later = heap_[second];
    if (queries_.is_born_in(later.from, loop) && heap_[later.from].kind == ObjectKind::Frame) return;
    if (!lasts_through(second, timeline_.pass_of(later.added.scope, loop))) return;
    for (const EdgeId first : heap_.out_of(later.from)) {
      const Edge& earlier = heap_[first];
      if (earlier.slot != later.slot || earlier.kind != later.kind || !is_in_first_pass(earlier, loop))
        continue;
      if (!lasts_through(first, timeline_.pass_of(earlier.added.scope, loop)) ||
          is_known(original_store(first), loop))
        continue;
      for (const ObjectId old : tensors_in(earlier.to)) {
        if (!queries_.is_born_in(old, loop) || !queries_.has_graph(old)) continue;
        const auto continues = [&](ObjectId fresh) {
          return queries_.storage_of(fresh) != queries_.storage_of(old) && heap_[fresh].origin != old &&
                 queries_.graph_reaches(fresh, old);
        };
        if (std::ranges::none_of(tensors_in(later.to), continues)) continue;
        growths_.push_back({.first = original_store(first),
                            .second = original_store(second),
                            .loop = loop,
                            .is_chain = true,
                            .kept = old});
        return;
      }
    }
  }

  const Queries& queries_;
  const Heap& heap_;
  const Timeline& timeline_;
  std::vector<Growth> growths_;
};

// Whether methods of the class with this body can be called on instances of `lineage`.
bool is_related(const Code& body, const std::vector<ObjectId>& lineage, const Heap& heap) {
  const auto is_named_as_base = [&](const Code& ancestor) {
    if (body.definition == nullptr) return false;
    return std::ranges::any_of(body.parent->function->operands_of(*body.definition),
                               [&](const ir::Operand& base) {
                                 const std::string_view spelled = body.unit->source.slice(base.range);
                                 const std::string_view name = spelled.substr(0, spelled.find('['));
                                 return name.substr(name.rfind('.') + 1) == ancestor.function->name.text();
                               });
  };
  const Code& own = *heap[lineage.front()].code;
  return is_named_as_base(own) ||
         std::ranges::any_of(lineage, [&](ObjectId id) { return heap[id].code == &body; });
}

}  // namespace

const std::vector<Growth>& Queries::growths() const {
  if (!growths_) growths_ = GrowthFinder(*this).find();
  return *growths_;
}

bool Queries::is_reset_elsewhere(EdgeId field, const Code* storing) const {
  const Edge& edge = heap[field];
  const Object& owner = heap[edge.from];
  consulted_.resets.push_back(edge.slot.name);
  const auto lineage = run.lineages.find(owner.kind == ObjectKind::Class ? edge.from : owner.type);
  return std::ranges::any_of(names_.resets_of(edge.slot.name), [&](const NameIndex::Reset& reset) {
    if (reset.is_on_self && lineage != run.lineages.end() &&
        !is_related(*program_.open(*reset.code).parent, lineage->second, heap))
      return false;
    // What the storing function itself does is already in the heap.
    return reset.code != storing;
  });
}

bool Queries::is_cleared_elsewhere(EdgeId field) const {
  const Edge& edge = heap[field];
  consulted_.resets.push_back(edge.slot.name);
  const auto lineage = run.lineages.find(heap[edge.from].type);
  return lineage != run.lineages.end() &&
         std::ranges::any_of(names_.resets_of(edge.slot.name), [&](const NameIndex::Reset& reset) {
           return reset.clears && reset.is_on_self && reset.code != edge.added.site.code &&
                  is_related(*program_.open(*reset.code).parent, lineage->second, heap);
         });
}

bool Queries::may_be_drained(const Growth& growth) const {
  const Edge& store = heap[growth.first];
  const auto is_passed_on = [&](ObjectId object) {
    for (const EdgeId id : heap.into(object)) {
      if (heap[id].kind == EdgeKind::Feeds && timeline.is_inside(heap[id].added.scope, growth.loop))
        return true;
    }
    return false;
  };
  if (heap[store.from].is_container() && is_passed_on(store.from)) return true;
  const EdgeId field = store.kind == EdgeKind::Field ? growth.first : named_holder(store.from);
  if (!field)
    return !is_visible(growth.loop) && heap[store.from].kind != ObjectKind::Registry &&
           is_handed_on(store.from) &&
           (heap[store.from].traits.has_any({Trait::Assumed, Trait::Borrowed}) ||
            std::ranges::count(run.results, store.from) > 0);
  // Of objects that are alternatives only one exists, so a reset of any of them is a reset of this one.
  const ObjectId owner = heap[field].from;
  const bool is_open_to_others =
      !is_visible(growth.loop) || is_passed_on(owner) || timeline.is_in_guess(heap[owner].born.scope);
  return is_open_to_others && is_reset_elsewhere(field, store.added.site.code);
}

bool Queries::clears_cache(ObjectId cache) const {
  const ObjectId function = heap.target(cache, EdgeKind::Capture, {words::kFunction});
  if (!function || heap[function].code == nullptr) return false;
  consulted_.resets.push_back(heap[function].code->function->name);
  return !names_.resets_of(consulted_.resets.back()).empty();
}

bool Queries::is_in_hook(const Growth& growth) const {
  return static_cast<bool>(timeline.enclosing(heap[growth.first].added.scope, ScopeKind::Hook, growth.loop));
}

}  // namespace torchleak
