#include "analysis/python/summaries/summary.h"

#include "analysis/python/machine/reach.h"
#include "analysis/python/semantics/interpret.h"

namespace torchleak {
namespace {

bool is_touched(const Heap& heap, ObjectId object, int depth) {
  for (const EdgeId id : heap.into(object)) {
    const Edge& edge = heap[id];
    const ObjectKind holder = heap[edge.from].kind;
    const bool is_stored =
        edge.is_reference() && !edge.is_assumed && holder != ObjectKind::Frame && holder != ObjectKind::Tuple;
    if (is_stored || edge.kind == EdgeKind::Feeds) return true;
  }
  for (const EdgeId id : heap.out_of(object)) {
    const Edge& edge = heap[id];
    if (!edge.is_assumed || edge.last_drop) return true;
    if (depth > 0 && is_touched(heap, edge.to, depth - 1)) return true;
  }
  return false;
}

Summary summarize(const Code& code, Knowledge knowledge) {
  knowledge.summaries = nullptr;
  const auto [run, parameters] = interpret_alone(code, knowledge);
  const Heap& heap = run.heap;
  Summary summary{
      .runs_backward = !run.backward_passes.empty(),
      .may_create_graph = std::ranges::any_of(run.backward_passes, &BackwardPass::may_create_graph),
      .may_retain_graph = std::ranges::any_of(run.backward_passes, &BackwardPass::may_retain_graph),
      .dependencies = run.dependencies};
  summary.returns_plain = !run.results.empty() &&
                          std::ranges::all_of(run.results, [&](ObjectId id) { return heap[id].is_plain(); });
  const ObjectSet attached =
      reach(heap, run.results, [](const Edge& edge) { return edge.kind == EdgeKind::Derives; });
  const ObjectSet involved = reach(heap, run.results, [](const Edge&) { return true; });
  for (size_t index = 0; index < std::min(parameters.size(), summary.touched.size()); ++index) {
    for (const ObjectId argument : parameters[index]) {
      const auto reaches = [&](const BackwardPass& pass) { return pass.reaches(argument); };
      if (is_touched(heap, argument, 2)) summary.touched.set(index);
      if (attached.has(argument)) summary.attached_to_result.set(index);
      if (involved.has(argument)) summary.in_result.set(index);
      if (std::ranges::any_of(run.backward_passes, reaches)) summary.backpropagated.set(index);
    }
  }
  return summary;
}

}  // namespace

const Summary& Summaries::of(const Code& code, const Knowledge& knowledge) {
  Lazy& slot = slots_[code.index];
  std::call_once(slot.once, [&] { slot.summary = std::make_unique<Summary>(summarize(code, knowledge)); });
  return *slot.summary;
}

}  // namespace torchleak
