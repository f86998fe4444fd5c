// value-overstays: logits, a model or a checkpoint stay bound past their last use, through large work.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {
namespace {

void inspect_logits(RuleContext& it) {
  for (const LingeringLogits& logits : it.outputs.lingering_logits()) {
    std::vector<std::string_view> names;
    for (const Store& variable : logits.variables) {
      if (std::ranges::count(names, variable.name.text()) == 0) names.push_back(variable.name.text());
    }
    const Store& first = logits.variables.front();
    const bool can_clear = std::ranges::all_of(logits.variables, [&](const Store& variable) {
      return it.liveness.before(variable, logits.backward) != Liveness::Live;
    });
    // The peak of a step lies in its backward pass, so what is needed after that costs little more.
    FindingBuilder draft = it.report(
        first.moment, logits.is_read_after_backward ? Severity::Note : Severity::Warning, Impact::Bounded);
    draft.held_by(HolderKind::Result)
        .says(
            "{} keeps the logits, a vocabulary-sized row for each token, through backward and the next "
            "forward pass",
            quoted(first.name));
    for (const Store& variable : logits.variables)
      draft.step(variable.location(), fmt::format("{} holds them", quoted(variable.name)));
    draft.step(logits.backward, "backward needs only the loss")
        .step(it.scopes.location_of(logits.loop),
              "the next step computes new logits while the old ones are still held")
        .fix("take {}, and `del {}` before the backward pass",
             logits.is_read_after_backward ? "all that is read later" : "the loss",
             fmt::to_string(fmt::join(names, ", ")))
        .edits(can_clear ? Applicability::Unsafe : Applicability::Manual,
               line_before(*first.moment.site.code, logits.backward.range,
                           fmt::format("{} = None", fmt::join(names, " = "))));
  }
}

void inspect_idle_models(RuleContext& it) {
  const auto is_finished_with = [&](ObjectId id) { return it.overstays.is_model_on_its_own(id); };
  for (const Overstay& overstay : it.overstays.through_training(is_finished_with)) {
    const Store& variable = overstay.variable;
    const Clearing clearing = it.liveness.before_work(overstay);
    if (clearing.liveness == Liveness::Live) continue;
    const bool is_large =
        it.payloads.is_pretrained(variable.value) && it.overstays.is_left_on_device(variable.value);
    it.report(variable.moment, is_large ? Severity::Warning : Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Result)
        .says("{} keeps a model through training, long after its last use", quoted(variable.name))
        .step(it.values.birthplace(variable.value), "the model is made here")
        .step(overstay.work, "training runs here while the variable still holds it")
        .fix("`del {}` after its last use, or use it in a function of its own", variable.name.text())
        .edits(std::min(Applicability::Unsafe, applicability_of_clearing(clearing.liveness)),
               line_before(*clearing.code, clearing.place, fmt::format("{} = None", variable.name.text())));
  }
}

void inspect_successors(RuleContext& it) {
  const auto is_loaded = [&](ObjectId id) {
    return it.weights.is_checkpoint(id) || it.payloads.is_pretrained(id);
  };
  for (const Overstay& overstay : it.overstays.until_replaced(is_loaded)) {
    const Store& variable = overstay.variable;
    const bool is_model = it.values.is_model(variable.value);
    // What a loop of steps loads is one sample.
    if (!is_model && !it.weights.is_state_dict(variable.value) && it.events.calls_a_model(overstay.loop))
      continue;
    it.report(variable.moment, Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Result)
        .says("{} keeps the previous {} while the next is loaded, so the peak has both",
              quoted(variable.name), is_model ? "model" : "checkpoint")
        .step(overstay.work, "this loop replaces the variable only after the next one has loaded")
        .fix("`del {}` at the end of each iteration", variable.name.text());
  }
}

}  // namespace

void inspect_value_overstays(RuleContext& it) {
  inspect_logits(it);
  inspect_idle_models(it);
  inspect_successors(it);
}

}  // namespace torchleak
