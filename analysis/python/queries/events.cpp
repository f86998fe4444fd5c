#include "analysis/python/queries/events.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

ModelCall as_model_call(const Event& event) {
  return {.model = event.subject,
          .result = event.result,
          .moment = event.moment,
          .is_in_eval_mode = static_cast<bool>(event.other)};
}

}  // namespace

std::vector<ModelCall> EventQueries::model_calls() const {
  std::vector<ModelCall> calls;
  for (const Event& event : run_.events) {
    if (event.kind == EventKind::ModuleCall) calls.push_back(as_model_call(event));
  }
  return calls;
}

std::optional<ModelCall> EventQueries::first_model_call(ScopeId scope) const {
  const Event* call = first(EventKind::ModuleCall, scope);
  return call != nullptr ? std::optional(as_model_call(*call)) : std::nullopt;
}

bool EventQueries::trains(ScopeId scope) const {
  const auto is_here = [&](const BackwardPass& pass) {
    return !pass.is_assumed && timeline_.is_inside(pass.moment.scope, scope);
  };
  return std::ranges::any_of(run_.backward_passes, is_here) || steps_an_optimizer(scope);
}

bool EventQueries::evaluates(ScopeId scope) const {
  return std::ranges::any_of(run_.events, [&](const Event& event) {
    return event.kind == EventKind::ModuleCall && event.other &&
           timeline_.is_inside(event.moment.scope, scope);
  });
}

std::span<const Event> EventQueries::during(ScopeId scope) const {
  if (!scope) return {};
  const auto time = [](const Event& event) { return event.moment.time; };
  const auto begin = std::ranges::lower_bound(run_.events, timeline_[scope].begin, {}, time);
  return {begin, std::ranges::upper_bound(begin, run_.events.end(), timeline_[scope].end, {}, time)};
}

const Event* EventQueries::first(EventKind kind, ScopeId scope) const {
  for (const Event& event : during(scope)) {
    if (event.kind != kind || !timeline_.is_inside(event.moment.scope, scope)) continue;
    if (kind != EventKind::ModuleCall || heap_[event.subject].kind == ObjectKind::Module) return &event;
  }
  return nullptr;
}

}  // namespace torchleak
