#include "analysis/python/queries/weights.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

constexpr int kMaxWeightCopies = 8;

}  // namespace

// The module or parameter that a copy was taken from.
ObjectId WeightQueries::source_of(ObjectId copy) const {
  for (int steps = 0; copy && steps < kMaxWeightCopies; ++steps) {
    const ObjectId original = heap_.target(copy, EdgeKind::Copies);
    copy = original ? original : heap_[copy].origin;
    if (copy && (heap_[copy].kind == ObjectKind::Module || heap_[copy].has(Trait::Parameter))) return copy;
  }
  return {};
}

std::optional<WeightSnapshot> WeightQueries::snapshot_kept_by(const Growth& growth) const {
  using Kind = WeightSnapshot::Kind;
  const auto is_new = [&](ObjectId id) { return queries_.values.is_born_in(id, growth.loop); };
  const auto is_copied_or_loaded = [&](ObjectId id) {
    return (is_copy(id) && !heap_[id].has(Trait::Assumed)) ||
           (heap_[id].has(Trait::Loaded) && is_state_dict(id));
  };
  if (auto path = queries_.retention.find_path(growth.kept, is_copied_or_loaded); path && is_new(path->end)) {
    const ObjectId source = source_of(path->end);
    // A constructor that copies its own layers is building a model.
    const bool builds =
        source && is_new(source) && queries_.scopes.is_in_constructor(heap_[source].born.scope, growth.loop);
    // The history of one layer's weight is small, and is there to be plotted.
    const bool is_one_layers =
        source && heap_[source].has(Trait::Parameter) && heap_[source].name != words::kParameter;
    if (builds || is_one_layers || heap_[path->end].has(Trait::Stateless)) return std::nullopt;

    // Copying a layer N times is how models are built.
    return WeightSnapshot{
        .kind = Kind::Copy,
        .path = *path,
        .is_of_one_model = source && !is_new(source) &&
                           !queries_.scopes.is_in_constructor(heap_[path->end].born.scope, growth.loop) &&
                           !queries_.values.is_module(path->end) && !queries_.values.is_tensor(growth.kept)};
  }
  const auto is_gathered = [&](ObjectId id) { return is_new(id) && gathering_of(id); };
  if (auto path = queries_.retention.find_path(growth.kept, is_gathered)) {
    return WeightSnapshot{.kind = Kind::Gathered,
                          .path = *path,
                          .is_of_one_model = !is_new(queries_.views.storage_of(path->end))};
  }
  const auto is_of_discarded_model = [&](ObjectId id) {
    const ObjectId model = heap_[id].origin;
    return is_state_dict(id) && model && queries_.values.is_module(model) && is_new(model) &&
           !queries_.retention.outlives(model, growth.loop);
  };
  if (auto path = queries_.retention.find_path(growth.kept, is_of_discarded_model))
    return WeightSnapshot{.kind = Kind::DiscardedModel, .path = *path};
  return std::nullopt;
}

// A state dict only shares its model's storage; it costs memory once the model itself is gone.
bool WeightQueries::is_of_deleted_model(const Object& dict, uint32_t time) const {
  if (!dict.origin || heap_[dict.origin].kind != ObjectKind::Module ||
      heap_[dict.origin].traits.has_any({Trait::Borrowed, Trait::Assumed}))
    return false;
  bool was_named = false;
  for (const EdgeId id : heap_.into(dict.origin)) {
    const Moment* dropped = heap_.first_drop(id);
    if (heap_[id].kind == EdgeKind::Feeds) return false;
    if (!heap_[id].is_reference() || queries_.retention.is_temporary(heap_[id].from)) continue;
    if (dropped == nullptr || dropped->time > time) return false;
    was_named = true;
  }
  return was_named;
}

StateDictStorage WeightQueries::storage_of(ObjectId state_dict, ScopeId scope) const {
  const Object& dict = heap_[state_dict];
  if (dict.traits.has_any({Trait::Loaded, Trait::Gathered})) return StateDictStorage::Own;
  if (dict.kind == ObjectKind::Unknown) return StateDictStorage::Unknown;
  return is_of_deleted_model(dict, timeline_[scope].begin) ? StateDictStorage::Own : StateDictStorage::Shared;
}

std::vector<KeptParameters> WeightQueries::kept_parameters() const {
  std::vector<KeptParameters> found;
  for (size_t index = 0; index < heap_.object_count(); ++index) {
    const Object& dict = heap_[ObjectId(index)];
    if (dict.has(Trait::KeepsVariables) && is_of_deleted_model(dict, dict.last_use))
      found.push_back({.moment = dict.born, .model = dict.origin});
  }
  return found;
}

