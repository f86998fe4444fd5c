// state-dict-accumulates: copies of a model's weights pile up.
#include "checks/rules.h"

namespace torchleak {

namespace {

struct Snapshot {
  Path path;
  std::string_view origin;
  // Both passes copied the same model.
  bool is_of_one_model = false;
};

// The module or parameter that a copy was taken from.
ObjectId source_of(const Heap& heap, ObjectId copy) {
  for (int steps = 0; copy && steps < 8; ++steps) {
    const ObjectId original = heap.target(copy, EdgeKind::Copies);
    copy = original ? original : heap[copy].origin;
    if (copy && (heap[copy].kind == ObjectKind::Module || heap[copy].has(Trait::Parameter))) return copy;
  }
  return {};
}

std::optional<Snapshot> find_snapshot(const RuleContext& it, const Growth& growth) {
  const auto is_new = [&](ObjectId id) { return it.is_born_in(id, growth.loop); };
  if (auto path = it.find_weight_copy(growth.kept); path && is_new(path->end)) {
    const ObjectId source = source_of(it.heap, path->end);
    // Copying a layer N times is how models are built.
    return Snapshot{*path, "copy of the weights",
                    source && !is_new(source) && it.heap[path->end].kind != ObjectKind::Module &&
                        it.heap[growth.kept].kind != ObjectKind::Tensor};
  }
  if (auto path = it.find_path(growth.kept, [&](ObjectId id) { return is_new(id) && it.gathering_of(id); })) {
    return Snapshot{*path, "gathered copy of the weights", !is_new(it.storage_of(path->end))};
  }
  const auto is_of_discarded_model = [&](ObjectId id) {
    const Object& dict = it.heap[id];
    return dict.has(Trait::StateDict) && dict.origin && it.heap[dict.origin].kind == ObjectKind::Module &&
           is_new(dict.origin) && !it.outlives(dict.origin, growth.loop);
  };
  if (auto path = it.find_path(growth.kept, is_of_discarded_model))
    return Snapshot{*path, "discarded model's weights"};
  return std::nullopt;
}

}  // namespace

void inspect_state_dict_accumulates(RuleContext& it) {
  for (const Growth& growth : it.growths()) {
    const Edge& store = it.heap[growth.first];
    if (store.kind != EdgeKind::Element || growth.is_chain ||
        it.heap[store.from].kind == ObjectKind::Registry)
      continue;
    const std::optional<Snapshot> snapshot = find_snapshot(it, growth);
    if (!snapshot || it.may_be_drained(growth)) continue;
    // Loading shards to merge them, or cloning parameters one by one, needs them all.
    const bool is_counted = it.timeline[growth.loop].is_over_steps && snapshot->is_of_one_model;
    if (!it.is_step_loop(growth.loop) && !is_counted) continue;
    // Copies that keep their graph are the fast weights of meta-learning.
    if (it.has_graph(snapshot->path.end) &&
        std::ranges::any_of(it.run.backward_passes, &BackwardPass::may_create_graph))
      continue;
    // Averaging and ensembling read every one of them afterwards.
    const bool is_read_later = it.heap[growth.kept].last_use > it.timeline[growth.loop].end;
    it.report(store.added, is_read_later ? Severity::Note : it.severity_of_growth(growth.loop),
              Impact::Unbounded)
        .held_by(HolderKind::Result)
        .says("{} keeps one more {} on every pass", it.holder(growth.first), snapshot->origin)
        .step(it.heap[snapshot->path.end].born.site.location(), "the weights are taken here")
        .step(store.added.site.location(), "they are kept here")
        .repeated(it.timeline, store.added.scope, growth.loop)
        .fix("write each one to disk with `torch.save`, or keep only the best or the last few");
  }
}

}  // namespace torchleak
