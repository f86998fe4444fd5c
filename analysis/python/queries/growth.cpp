#include "analysis/python/queries/growth.h"

#include "analysis/python/queries/guards.h"
#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

// Deeply nested loops repeat one store many times; the first few copies show all there is.
constexpr size_t kMaxStoresCompared = 32;

// Of the containers and objects around a holder.
constexpr int kMaxNesting = 3;

enum class Way : uint8_t { Addition, LateAddition, Chain, Rebuilding };

class GrowthFinder {
 public:
  GrowthFinder(const Run& run, const Queries& queries)
      : run_(run), queries_(queries), heap_(run.heap), timeline_(run.timeline), places_(timeline_.size()) {
    for (size_t index = 1; index < timeline_.size(); ++index) {
      const Scope& scope = timeline_[ScopeId(index)];
      Place place = places_[scope.parent.index()];
      if (scope.loop == scope.parent) {
        place.pass = ScopeId(index);
        place.is_repeated |= is_repetition(place.pass);
      }
      places_[index] = place;
    }
  }

  std::vector<Growth> find() {
    for (size_t index = 0; index < heap_.edge_count(); ++index) {
      const EdgeId id(index);
      const Edge& edge = heap_[id];
      if (edge.is_assumed || !places_[edge.added.scope.index()].is_repeated || heap_[edge.to].is_plain())
        continue;
      const bool is_addition = edge.grows || is_in_place(edge);
      const bool is_rebuilding = !is_addition && may_rebuild(edge);
      const bool is_chaining = !is_addition && may_extend_a_chain(edge);
      if (!is_addition && !is_rebuilding && !is_chaining) continue;
      for (ScopeId scope = edge.added.scope; timeline_[scope].loop; scope = timeline_[scope].loop) {
        if (!is_repetition(places_[scope.index()].pass)) continue;
        const ScopeId loop = timeline_[scope].loop;
        if (is_addition) match_addition(id, loop);
        if (is_rebuilding) match_rebuilding(id, loop);
        if (is_chaining) match_chain(id, loop);
      }
    }
    return std::move(growths_);
  }

 private:
  // Where a scope lies among the loops. With it, a walk outwards takes one step for each loop.
  struct Place {
    // The pass of the innermost loop.
    ScopeId pass;
    // Some pass around it is a repetition.
    bool is_repeated = false;
  };

  bool is_repetition(ScopeId pass) const {
    return timeline_[pass].is_second_pass &&
           timeline_[timeline_[pass].parent].reason != RepeatReason::Structure;
  }

  ScopeId pass_of(ScopeId scope, ScopeId loop) const {
    while (timeline_[scope].loop && timeline_[scope].loop > loop) scope = timeline_[scope].loop;
    return timeline_[scope].loop == loop ? places_[scope.index()].pass : ScopeId();
  }

  bool is_in_place(const Edge& edge) const {
    return edge.kind == EdgeKind::Derives && heap_[edge.from].born.site != edge.added.site &&
           heap_[edge.to].may_be_tensor();
  }

  // Only a value that requires grad can reach the graph of the one that it replaces.
  bool may_extend_a_chain(const Edge& edge) const {
    const Object& value = heap_[edge.to];
    const bool is_store =
        edge.kind <= EdgeKind::Element &&
        (value.is_tensor_like() || value.kind == ObjectKind::Tuple || value.kind == ObjectKind::Unknown);
    return is_store && std::ranges::any_of(tensors_in(edge.to),
                                           [&](ObjectId id) { return queries_.graphs.requires_grad(id); });
  }

  bool may_rebuild(const Edge& edge) const {
    const Object& value = heap_[edge.to];
    return edge.kind <= EdgeKind::Element && value.is_container() && value.is_tracked() &&
           !value.traits.has_any({Trait::Bounded, Trait::Managed, Trait::Sliced});
  }

