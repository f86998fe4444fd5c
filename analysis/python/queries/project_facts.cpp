#include "analysis/python/queries/project_facts.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

class FactCollector : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  std::vector<ProjectFact> collect() {
    for (const Registration& hook : run_.registrations) {
      if (hook.kind != Effect::FullBackwardHook || hook.is_implied) continue;
      const bool is_everywhere =
          heap_[hook.target].has(Trait::EveryModule) || heap_[hook.target].kind == ObjectKind::Registry;
      add({.kind = is_everywhere ? FactKind::FullBackwardHookOnEveryModule
                                 : FactKind::FullBackwardHookOnOneModule},
          hook.moment);
    }
    for (const BackwardPass& pass : run_.backward_passes) {
      if (pass.creates_graph && !is_followed_by_plain_backward(pass))
        add({.kind = FactKind::GradientMadeWithGraph}, pass.moment);
    }
    for (const Event& event : run_.events) {
      if (event.kind == EventKind::GatherEnded && event.other && heap_[event.subject].has(Trait::Parameter)) {
        add({.kind = FactKind::ParameterDataReleased}, event.moment);
      }
    }
    for (const AutogradCall& application : run_.applications) add_saved_tensors(application);
    return std::move(facts_);
  }

 private:
  void add(ProjectFact fact, const Moment& moment) {
    fact.site = moment.site;
    if (fact.site.instruction == nullptr || fact.site.code->unit->role == Role::Test) return;
    fact.entry = run_.entry.code;
    fact.contributors = queries_.scopes.sources_around(moment.scope);
    const auto is_same = [&](const ProjectFact& known) {
      return known.kind == fact.kind && known.site == fact.site;
    };
    if (std::ranges::none_of(facts_, is_same)) facts_.push_back(std::move(fact));
  }

  // As for a gradient penalty: the second backward replaces the gradient that a hook kept.
  bool is_followed_by_plain_backward(const BackwardPass& pass) const {
    const ScopeId step = timeline_.enclosing(pass.moment.scope, ScopeKind::Pass);
    return std::ranges::any_of(run_.backward_passes, [&](const BackwardPass& later) {
      return later.moment.time > pass.moment.time && !later.creates_graph && !later.is_assumed &&
             (!step || timeline_.is_inside(later.moment.scope, step));
    });
  }

  void add_saved_tensors(const AutogradCall& application) {
    const ObjectId saved = heap_.target(application.context, EdgeKind::Base, {words::kSaved});
    if (!saved) return;
    if (application.returned_input) {
      add({.kind = FactKind::SavedInputReturned, .related = heap_[saved].born.site},
          {.site = application.returned_at, .scope = application.backward});
    }
    for (const EdgeId id : heap_.out_of(saved)) {
      const ObjectId tensor = heap_[id].to;
      if (!application.gradients || !heap_[queries_.views.storage_of(tensor)].has(Trait::Parameter) ||
          heap_[tensor].has(Trait::MaybeCopied))
        continue;
      add({.kind =
               heap_[tensor].has(Trait::Parameter) ? FactKind::ParameterSaved : FactKind::ParameterViewSaved},
          heap_[id].added);
    }
  }

  std::vector<ProjectFact> facts_;
};

}  // namespace

std::vector<ProjectFact> project_facts_of(const Queries& queries) {
  if (queries.entry.is_test) return {};
  return FactCollector(queries.run_, queries).collect();
}

bool can_be_joined(FactKind kind, const Models& models) {
  if (kind == FactKind::ParameterSaved) return models.has(Behavior::SavesCopyOfParameter);
  return kind == FactKind::ParameterDataReleased || kind == FactKind::ParameterViewSaved ||
         models.has(Behavior::BackwardHookKeepsGradient);
}

}  // namespace torchleak
