// state-dict-overstays: a second set of weights stays bound while training runs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

// The names that must all be cleared before anything is freed.
struct Holders {
  std::vector<std::string_view> names;
  Applicability applicability = Applicability::Manual;
};

Holders holders_of(const RuleContext& it, const Overstay& overstay, const Clearing& clearing) {
  Holders holders{.names = {overstay.variable.name.text()},
                  .applicability = applicability_of_clearing(clearing.liveness)};
  for (const Overstay& other : it.overstays.sharing(overstay)) {
    if (std::ranges::count(holders.names, other.variable.name.text()) > 0) continue;
    holders.names.push_back(other.variable.name.text());
    holders.applicability =
        std::min(holders.applicability, applicability_of_clearing(it.liveness.before_work(other).liveness));
  }
  return holders;
}

void inspect_variables(RuleContext& it) {
  const auto is_state_dict = [&](ObjectId id) { return it.weights.is_new_state_dict(id); };
  std::vector<std::pair<ObjectId, Symbol>> warned;
  for (const Overstay& overstay : it.overstays.through_training(is_state_dict)) {
    const Store& variable = overstay.variable;
    const StateDictStorage storage = it.weights.storage_of(variable.value, overstay.loop);
    if (storage == StateDictStorage::Shared || it.liveness.is_read_again(overstay)) continue;

    const bool is_on_cpu = it.values.is_on_cpu(variable.value);
    // What an unknown function returned may be a copy, or may be on the host.
    const bool is_on_device = storage == StateDictStorage::Own && !is_on_cpu;
    // Each arm of a branch may load into the same name.
    const std::pair name(variable.holder, variable.name);
    if (std::ranges::count(warned, name) > 0) continue;
    if (is_on_device) warned.push_back(name);
    const Clearing clearing = it.liveness.before_work(overstay);
    const Holders holders = holders_of(it, overstay, clearing);
    it.report(variable.moment, is_on_device ? Severity::Warning : Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Result)
        .says("{} keeps a second set of weights{} through training, long after its last use",
              quoted(variable.name), is_on_cpu ? " in host memory" : "")
        .step(it.values.birthplace(variable.value), "the weights come from here")
        .step(overstay.work, "training runs here while the variable still holds them")
        .fix("`del {}` after its last use, or load it in a function of its own",
             fmt::to_string(fmt::join(holders.names, ", ")))
        .edits(holders.applicability, line_before(*clearing.code, clearing.place,
                                                  fmt::format("{} = None", fmt::join(holders.names, " = "))));
  }
}

void inspect_kept_parameters(RuleContext& it) {
  for (const KeptParameters& kept : it.weights.kept_parameters()) {
    const BackwardPass* backward = it.backward.through(kept.model);
    if (backward == nullptr) continue;
    it.report(kept.moment, Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Result)
        .says(
            "with `keep_vars=True` this state dict holds the parameters themselves, so their gradients "
            "outlive the model")
        .step(backward->moment.site.location(), "the gradients are made here")
        .fix("drop `keep_vars=True`");
  }
}

}  // namespace

void inspect_state_dict_overstays(RuleContext& it) {
  inspect_variables(it);
  inspect_kept_parameters(it);
}

}  // namespace torchleak
