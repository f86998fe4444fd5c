// function-keeps-tensor: a tensor stored on an autograd context outlives backward.
#include <ranges>

#include "checks/rewrites/saved_tensors.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

// A holder that keeps the graph of every step, and so this context.
const Growth* growth_keeping(const RuleContext& it, ObjectId context) {
  for (const Growth& growth : it.growths.all()) {
    if (!it.values.is_born_in(context, growth.loop) || !it.loops.is_step_loop(growth.loop)) continue;
    const std::optional<KeptGraph> graph = it.kept_graphs.of(growth);
    if (!graph || graph->fate == GraphFate::Needed) continue;
    if (it.graphs.reaches(graph->tensor, context) && !it.resets.may_be_drained(growth)) return &growth;
  }
  return nullptr;
}

// One note stands for all the attributes of a call.
void inspect_attribute(RuleContext& it, const AutogradCall& call, const Store& store, bool& is_noted) {
  if (store.is_assumed || store.dropped != nullptr) return;
  // These belong to function-keeps-output and closure-on-ctx.
  if (it.values.is_instance(store.value) || it.values.is_callable(store.value)) return;
  // Weights are alive anyway, and outputs belong to function-keeps-output.
  const auto is_activation = [&](ObjectId id) {
    return it.functions.is_surely_tensor(call, id) && !it.values.is_small(id) &&
           !it.values.is_parameter(id) && !it.weights.is_shared_with_model(id) &&
           !it.functions.is_output(call, id);
  };
  const std::optional<Path> path = it.values.is_unknown(store.value) && !is_activation(store.value)
                                       ? std::nullopt
                                       : it.retention.find_own(store.value, is_activation);
  if (!path || it.functions.is_cleared_by_backward(call, store) ||
      it.functions.is_emptied_by_backward(call, store))
    return;

  const Growth* growth = it.values.is_bulky(path->end) ? growth_keeping(it, call.context) : nullptr;
  if (growth == nullptr && (it.functions.gets_no_gradient(call, path->end) || std::exchange(is_noted, true)))
    return;
  FindingBuilder draft =
      it.report(store.moment, growth != nullptr ? it.severity_of_growth(growth->loop) : Severity::Note,
                growth != nullptr ? Impact::Unbounded : Impact::Bounded);
  draft.held_by(HolderKind::Slot)
      .step(store.location(), "backward frees saved tensors, but not attributes")
      .fix("use `ctx.save_for_backward`, or `del` {} at the end of `backward`", it.holder(store))
      .edits(Applicability::Unsafe, save_for_backward(it.functions.savable(call, store)));
  if (growth == nullptr) {
    draft.says("{} keeps a tensor after backward, for as long as anything holds the loss", it.holder(store));
    return;
  }
  draft
      .says("{} keeps a tensor after backward, and {} keeps every step's graph with it", it.holder(store),
            it.holder(growth->first))
      .step(growth->first.location(), "the graph is kept here")
      .steps(it.steps_to_loop(store.moment.scope, growth->loop));
}

// The tensor was saved so that backward would free it, and backward itself undoes that.
void inspect_refills(RuleContext& it, const AutogradCall& call) {
  const auto is_activation = [&](ObjectId id) {
    return !it.values.is_small(id) && !it.values.is_parameter(id) && !it.weights.is_shared_with_model(id);
  };
  for (const auto& [attribute, path, store] : it.functions.refills_of(call, is_activation)) {
    FindingBuilder draft = it.report(attribute.moment, Severity::Warning, Impact::Bounded);
    draft.held_by(HolderKind::Slot)
        .says("`backward` stores a saved tensor in {}, which keeps it for as long as anything holds the loss",
              it.holder(attribute))
        .step(attribute.location(), "backward frees saved tensors, but not attributes")
        .steps(it.steps(path))
        .step(store.location(), "the saved tensor is stored here")
        .fix("set {} to `None` in `backward`, once it has been read", it.holder(attribute));
    for (const CallSite& site : it.scopes.calls_between(store.moment.scope, call.backward))
      draft.step(site.location, fmt::format("{} is called here", quoted(site.callee)));
  }
}

}  // namespace

void inspect_function_keeps_tensor(RuleContext& it) {
  for (const AutogradCall& call : it.functions.calls()) {
    if (!call.gradients) continue;
    bool is_noted = false;
    const std::vector<Store> attributes = it.stores.attributes_of(call.context);
    for (const Store& store : std::views::reverse(attributes)) inspect_attribute(it, call, store, is_noted);
    inspect_refills(it, call);
  }
}

}  // namespace torchleak
