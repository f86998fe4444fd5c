// function-keeps-tensor: a tensor stored on an autograd context outlives backward.
#include "checks/rules.h"

namespace torchleak {

namespace {

// A holder that keeps the graph of every step, and so this context.
const Growth* growth_keeping(const RuleContext& it, const AutogradCall& application) {
  for (const Growth& growth : it.growths()) {
    if (!it.is_born_in(application.context, growth.loop) || !it.is_step_loop(growth.loop)) continue;
    const std::optional<KeptGraph> graph = it.kept_graph(growth);
    if (graph && graph->fate != GraphFate::Needed && it.graph_reaches(graph->tensor, application.context) &&
        !it.may_be_drained(growth))
      return &growth;
  }
  return nullptr;
}

}  // namespace

void inspect_function_keeps_tensor(RuleContext& it) {
  for (const AutogradCall& application : it.run.applications) {
    if (!application.gradients) continue;
    for (const EdgeId id : it.heap.out_of(application.context)) {
      const Edge& store = it.heap[id];
      const Object& value = it.heap[store.to];
      if (store.kind != EdgeKind::Field || store.is_assumed || store.last_drop || value.is_instance() ||
          value.is_callable())
        continue;
      // Weights are alive anyway, and outputs belong to function-keeps-output.
      const auto is_activation = [&](ObjectId held) {
        return it.heap[held].is_tensor_like() &&
               !it.heap[held].traits.has_any({Trait::Small, Trait::Parameter, Trait::Weight}) &&
               std::ranges::count(application.outputs, held) == 0;
      };
      const std::optional<Path> path = it.find_path(store.to, is_activation);
      if (!path) continue;

      const Growth* growth = it.is_bulky(path->end) ? growth_keeping(it, application) : nullptr;
      FindingBuilder draft =
          it.report(store.added, growth != nullptr ? it.severity_of_growth(growth->loop) : Severity::Note,
                    growth != nullptr ? Impact::Unbounded : Impact::Bounded);
      draft.held_by(HolderKind::Slot)
          .step(store.added.site.location(), "backward frees saved tensors, but not attributes")
          .fix("use `ctx.save_for_backward`, or `del` {} at the end of `backward`", it.holder(id));
      if (growth == nullptr) {
        draft.says("{} keeps a tensor after backward, for as long as anything holds the loss", it.holder(id));
        continue;
      }
      draft
          .says("{} keeps a tensor after backward, and {} keeps every step's graph with it", it.holder(id),
                it.holder(growth->first))
          .step(it.heap[growth->first].added.site.location(), "the graph is kept here")
          .repeated(it.timeline, store.added.scope, growth->loop);
    }
  }
}

}  // namespace torchleak
