// graph-accumulates: an attached tensor is summed or collected across steps.
#include "checks/graph/kept_graph.h"
#include "checks/rewrites/gradients.h"
#include "checks/rules.h"

namespace torchleak {
namespace {

// It keeps what an inner loop piled up, as a list of epochs does, so the fix for that loop is the fix.
bool follows_from_inner_leak(const RuleContext& it, const Growth& growth, const GraphLeak& leak) {
  return std::ranges::any_of(it.growths.all(), [&](const Growth& inner) {
    if (inner.loop == growth.loop || !it.scopes.is_inside(inner.loop, growth.pass) ||
        inner.first.moment.site == growth.first.moment.site || inner.first.holder == growth.kept)
      return false;
    const std::optional<GraphLeak> cause = graph_leak(it, inner);
    return cause && cause->severity >= leak.severity && cause->graph.tensor != leak.graph.tensor &&
           it.graphs.reaches(leak.graph.tensor, cause->graph.tensor);
  });
}

}  // namespace

void inspect_graph_accumulates(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    if (it.kept_graphs.is_carried(growth)) continue;
    const std::optional<GraphLeak> leak = graph_leak(it, growth);
    if (!leak || follows_from_inner_leak(it, growth, *leak)) continue;
    FindingBuilder draft = report_graph_leak(it, growth, *leak);
    const bool is_evaluation = leak->graph.backward == nullptr && it.events.evaluates(growth.loop);
    // Training may call the function too, and need what it returns.
    const bool is_shared = leak->graph.is_result && !it.detaching.needing_no_gradients(growth.loop);
    std::vector<Edit> edits;
    if (!is_shared)
      edits = detach_stored(it, growth.is_chain ? growth.second : growth.first, leak->graph.tensor);
    if (edits.empty() && is_evaluation) {
      draft.fix("run the evaluation under `torch.no_grad()`");
      edits = without_gradients(it, growth.loop);
    } else if (it.values.may_be_tensor(growth.kept)) {
      draft.fix("use `.item()` for a number, or `.detach()` for a tensor");
    } else {
      draft.fix("put only numbers from `.item()`, or tensors from `.detach()`, into what is kept");
    }
    if (leak->is_surely_unneeded()) draft.edits(Applicability::Unsafe, std::move(edits));
  }
}

}  // namespace torchleak
