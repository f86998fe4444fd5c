// tensor-view-keeps-base: a small view, kept across steps, pins a large tensor.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

void inspect_tensor_view_keeps_base(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    if (!growth.adds_entries() || !it.loops.is_step_loop(growth.loop)) continue;
    // With its graph attached, it is reported as a graph.
    const auto pins = [&](ObjectId id) {
      return it.views.pins_its_storage(id) && !it.graphs.has_graph(id) &&
             it.values.is_born_in(it.views.storage_of(id), growth.loop);
    };
    const std::optional<Path> path = it.retention.find_path(growth.kept, pins);
    if (!path || it.resets.may_be_drained(growth)) continue;

    const ObjectId view = path->end;
    const bool is_loss = it.views.is_reduced_loss(view);
    // Where a callee indexes its own result, it is as likely to be dropping an extent of 1.
    const ScopeId selected_in = it.scopes.call_around(it.values.birth(it.views.selection_of(view)).scope);
    const ScopeId stored_in = it.scopes.call_around(growth.first.moment.scope);
    const bool is_evident =
        is_loss || selected_in == stored_in || !it.values.is_born_in(it.views.storage_of(view), selected_in);
    // The first extent may be 1, and then the view is all of the tensor.
    const bool may_be_whole = !is_loss && it.views.is_first_row(view) &&
                              (!it.entry.is_program || it.views.adds_an_axis(growth.loop));
    const bool matters =
        is_evident && !may_be_whole && (it.values.is_on_cpu(view) || (it.entry.is_program && !is_loss));
    const std::string_view copy = it.views.is_array(view) ? ".copy()" : ".clone()";
    it.report(growth.first.moment, matters ? Severity::Warning : Severity::Note, Impact::Unbounded)
        .held_by(HolderKind::Result)
        .says("on every step, {} keeps {}", it.holder(growth.first),
              is_loss ? "a scalar loss that, on the CPU, shares the storage of the whole unreduced loss"
                      : "a small view, and with it the whole tensor that it was taken from")
        .step(it.values.birthplace(it.views.storage_of(view)), "the storage is allocated here")
        .step(growth.first.location(), "what is kept here shares that storage")
        .steps(it.steps_to_loop(growth.first.moment.scope, growth.loop))
        .fix("{}", is_loss ? "store `.item()`, or a copy made with `.clone()`"
                           : "store a copy, made with `.clone()`")
        .edits(Applicability::Unsafe,
               path->empty() ? call_on_stored(growth.first, copy) : std::vector<Edit>());
  }
}

}  // namespace torchleak
