// What repeats, and whether its passes are the steps of a job.
#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {

ScopeId Queries::repetition_of(ScopeId scope) const {
  ScopeId best;
  for (ScopeId loop = timeline[scope].loop; loop; loop = timeline[loop].loop) {
    const RepeatReason reason = timeline[loop].reason;
    if (reason == RepeatReason::Visible && is_step_loop(loop)) return loop;
    if (reason == RepeatReason::Framework || (reason == RepeatReason::Assumed && !best)) best = loop;
    if (reason == RepeatReason::Visible && timeline[loop].is_over_steps && is_program() && !best) best = loop;
  }
  return best;
}

std::optional<RepeatReason> Queries::repeat_reason_of(ObjectId object) const {
  const ScopeId born = heap[object].born.scope;
  if (const ScopeId loop = repetition_of(born)) return timeline[loop].reason;
  const ScopeId setup = timeline.enclosing(born, ScopeKind::Setup);
  if (setup && timeline[setup].reason == RepeatReason::Assumed && run.entry.context.repeats)
    return RepeatReason::Assumed;
  return std::nullopt;
}

bool Queries::is_made_by_a_model(ObjectId object) const {
  return std::ranges::count(run.results, object) > 0 &&
         std::ranges::any_of(run.visits, [&](const Visit& visit) {
           return visit.code == run.entry.code && visit.code->is_method() && visit.receiver &&
                  visit.receiver != object && heap[visit.receiver].kind == ObjectKind::Module &&
                  is_born_in(object, visit.scope);
         });
}

bool Queries::trains(ScopeId scope) const {
  const auto is_here = [&](const BackwardPass& pass) {
    return !pass.is_assumed && timeline.is_inside(pass.moment.scope, scope);
  };
  return std::ranges::any_of(run.backward_passes, is_here) ||
         first_event(EventKind::OptimizerStep, scope) != nullptr;
}

bool Queries::is_inside_a_model(ScopeId loop) const {
  if (timeline.enclosing(loop, ScopeKind::Forward)) return true;
  const ScopeId call = timeline.enclosing(loop, ScopeKind::Call);
  const auto visit = std::ranges::find(run.visits, call, &Visit::scope);
  return visit != run.visits.end() && visit->code->is_method() && visit->receiver &&
         heap[visit->receiver].kind == ObjectKind::Module && !trains(loop);
}

bool Queries::reruns_a_model(ScopeId loop) const {
  if (is_inside_a_model(loop)) return false;
  std::vector<ObjectId> first_pass;
  for (const Event& event : run.events) {
    if (event.moment.time < timeline[loop].begin || event.kind != EventKind::ModuleCall) continue;
    if (event.moment.time > timeline[loop].end) break;
    const Object& module = heap[event.subject];
    const ScopeId pass = timeline.pass_of(event.moment.scope, loop);
    if (!pass || module.kind != ObjectKind::Module || module.has(Trait::Stateless)) continue;
    if (!timeline[pass].is_second_pass) {
      first_pass.push_back(event.subject);
    } else if (std::ranges::count(first_pass, event.subject) > 0) {
      return true;
    }
  }
  return false;
}

bool Queries::is_step_loop(ScopeId loop) const {
  const RepeatReason reason = timeline[loop].reason;
  if (reason == RepeatReason::Framework) return true;
  if (reason == RepeatReason::Structure || is_inside_a_model(loop)) return false;
  // Constructors run models and optimizers too, to set them up.
  if (reason == RepeatReason::Assumed && run.entry.code->function->name == words::kInit) return false;
  return trains(loop) || reruns_a_model(loop) ||
         (timeline[loop].is_over_steps && is_program() &&
          first_event(EventKind::ModuleCall, loop) != nullptr);
}

bool Queries::evaluates(ScopeId scope) const {
  return std::ranges::any_of(run.events, [&](const Event& event) {
    return event.kind == EventKind::ModuleCall && event.other &&
           timeline.is_inside(event.moment.scope, scope);
  });
}

const Event* Queries::first_event(EventKind kind, ScopeId scope) const {
  if (!scope) return nullptr;
  const auto time = [](const Event& event) { return event.moment.time; };
  auto event = std::ranges::lower_bound(run.events, timeline[scope].begin, {}, time);
  for (; event != run.events.end() && event->moment.time <= timeline[scope].end; ++event) {
    if (event->kind != kind || !timeline.is_inside(event->moment.scope, scope)) continue;
    if (kind != EventKind::ModuleCall || heap[event->subject].kind == ObjectKind::Module) return &*event;
  }
  return nullptr;
}

}  // namespace torchleak
