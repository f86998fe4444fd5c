// What a stretch of the run does with models and optimizers. A scope that does not exist does nothing.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

// A call of a module, or of an unknown value that may be one.
struct ModelCall {
  ObjectId model;
  // None if it is not known.
  ObjectId result;
  Moment moment;
  // The model, or one that it is part of, is in `eval()` mode.
  bool is_in_eval_mode = false;
};

class EventQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // All of them, in order.
  std::vector<ModelCall> model_calls() const;
  // The first call in the scope of what is surely a module.
  std::optional<ModelCall> first_model_call(ScopeId scope) const;
  bool calls_a_model(ScopeId scope) const { return happens(EventKind::ModuleCall, scope); }
  // It runs a visible backward pass, or steps an optimizer.
  bool trains(ScopeId scope) const;
  // It calls a model in `eval()` mode.
  bool evaluates(ScopeId scope) const;
  bool steps_an_optimizer(ScopeId scope) const { return happens(EventKind::OptimizerStep, scope); }
  // It calls `zero_grad`, or sets a `.grad` to `None`.
  bool resets_gradients(ScopeId scope) const { return happens(EventKind::ZeroGrad, scope); }
  // It deletes a member of a module by a computed name.
  bool deletes_a_member(ScopeId scope) const { return happens(EventKind::MemberDeleted, scope); }

  // For other queries: the events from the scope's beginning to its end.
  std::span<const Event> during(ScopeId scope) const;

 private:
  const Event* first(EventKind kind, ScopeId scope) const;
  bool happens(EventKind kind, ScopeId scope) const { return first(kind, scope) != nullptr; }
};

}  // namespace torchleak