// `value` shares a parameter's storage, and was taken while that parameter was gathered.
std::optional<Gathering> WeightQueries::gathering_of(ObjectId value) const {
  const ObjectId parameter = queries_.views.storage_of(value);
  if (parameter == value || !heap_[parameter].has(Trait::Parameter)) return std::nullopt;
  const uint32_t time = heap_[value].born.time;
  const auto concerns = [&](const Event& event) {
    const Object& gathered = heap_[event.subject];
    return gathered.kind == ObjectKind::Manager || event.subject == parameter ||
           (gathered.origin && gathered.origin == heap_[parameter].origin);
  };
  const Event* began = nullptr;
  for (const Event& event : run_.events) {
    if (event.kind != EventKind::GatherBegan && event.kind != EventKind::GatherEnded) continue;
    if (!event.subject || !concerns(event)) continue;
    if (event.moment.time < time) {
      began = event.kind == EventKind::GatherBegan ? &event : nullptr;
    } else if (began != nullptr && event.kind == EventKind::GatherEnded) {
      return Gathering{.began = began->moment, .ended = event.moment};
    }
  }
  return std::nullopt;
}

std::vector<GatheredSlice> WeightQueries::gathered_slices() const {
  std::vector<GatheredSlice> found;
  if (std::ranges::count(run_.events, EventKind::GatherBegan, &Event::kind) == 0) return found;
  for (const Store& store :
       queries_.stores.of_values([&](ObjectId id) { return queries_.views.is_slice(id); })) {
    const std::optional<Gathering> gathering = gathering_of(store.value);
    if (gathering && (store.dropped == nullptr || store.dropped->time >= gathering->ended.time))
      found.push_back({.store = store, .gathering = *gathering});
  }
  return found;
}

std::vector<OpenGathering> WeightQueries::open_gatherings() const {
  std::vector<OpenGathering> found;
  for (const Event& began : run_.events) {
    if (began.kind != EventKind::GatherBegan || began.other) continue;
    const auto is_release = [&](const Event& event) {
      return event.kind == EventKind::GatherEnded && event.moment.time > began.moment.time;
    };
    if (std::ranges::any_of(run_.events, is_release)) continue;
    const auto is_here = [&](const SkippedRelease& it) { return it.began.site == began.moment.site; };
    if (std::ranges::any_of(skipped_releases(), is_here)) continue;
    found.push_back({.moment = began.moment,
                     .is_for_all = heap_[began.subject].has(Trait::Assumed) &&
                                   queries_.loops.is_in_any(began.moment.scope)});
  }
  return found;
}

std::optional<SkippedRelease> WeightQueries::skipped_release_of(const Event& began) const {
  const auto enter = std::ranges::find_if(run_.visits, [&](const Visit& visit) {
    return visit.code->function->name == words::kEnter &&
           timeline_.is_inside(began.moment.scope, visit.scope);
  });
  const auto exit = std::find_if(enter, run_.visits.end(), [&](const Visit& visit) {
    return visit.code->function->name == words::kExit && visit.receiver == enter->receiver;
  });
  if (exit == run_.visits.end() || !exit->is_complete) return std::nullopt;
  // What a model says of the manager does not count against its source.
  const auto is_release = [&](const Event& event) {
    return event.kind == EventKind::GatherEnded && event.moment.time > began.moment.time &&
           heap_[event.subject].kind != ObjectKind::Manager;
  };
  // The next gathering has a release of its own.
  const auto is_next = [&](const Event& event) {
    return event.kind == EventKind::GatherBegan && event.moment.time > timeline_[exit->scope].end;
  };
  if (std::any_of(run_.events.begin(), std::ranges::find_if(run_.events, is_next), is_release))
    return std::nullopt;

  // An `__exit__` that names no release may do it in a way that has no model.
  const std::vector<ir::Instruction>& instructions = exit->code->function->instructions;
  const auto release = std::ranges::find_if(instructions, [&](const ir::Instruction& it) {
    const Api* api = it.op == ir::Op::CallMethod ? models_.method(it.name, Receiver::Tensor) : nullptr;
    return api != nullptr && api->effect == Effect::Release;
  });
  if (release == instructions.end()) return std::nullopt;
  const bool leaves_early = exit->last_return != nullptr && exit->last_return < &*release;
  const bool is_on_its_own = enter->code == run_.entry.code;
  return SkippedRelease{.began = began.moment,
                        .entered = is_on_its_own ? Location() : timeline_[enter->scope].location,
                        .left = leaves_early ? Site{exit->code, exit->last_return}.location() : Location(),
                        .release = Site{exit->code, &*release}.location()};
}

std::vector<SkippedRelease> WeightQueries::skipped_releases() const {
  std::vector<SkippedRelease> found;
  for (const Event& began : run_.events) {
    if (began.kind != EventKind::GatherBegan || began.other ||
        heap_[began.subject].kind == ObjectKind::Manager)
      continue;
    if (const std::optional<SkippedRelease> skipped = skipped_release_of(began)) found.push_back(*skipped);
  }
  return found;
}

}  // namespace torchleak