  void add(EdgeId first, EdgeId second, ScopeId loop, ObjectId kept, Way way) {
    // A method that was chosen by its name is trusted only for what it does with the caller's values.
    const ScopeId guess = queries_.scopes.guess_around(heap_[first].added.scope);
    const auto is_the_callers = [&](ObjectId id) {
      return queries_.graphs.has_graph(id) ||
             (heap_[id].is_tracked() && !queries_.values.is_born_in(queries_.views.storage_of(id), guess));
    };
    if (is_latched(run_, queries_, heap_[second]) || is_switched_off(run_, queries_, heap_[second])) return;
    // Several names may be bound to the one value that carries what is kept.
    const auto is_same = [&](const Growth& it) {
      return (it.is_chain || it.is_rebuilt) && it.loop == loop && it.kept == kept &&
             it.first.value == heap_[first].to;
    };
    if (std::ranges::any_of(growths_, is_same)) return;
    if (guess && guess > loop && !queries_.retention.find_path(kept, is_the_callers)) return;
    growths_.push_back(
        {.first = queries_.stores.at(first),
         .second = queries_.stores.at(second),
         .loop = loop,
         .pass = pass_of(way == Way::LateAddition ? heap_[kept].born.scope : heap_[first].added.scope, loop),
         .kept = kept,
         .is_chain = way == Way::Chain,
         .is_rebuilt = way == Way::Rebuilding,
         .is_in_hook = queries_.scopes.is_in_hook(heap_[first].added.scope, loop),
         .is_in_library = heap_[heap_[first].from].kind == ObjectKind::Registry});
    // The statement stores the whole container.
    if (way == Way::Rebuilding) growths_.back().first.is_bulk = growths_.back().second.is_bulk = true;
    found_in_[loop].push_back(first);
  }

  bool is_in_first_pass(const Edge& edge, ScopeId loop) const {
    const ScopeId pass = pass_of(edge.added.scope, loop);
    return pass && !timeline_[pass].is_second_pass && !edge.is_assumed;
  }

  // A generator's loop is run to its end at once, but really takes turns with the loop that consumes it.
  bool is_before_end_of(ScopeId scope, const Moment& moment, ObjectId holder) const {
    if (moment.time <= timeline_[scope].end) return true;
    if (timeline_[scope].kind != ScopeKind::Loop || !timeline_[moment.scope].loop) return false;
    const ScopeId call = queries_.scopes.call_around(scope);
    if (!call || !timeline_[call].callee->function->is_generator) return false;
    // The consumer may also empty a container that the generator made.
    return !queries_.values.is_born_in(holder, call) ||
           (heap_[holder].is_container() && moment.time > timeline_[call].end);
  }

  bool lasts_through(EdgeId id, ScopeId scope) const {
    const Moment* dropped = heap_.first_drop(id);
    return dropped == nullptr || !is_before_end_of(scope, *dropped, heap_[id].from);
  }

  // A loop inside another runs twice, and what its first run may have replaced is not replaced again.
  bool is_in_earlier_run_of(ScopeId loop, const Moment& moment) const {
    if (!timeline_[moment.scope].condition) return false;
    for (ScopeId other = timeline_[moment.scope].loop; other; other = timeline_[other].loop) {
      if (other != loop && timeline_[other].location == timeline_[loop].location)
        return timeline_.is_inside(timeline_[moment.scope].condition, other);
    }
    return false;
  }

