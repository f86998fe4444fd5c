// graph-accumulates: an attached tensor is summed or collected across steps.
#include "checks/graph/kept_graph.h"
#include "checks/rules.h"

namespace torchleak {

void inspect_graph_accumulates(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    if (it.kept_graphs.is_carried(growth)) continue;
    const std::optional<GraphLeak> leak = graph_leak(it, growth);
    if (!leak) continue;
    // On the CPU, a detached scalar may still own its unreduced buffer.
    const bool pins = !growth.is_chain && it.views.is_reduced_loss(leak->graph.tensor);
    const bool is_mechanical =
        growth.is_chain ? it.values.may_be_tensor(growth.second.value) : growth.kept == leak->graph.tensor;
    report_graph_leak(it, growth, *leak)
        .fix("use `.item()` for a number, or `.detach()` for a tensor")
        .edits(Applicability::Unsafe,
               is_mechanical ? call_on_stored(growth.second, pins ? ".detach().clone()" : ".detach()")
                             : std::vector<Edit>());
  }
}

}  // namespace torchleak
