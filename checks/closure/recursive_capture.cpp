// closure-recursive-capture: a nested function that names itself is a cycle, and keeps what it captures.
#include <ranges>

#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

// Clears the name after the last statement that can call the function.
void clear_the_name(const RuleContext& it, ObjectId closure, const Edge& binding, FindingBuilder& draft) {
  const Code& nested = *it.heap[closure].code;
  const Code& outer = *nested.parent;
  if (binding.to != closure || binding.added.site.code != &outer) return;
  const NameUses uses = it.uses_of(outer, binding.slot.name);
  if (uses.places.empty()) return;
  const Range last = std::max(std::ranges::max(uses.places), nested.function->range);
  Liveness liveness = uses.anywhere;
  // On another path the name may be bound to an object that does something as it dies.
  for (const EdgeId id : it.heap.out_of(binding.from)) {
    const Object& value = it.heap[it.heap[id].to];
    if (value.kind != ObjectKind::Function && !value.is_plain())
      liveness = std::max(liveness, Liveness::Doubtful);
  }
  draft.edits(applicability_of_clearing(liveness),
              line_after_outer_statement(outer, last, fmt::format("{} = None", binding.slot.name.text())));
}

// The same cycle, inside a library whose source is not in the project.
void inspect_library_results(RuleContext& it) {
  for (const Event& made : it.run.events) {
    if (made.kind != EventKind::LibraryCycle) continue;
    const auto frees_it = [&](const Event& event) {
      return event.kind == EventKind::Collected && event.moment.time > made.moment.time;
    };
    if (std::ranges::any_of(it.run.events, frees_it) ||
        it.heap.first_drop(it.heap[made.subject].last_out) != nullptr)
      continue;
    const ScopeId loop = it.repetition_of(made.moment.scope);
    it.report(made.moment, loop ? Severity::Warning : Severity::Note, Impact::UntilGc)
        .says(
            "a recursive closure inside the library keeps this gathered state dict after its last use, until "
            "the garbage collector runs")
        .step(made.moment.site.location(), "a full copy of the weights is gathered here")
        .repeated(it.timeline, made.moment.scope, loop)
        .fix(
            "call `clear()` on the state dict when you are done with it, or `del` it and run `gc.collect()`");
  }
}

}  // namespace

void inspect_closure_recursive_capture(RuleContext& it) {
  inspect_library_results(it);
  for (const Event& made : it.run.events) {
    if (made.kind != EventKind::ClosureMade) continue;
    const ObjectId closure = made.subject;
    std::optional<Path> cycle;
    for (const EdgeId id : it.heap.out_of(closure)) {
      if (cycle || it.heap[it.heap[id].to].kind != ObjectKind::Cell) continue;
      cycle = it.find_path(it.heap[id].to, [&](ObjectId next) { return next == closure; });
      if (cycle) cycle->edges.insert(cycle->edges.begin(), id);
      // A cycle through an attribute belongs to closure-owner-cycle.
      const auto is_stored = [&](EdgeId edge) {
        return it.heap[edge].kind != EdgeKind::Capture && it.heap[edge].kind != EdgeKind::Variable;
      };
      if (cycle && std::ranges::any_of(cycle->edges, is_stored)) cycle.reset();
    }
    // Functions that call each other are reported once, at the first.
    const auto is_earlier = [&](EdgeId id) {
      return it.heap[it.heap[id].from].kind == ObjectKind::Function && it.heap[id].from < closure;
    };
    if (!cycle || std::ranges::any_of(cycle->edges, is_earlier)) continue;

    // What the caller lent, or a model still owns, is alive anyway.
    const ScopeId call = it.timeline.enclosing(made.moment.scope, ScopeKind::Call);
    const auto is_own = [&](ObjectId id) {
      return it.is_born_in(id, call) && !it.heap[id].has(Trait::Borrowed) &&
             it.is_born_in(it.storage_of(id), call) && !it.heap[id].has(Trait::Weight);
    };
    const auto is_large = [&](ObjectId id) {
      const Object& object = it.heap[id];
      return is_own(id) &&
             (object.has(Trait::WeightCopy) || (object.has(Trait::Loaded) && !object.has(Trait::Assumed)) ||
              (it.is_bulky(id) &&
               (it.has_graph(id) || (object.kind == ObjectKind::Module && object.api != nullptr))));
    };
    std::optional<Path> held = it.find_own(closure, is_large);
    const ScopeId loop = it.repetition_of(made.moment.scope);
    const bool is_known_large = held.has_value();
    if (!held)
      held = it.find_own(closure, [&](ObjectId id) {
        return is_own(id) && it.heap[id].kind == ObjectKind::Tensor && it.is_bulky(id);
      });
    if (!held) continue;

    const Edge& binding = it.heap[*std::ranges::find(std::views::reverse(cycle->edges), EdgeKind::Variable,
                                                     [&](EdgeId id) { return it.heap[id].kind; })];
    FindingBuilder draft = it.report(
        made.moment, loop && (is_known_large || it.is_visible(loop)) ? Severity::Warning : Severity::Note,
        Impact::UntilGc);
    draft.held_by(HolderKind::Callback)
        .says("{} refers to itself, so it keeps {} after {} returns, until the garbage collector runs",
              it.name(closure), it.end_of(*held), quoted(it.heap[closure].code->parent->function->name))
        .steps(it.steps(*cycle))
        .steps(it.steps(*held))
        .repeated(it.timeline, made.moment.scope, loop)
        .fix("set `{} = None` after its last call, or pass what it collects as an argument",
             binding.slot.name.text());
    clear_the_name(it, closure, binding, draft);
  }
}

}  // namespace torchleak
