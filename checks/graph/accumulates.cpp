// graph-accumulates: an attached tensor is summed or collected across steps.
#include "checks/graph/kept_graph.h"
#include "checks/rules.h"

namespace torchleak {

void inspect_graph_accumulates(RuleContext& it) {
  for (const Growth& growth : it.growths()) {
    if (is_carried(it, growth)) continue;
    const std::optional<GraphLeak> leak = graph_leak(it, growth);
    if (!leak) continue;
    const Site& site = it.heap[growth.second].added.site;
    // On the CPU, a detached scalar may still own its unreduced buffer.
    const bool pins = !growth.is_chain && it.heap[leak->graph.tensor].has(Trait::KeepsBuffer);
    const bool is_mechanical = growth.is_chain ? it.heap[it.heap[growth.second].to].may_be_tensor()
                                               : growth.kept == leak->graph.tensor;
    report_graph_leak(it, growth, *leak)
        .fix("use `.item()` for a number, or `.detach()` for a tensor")
        .edits(Applicability::Unsafe, is_mechanical ? call_on(site, stored_operand(it.heap[growth.second]),
                                                              pins ? ".detach().clone()" : ".detach()")
                                                    : std::vector<Edit>());
  }
}

}  // namespace torchleak
