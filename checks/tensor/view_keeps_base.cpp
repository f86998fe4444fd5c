// tensor-view-keeps-base: a small view, kept across steps, pins a large tensor.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

void inspect_tensor_view_keeps_base(RuleContext& it) {
  for (const Growth& growth : it.growths()) {
    const Edge& store = it.heap[growth.first];
    if (store.kind != EdgeKind::Element || growth.is_chain || !it.is_step_loop(growth.loop)) continue;
    // A model's output, or something computed from one.
    const auto is_large = [&](ObjectId base) {
      return it.timeline.enclosing(it.heap[base].born.scope, ScopeKind::Forward) ||
             it.heap.origin_with(base, Trait::SavesInputs);
    };
    const auto pins = [&](ObjectId id) {
      const Object& view = it.heap[id];
      const ObjectId base = it.storage_of(id);
      // With its graph attached, it is reported as a graph.
      if (view.kind != ObjectKind::Tensor || it.has_graph(id) || !it.is_born_in(base, growth.loop))
        return false;
      return view.has(Trait::KeepsBuffer) || (view.has(Trait::Part) && it.is_bulky(base) && is_large(base));
    };
    const std::optional<Path> path = it.find_path(growth.kept, pins);
    if (!path || it.may_be_drained(growth)) continue;
    const Object& view = it.heap[path->end];
    const bool is_loss = view.has(Trait::KeepsBuffer);
    // The first extent may be 1, and then the view is all of the tensor.
    Severity severity = it.is_program() || view.has(Trait::OnCpu) ? Severity::Warning : Severity::Note;
    if (is_loss && !view.has(Trait::OnCpu)) severity = Severity::Note;
    const Site& site = store.added.site;
    it.report(store.added, severity, Impact::Unbounded)
        .held_by(HolderKind::Result)
        .says("on every step, {} keeps {}", it.holder(growth.first),
              is_loss ? "a scalar loss that, on the CPU, owns its whole unreduced buffer"
                      : "a small view that pins its whole base tensor")
        .step(it.heap[it.storage_of(path->end)].born.site.location(), "the storage is allocated here")
        .step(site.location(), "this shares it")
        .repeated(it.timeline, store.added.scope, growth.loop)
        .fix("{}", is_loss ? "store `.item()`, or a copy made with `.clone()`"
                           : "store a copy, made with `.clone()`")
        .edits(Applicability::Unsafe,
               path->edges.empty()
                   ? call_on(site, stored_operand(store), view.has(Trait::Array) ? ".copy()" : ".clone()")
                   : std::vector<Edit>());
  }
}

}  // namespace torchleak
