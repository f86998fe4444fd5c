// library-accumulates: a library keeps what passes through it, and the program never lets it stop.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {
namespace {

void inspect_keepers(RuleContext& it) {
  for (const LibraryGrowth& growth : it.keepers.growths()) {
    const Keeper& keeper = *growth.keeper;
    FindingBuilder draft =
        it.report(growth.moment, growth.is_doubtful ? Severity::Note : Severity::Warning, Impact::Unbounded);
    draft.says("{} keeps {}", callee_of(growth.moment.site), keeper.what)
        .step(growth.moment.site.location(), "it is called here");
    if (growth.retried_at.source != nullptr)
      draft.step(growth.retried_at, "this runs it again after each out-of-memory error");
    if (growth.made_at.source != nullptr) draft.step(growth.made_at, "it is made here");
    draft.steps(it.steps_to_loop(growth.moment.scope, growth.loop)).fix("{}", keeper.advice);
    if (growth.takes_option && !keeper.option.empty())
      draft.edits(Applicability::Unsafe, add_keyword(growth.moment.site, keeper.option));
  }
}

void inspect_gathered_outputs(RuleContext& it) {
  const std::optional<GatheredOutput> output = it.keepers.gathered_in_vain();
  if (!output) return;
  it.report(output->returned, Severity::Warning, Impact::Unbounded)
      .says("what this returns is collected over the whole epoch for {}, which does not read it",
            quoted(output->gatherer))
      .step(it.values.birthplace(output->tensor), "the tensor is computed here")
      .step(output->gatherer_at, "the outputs are collected because this method is defined")
      .fix("return only the loss, or move the code of {} to a hook that takes no outputs",
           quoted(output->gatherer));
}

}  // namespace

void inspect_library_accumulates(RuleContext& it) {
  inspect_keepers(it);
  inspect_gathered_outputs(it);
}

}  // namespace torchleak
