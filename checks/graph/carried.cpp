// graph-carried: state computed from its own last value chains each step's graph to the next.
#include "checks/graph/kept_graph.h"
#include "checks/rewrites/gradients.h"
#include "checks/rules.h"

namespace torchleak {

void inspect_graph_carried(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    if (!it.kept_graphs.is_carried(growth)) continue;
    const std::optional<GraphLeak> leak = graph_leak(it, growth);
    if (!leak) continue;
    // Detaching what is stored would cut this step's own backward, if that goes through it.
    const bool is_statistic =
        it.backward.through(leak->graph.tensor) == nullptr && it.values.may_be_tensor(growth.second.value);
    report_graph_leak(it, growth, *leak)
        .fix("{}", is_statistic ? "detach the new value, or update it under `torch.no_grad()`"
                                : "detach the state between steps, as in `hidden = hidden.detach()`")
        .edits(Applicability::Unsafe, is_statistic && growth.is_chain && !leak->graph.is_result &&
                                              !it.kept_graphs.is_consulted(growth) &&
                                              leak->is_surely_unneeded()
                                          ? detach_stored(it, growth.second, leak->graph.tensor)
                                          : std::vector<Edit>());
  }
}

}  // namespace torchleak
