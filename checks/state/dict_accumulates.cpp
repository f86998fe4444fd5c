// state-dict-accumulates: copies of a model's weights pile up.
#include "checks/rules.h"

namespace torchleak {

namespace {

std::string_view describe(WeightSnapshot::Kind kind) {
  if (kind == WeightSnapshot::Kind::Copy) return "copy of the weights";
  return kind == WeightSnapshot::Kind::Gathered ? "gathered copy of the weights"
                                                : "discarded model's weights";
}

// A whole model is copied, then trained, then kept, as for each fold of a cross-validation.
bool is_trained_for_its_own_sake(const RuleContext& it, const Growth& growth,
                                 const WeightSnapshot& snapshot) {
  const auto is_between = [&](const BackwardPass& pass) {
    return pass.moment.time > it.values.birth(growth.kept).time &&
           pass.moment.time < growth.first.moment.time;
  };
  return snapshot.path.empty() && !it.weights.is_state_dict(growth.kept) &&
         !it.values.is_tensor(growth.kept) && std::ranges::any_of(it.backward.passes(), is_between);
}

}  // namespace

void inspect_state_dict_accumulates(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    if (!growth.adds_entries() || growth.is_in_library) continue;
    const std::optional<WeightSnapshot> snapshot = it.weights.snapshot_kept_by(growth);
    if (!snapshot || it.resets.may_be_drained(growth)) continue;
    // Loading shards to merge them, or cloning parameters one by one, needs them all.
    const bool is_counted = it.loops.counts_steps(growth.loop) && snapshot->is_of_one_model;
    if (!it.loops.is_step_loop(growth.loop) && !is_counted) continue;
    // Copies that keep their graph are the fast weights of meta-learning.
    if (it.graphs.has_graph(snapshot->path.end) && it.backward.may_create_graph()) continue;

    // Averaging and ensembling read every one of them afterwards.
    const bool is_read_later = it.values.is_used_after(growth.kept, growth.loop) ||
                               is_trained_for_its_own_sake(it, growth, *snapshot);
    it.report(growth.first.moment, is_read_later ? Severity::Note : it.severity_of_growth(growth.loop),
              Impact::Unbounded)
        .held_by(HolderKind::Result)
        .says("{} keeps one more {} on every iteration", it.holder(growth.first), describe(snapshot->kind))
        .step(it.values.birthplace(snapshot->path.end), "the weights are taken here")
        .step(growth.first.location(), "they are kept here")
        .steps(it.steps_to_loop(growth.first.moment.scope, growth.loop))
        .fix("write each one to disk with `torch.save`, or keep only the best or the last few");
  }
}

}  // namespace torchleak