  // The second pass may have found a new container under the same name.
  bool may_be_replaced(const Edge& store, ScopeId loop, int depth = kMaxNesting) const {
    for (const EdgeId id : heap_.into(store.from)) {
      const Edge& name = heap_[id];
      const Object& owner = heap_[name.from];
      const bool is_inside_another = name.kind <= EdgeKind::Element && name.added.time <= store.added.time &&
                                     (owner.kind == ObjectKind::Dict || owner.kind == ObjectKind::List ||
                                      owner.kind == ObjectKind::Instance) &&
                                     name.from < store.from;
      if (is_inside_another && depth > 0 &&
          may_be_replaced({.from = name.from, .added = store.added}, loop, depth - 1))
        return true;
      const bool is_alias =
          heap_[name.from].kind == ObjectKind::Frame && queries_.values.is_born_in(name.from, loop);
      const Moment* dropped = heap_.first_drop(id);
      if (name.kind > EdgeKind::Element || is_alias || dropped == nullptr ||
          name.added.time > store.added.time)
        continue;
      if (dropped->time < store.added.time ? !is_in_earlier_run_of(loop, *dropped)
                                           : !is_before_end_of(loop, *dropped, store.from))
        continue;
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
    const auto found = found_in_.find(loop);
    if (found == found_in_.end()) return false;
    const auto is_alike = [&](EdgeId other) { return heap_[other].added.site == heap_[first].added.site; };
    return std::ranges::count(found->second, first) > 0 ||
           static_cast<size_t>(std::ranges::count_if(found->second, is_alike)) >= Value::kCapacity;
  }

  void match_addition(EdgeId second, ScopeId loop) {
    const Edge& later = heap_[second];
    if (heap_[later.from].has(Trait::Bounded)) return;
    // Only a script shows all that is removed, and when.
    const bool is_drained_too_late =
        queries_.entry.is_program && later.last_drop && lasts_through(second, loop);
    if (heap_[later.from].has(Trait::Managed) && !is_drained_too_late) return;
    size_t compared = 0;
    bool has_counterpart = false;
    for (const EdgeId first : heap_.out_of(later.from)) {
      const Edge& earlier = heap_[first];
      if (earlier.added.site != later.added.site || earlier.kind != later.kind) continue;
      if (++compared > kMaxStoresCompared) return;
      has_counterpart |= is_in_first_pass(earlier, loop) && !heap_[earlier.to].is_plain();
      if (!is_in_first_pass(earlier, loop) || !lasts_through(first, loop) || heap_[earlier.to].is_plain() ||
          is_known(first, loop) || may_be_replaced(earlier, loop))
        continue;
      add(first, second, loop, earlier.to, Way::Addition);
    }
    if (!has_counterpart && is_added_late(second, loop) && !is_known(second, loop))
      add(second, second, loop, later.to, Way::LateAddition);
  }

  // Each pass adds what the one before it made, so the first had nothing to add.
  bool is_added_late(EdgeId id, ScopeId loop) const {
    const Edge& store = heap_[id];
    const ScopeId made_in = pass_of(heap_[store.to].born.scope, loop);
    if (!store.grows || store.kind != EdgeKind::Element || !made_in || timeline_[made_in].is_second_pass ||
        heap_[store.from].has(Trait::Emptied) || queries_.values.is_born_in(store.from, loop))
      return false;
    Edge from_the_start = store;
    from_the_start.added.time = timeline_[loop].begin;
    return lasts_through(id, loop) && !may_be_replaced(from_the_start, loop);
  }

  // The objects in a container that were put there whatever any condition said.
  std::vector<ObjectId> sure_elements(ObjectId container, ScopeId loop) const {
    std::vector<ObjectId> elements;
    const ScopeId condition = timeline_[heap_[container].born.scope].condition;
    for (const EdgeId id : heap_.out_of(container)) {
      const Edge& edge = heap_[id];
      if (edge.kind == EdgeKind::Element && lasts_through(id, loop) && !edge.is_assumed &&
          timeline_[edge.added.scope].condition == condition && std::ranges::count(elements, edge.to) == 0)
        elements.push_back(edge.to);
    }
    return elements;
  }

  void match_rebuilding(EdgeId second, ScopeId loop) {
    const Edge& later = heap_[second];
    const ScopeId pass = pass_of(later.added.scope, loop);
    if (queries_.values.is_born_in(later.from, loop) || !queries_.values.is_born_in(later.to, pass)) return;
    for (const EdgeId first : heap_.near(later.from, later.kind, later.slot)) {
      const Edge& earlier = heap_[first];
      if (earlier.from != later.from || earlier.slot != later.slot ||
          earlier.added.site != later.added.site || !is_in_first_pass(earlier, loop) ||
          !may_rebuild(earlier) || is_known(first, loop) || !lasts_through(second, loop) ||
          may_be_replaced(earlier, loop))
        continue;
      // Nothing but the statement itself replaces it.
      const Moment* dropped = heap_.first_drop(first);
      if (dropped == nullptr || dropped->site != later.added.site) continue;
      // A fresh copy of another container that grows is not made from the old copy.
      if (heap_[earlier.to].last_use < timeline_[pass].begin) continue;
      const std::vector<ObjectId> before = sure_elements(earlier.to, loop);
      const std::vector<ObjectId> after = sure_elements(later.to, loop);
      const auto stays = [&](ObjectId id) { return std::ranges::count(after, id) > 0; };
      if (after.size() <= before.size() || !std::ranges::all_of(before, stays)) continue;
      for (const ObjectId kept : before) {
        if (queries_.values.is_born_in(kept, loop) && !heap_[kept].is_plain())
          add(first, second, loop, kept, Way::Rebuilding);
      }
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

  // It binds a second name to a value whose first name the loop goes on to reset.
  bool is_alias_of_a_reset_name(EdgeId store, ScopeId loop) const {
    for (const EdgeId id : heap_.into(heap_[store].to)) {
      if (id < store && heap_[id].from == heap_[store].from && heap_[id].slot != heap_[store].slot &&
          !lasts_through(id, loop) && heap_.first_drop(id)->time > heap_[store].added.time &&
          timeline_[heap_.first_drop(id)->scope].condition != timeline_[heap_[id].added.scope].condition)
        return true;
    }
    return false;
  }

  void match_chain(EdgeId second, ScopeId loop) {
    const Edge& later = heap_[second];
    if (queries_.values.is_born_in(later.from, loop) && heap_[later.from].kind == ObjectKind::Frame) return;
    if (!lasts_through(second, loop) || is_alias_of_a_reset_name(second, loop)) return;
    // Two names that are computed may differ, although the run has one field for both.
    if (later.slot.name.text().starts_with(words::kComputedField)) return;
    for (const EdgeId first : heap_.near(later.from, later.kind, later.slot)) {
      const Edge& earlier = heap_[first];
      if (earlier.from != later.from || earlier.slot != later.slot || earlier.kind != later.kind ||
          !is_in_first_pass(earlier, loop))
        continue;
      if (!lasts_through(first, pass_of(earlier.added.scope, loop)) ||
          is_known(original_store(first), loop) || may_be_replaced(earlier, loop))
        continue;
      for (const ObjectId old : tensors_in(earlier.to)) {
        if (!queries_.values.is_born_in(old, loop) || !queries_.graphs.has_graph(old)) continue;
        // A variable that the next pass does not read is only a by-product of the chain.
        const uint32_t last_read = std::max(heap_[old].last_use, heap_[earlier.to].last_use);
        if (last_read < timeline_[pass_of(later.added.scope, loop)].begin) continue;
        const auto continues = [&](ObjectId fresh) {
          return queries_.views.storage_of(fresh) != queries_.views.storage_of(old) &&
                 heap_[fresh].origin != old && queries_.graphs.reaches(fresh, old);
        };
        if (std::ranges::none_of(tensors_in(later.to), continues)) continue;
        add(original_store(first), original_store(second), loop, old, Way::Chain);
        return;
      }
    }
  }

  const Run& run_;
  const Queries& queries_;
  const Heap& heap_;
  const Timeline& timeline_;
  std::vector<Place> places_;
  std::vector<Growth> growths_;
  // For each loop, the first stores of its growths.
  std::unordered_map<ScopeId, std::vector<EdgeId>> found_in_;
};

}  // namespace

const std::vector<Growth>& GrowthQueries::all() const {
  if (!growths_) growths_ = GrowthFinder(run_, queries_).find();
  return *growths_;
}

}  // namespace torchleak
