// The severities that several rules share.
#include "analysis/native/survey.h"
#include "checks/check.h"

namespace torchleak {
namespace {

// The loop makes the owner and its tensors, and throws them away.
bool is_discarded_with_its_tensors(const Queries& it, ObjectId owner, ScopeId loop) {
  // A wrapper around what is alive anyway costs nothing.
  const auto is_its_own = [&](ObjectId id) {
    const bool is_shell = it.values.is_instance(id) && !it.values.is_library_instance(id) &&
                          !it.values.extends_a_layer(id) && !it.weights.is_copy(id);
    return !is_shell && it.values.is_costly(id) && !it.values.is_guessed_tensor(id) &&
           it.values.is_born_in(it.views.storage_of(id), loop);
  };
  // Building up a model is not throwing models away.
  if (it.retention.outlives(owner, loop)) return false;
  const std::optional<Path> held = it.retention.find_path(owner, is_its_own);
  // A library's small records lead to all sorts of objects, whose tensors say nothing about theirs.
  return held && (it.entry.is_program || it.values.is_module(held->end) ||
                  it.retention.instances_on(*held).size() <= 1);
}

// Models, optimizers and the engines around them are made once and kept to the end. So is a dataset, whose
// tensors lie on the host besides.
bool is_made_once(const Queries& it, ObjectId owner) {
  const auto is_singleton = [&](ObjectId id) {
    return it.values.is_module(id) || it.values.is_optimizer(id) || it.values.is_parameter(id);
  };
  // An object that lies on a tensor of the caller's, as on a parameter, lasts as long as that does.
  const bool is_lent_tensor =
      it.values.is_tensor(owner) && !it.values.is_computed(owner) && !it.graphs.has_graph(owner);
  return is_lent_tensor || it.values.is_dataset(owner) || it.retention.find_path(owner, is_singleton);
}

// What is made over and over holds the data that passes through, not buffers that it allocated.
bool holds_passing_data(const Queries& it, ObjectId owner, ScopeId loop) {
  const auto is_data = [&](ObjectId id) {
    if (loop && !it.values.is_born_in(id, loop)) return false;
    if (it.graphs.has_graph(id)) return true;
    // What an object makes of its arguments is as likely a table of bounds or sizes as a batch.
    return it.values.is_heavy(id) &&
           (id == owner ? it.values.is_computed_from_input(id) : it.payloads.comes_from_a_model(id));
  };
  return it.retention.find_own(owner, is_data) || it.values.is_prediction(owner);
}

}  // namespace

Severity RuleContext::severity_of_growth(ScopeId loop) const {
  return loops.is_visible(loop) ? Severity::Error : Severity::Warning;
}

Severity RuleContext::severity_of_lasting_cycle(ObjectId oldest) const {
  const std::optional<RepeatReason> reason = loops.repeat_reason_of(oldest);
  if (!reason) return Severity::Note;
  return *reason == RepeatReason::Visible ? Severity::Error : Severity::Warning;
}

Severity RuleContext::severity_of_collectable_cycle(ObjectId owner) const {
  const std::optional<RepeatReason> reason = loops.repeat_reason_of(owner);
  if (!reason) return Severity::Note;
  const ScopeId loop = loops.making(owner);
  const bool is_made_per_step =
      *reason == RepeatReason::Visible || (*reason == RepeatReason::Framework && !values.is_module(owner));
  const bool matters = is_made_per_step
                           ? is_discarded_with_its_tensors(*this, owner, loop)
                           : !scopes.is_in_setup(values.birth(owner).scope) && !is_made_once(*this, owner) &&
                                 holds_passing_data(*this, owner, loop);
  return matters ? Severity::Warning : Severity::Note;
}

Severity NativeProject::severity_in(const Code& code, Severity severity) const {
  if (code.unit->role == Role::Test) return Severity::Note;
  const bool runs_once = program.runs_once(code) || code.unit->role == Role::Example;
  return runs_once && severity < Severity::Error ? Severity::Note : severity;
}

}  // namespace torchleak
