// state-dict-overstays: a second set of weights stays bound while training runs.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

// A state dict only shares its model's storage; it costs memory once the model itself is gone.
bool is_of_deleted_model(const RuleContext& it, const Object& dict, uint32_t time) {
  if (!dict.origin || it.heap[dict.origin].kind != ObjectKind::Module ||
      it.heap[dict.origin].traits.has_any({Trait::Borrowed, Trait::Assumed}))
    return false;
  bool was_named = false;
  for (const EdgeId id : it.heap.into(dict.origin)) {
    const Moment* dropped = it.heap.first_drop(id);
    if (it.heap[id].kind == EdgeKind::Feeds) return false;
    if (!it.heap[id].is_reference()) continue;
    if (dropped == nullptr || dropped->time > time) return false;
    was_named = true;
  }
  return was_named;
}

// The edit goes before the whole statement that trains, which may itself read the name.
Liveness liveness_before_work(const RuleContext& it, const Overstay& overstay) {
  const Edge& variable = it.heap[overstay.variable];
  const auto& [code, binding] = variable.added.site;
  const ir::Statement* statement = code->function->statement_at(overstay.work.range);
  if (statement == nullptr || overstay.work.source != &code->unit->source) return Liveness::Live;
  return std::max(it.uses_of(*code, variable.slot.name).before(*code->function, *statement, binding->range),
                  it.liveness_of_value(overstay));
}

void inspect_kept_variables(RuleContext& it) {
  for (size_t index = 0; index < it.heap.object_count(); ++index) {
    const Object& dict = it.heap[ObjectId(index)];
    if (!dict.has(Trait::KeepsVariables) || !is_of_deleted_model(it, dict, dict.last_use) ||
        it.backward_through(dict.origin) == nullptr)
      continue;
    it.report(dict.born, Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Result)
        .says(
            "with `keep_vars=True` this state dict holds the parameters themselves, so their gradients "
            "outlive the model")
        .step(it.backward_through(dict.origin)->moment.site.location(), "the gradients are made here")
        .fix("drop `keep_vars=True`");
  }
}

}  // namespace

void inspect_state_dict_overstays(RuleContext& it) {
  const auto is_state_dict = [&](ObjectId id) {
    return it.heap[id].has(Trait::StateDict) && !it.heap[id].has(Trait::Assumed);
  };
  for (const Overstay& overstay : it.overstays(is_state_dict)) {
    const Edge& variable = it.heap[overstay.variable];
    const Object& dict = it.heap[variable.to];
    const bool is_copy = dict.traits.has_any({Trait::Loaded, Trait::Gathered});
    // What an unknown function returned may be a copy, or may be on the host.
    const bool is_of_unknown_origin = dict.kind == ObjectKind::Unknown && !is_copy;
    if (!is_copy && !is_of_unknown_origin && !is_of_deleted_model(it, dict, it.timeline[overstay.loop].begin))
      continue;

    const Code& code = *variable.added.site.code;
    const Symbol name = variable.slot.name;
    if (is_used_from(code, name, overstay.work.range, variable.added.site.instruction->range)) continue;
    it.report(variable.added,
              is_of_unknown_origin || dict.has(Trait::OnCpu) ? Severity::Note : Severity::Warning,
              Impact::Bounded)
        .held_by(HolderKind::Result)
        .says("{} keeps a second set of weights{} through training, long after its last use", quoted(name),
              dict.has(Trait::OnCpu) ? " in host memory" : "")
        .step(dict.born.site.location(), "the weights come from here")
        .step(overstay.work, "training runs here while the name is still bound")
        .fix("`del {}` after its last use, or load it in a function of its own", name.text())
        .edits(applicability_of_clearing(liveness_before_work(it, overstay)),
               line_before(code, overstay.work.range, fmt::format("{} = None", name.text())));
  }
  inspect_kept_variables(it);
}

}  // namespace torchleak
