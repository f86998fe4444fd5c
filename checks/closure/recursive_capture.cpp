// closure-recursive-capture: a nested function that names itself is a cycle, and keeps what it captures.
#include "checks/edits.h"
#include "checks/rewrites/signatures.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

// What the caller lent, or a model still owns, is alive anyway.
bool is_made_by(const RuleContext& it, ObjectId id, ScopeId call) {
  return it.values.is_born_in(id, call) && it.values.is_born_in(it.views.storage_of(id), call) &&
         !it.values.is_borrowed(id) && !it.weights.is_shared_with_model(id);
}

bool is_known_large(const RuleContext& it, ObjectId id) {
  if (it.weights.is_copy(id) || it.weights.is_checkpoint(id)) return true;
  // A constructor's layers go into its model, and live as long as that.
  const bool is_layer = it.values.is_module(id) && it.values.is_library_instance(id) &&
                        !it.scopes.is_in_constructor(it.values.birth(id).scope, {});
  return it.values.is_bulky(id) && (is_layer || it.graphs.has_graph(id));
}

void inspect_closure(RuleContext& it, const RecursiveClosure& recursive) {
  const ScopeId call = it.scopes.call_around(recursive.moment.scope);
  const auto is_large = [&](ObjectId id) { return is_made_by(it, id, call) && is_known_large(it, id); };
  const auto may_be_large = [&](ObjectId id) {
    return is_made_by(it, id, call) && it.values.is_tensor(id) && it.values.is_bulky(id);
  };
  // Another object's tensors are its own affair, unless the call made that object just to gather them.
  const auto may_pass = [&](ObjectId id) {
    return it.values.is_instance(id)
               ? it.values.is_plain_instance(id) && is_made_by(it, id, call) && !it.retention.is_returned(id)
               : !it.values.is_unknown(id);
  };
  const std::optional<Path> large = it.retention.find_path(recursive.closure, is_large, may_pass);
  const std::optional<Path> held =
      large ? large : it.retention.find_path(recursive.closure, may_be_large, may_pass);
  if (!held) return;

  const ScopeId loop = it.loops.repeating(recursive.moment.scope);
  const bool matters = loop && (large || (it.loops.is_visible(loop) && it.entry.is_program));
  if (!matters && !large) return;
  const std::string reset = fmt::format("{} = None", recursive.binding.name.text());
  FindingBuilder draft =
      it.report(recursive.moment, matters ? Severity::Warning : Severity::Note, Impact::UntilGc);
  draft.held_by(HolderKind::Callback)
      .says("{} refers to itself, so it keeps {} after {} returns, until the garbage collector runs",
            it.name(recursive.closure), it.end_of(*held), quoted(recursive.outer_name))
      .steps(it.steps(recursive.path))
      .steps(it.steps(*held))
      .steps(it.steps_to_loop(recursive.moment.scope, loop))
      .fix("set `{}` after its last call, or pass what it collects as an argument", reset);
  const std::optional<Clearing> clearing = it.liveness.after_last_call(recursive);
  if (clearing && clearing->liveness != Liveness::Live) {
    std::vector<Edit> edits = line_after_outer_statement(*clearing->code, clearing->place, reset);
    if (!edits.empty()) {
      draft.edits(applicability_of_clearing(clearing->liveness), std::move(edits));
      return;
    }
  }
  const auto is_held = [&](ObjectId id) { return is_large(id) || may_be_large(id); };
  const auto leads_to_it = [&](ObjectId cell) {
    return it.retention.find_path(cell, is_held, may_pass).has_value();
  };
  draft.edits(Applicability::Unsafe, pass_as_arguments(it.captures.passable(recursive, leads_to_it)));
}

// The same cycle, inside a library whose source is not in the project.
void inspect_library_results(RuleContext& it) {
  for (const LibraryCycle& cycle : it.cycles.inside_libraries()) {
    if (cycle.is_collected || cycle.is_emptied) continue;
    const ScopeId loop = it.loops.repeating(cycle.moment.scope);
    it.report(cycle.moment, loop && !cycle.may_be_partial ? Severity::Warning : Severity::Note,
              Impact::UntilGc)
        .says(
            "a recursive closure inside the library keeps this gathered state dict after its last use, until "
            "the garbage collector runs")
        .step(cycle.moment.site.location(), "a full copy of the weights is gathered here")
        .steps(it.steps_to_loop(cycle.moment.scope, loop))
        .fix(
            "call `clear()` on the state dict when you are done with it, or `del` it and run `gc.collect()`");
  }
}

}  // namespace

void inspect_closure_recursive_capture(RuleContext& it) {
  inspect_library_results(it);
  for (const RecursiveClosure& recursive : it.cycles.through_captures()) inspect_closure(it, recursive);
}

}  // namespace torchleak
