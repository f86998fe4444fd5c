// tensor-cache-grows: a cache or a table that lasts as long as the process keeps tensors or models.
#include "analysis/python/words.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

void inspect_function_caches(RuleContext& it) {
  for (const Event& call : it.run.events) {
    if (call.kind != EventKind::CachedCall) continue;
    const Object& cache = it.heap[call.subject];
    const Object& key = it.heap[call.other];
    // A cache that is made for each object dies with it.
    const bool is_global = cache.born.site.code->function->kind <= ir::FunctionKind::ClassBody;
    if (!is_global && cache.born.site.code->function->name == words::kInit) continue;
    if (!is_global && it.timeline[cache.born.scope].loop) continue;
    if (key.kind == ObjectKind::Unknown) continue;
    const auto is_heavy = [&](ObjectId id) {
      const bool is_guessed =
          it.heap[id].may_be_tensor() && it.heap[id].traits.has_any({Trait::Assumed, Trait::Tested});
      return !is_guessed && ((id == call.other ? it.is_bulky(id) : it.is_heavy(id)) || it.has_graph(id));
    };
    const std::optional<Path> held = it.find_own(call.other, is_heavy);
    const bool keeps_results = key.is_instance() && call.result && it.heap[call.result].is_tensor_like() &&
                               (it.is_heavy(call.result) || it.heap[call.result].has(Trait::Computed)) &&
                               it.heap[call.result].kind == ObjectKind::Tensor &&
                               !it.heap[call.result].has(Trait::Tested);
    if (!held && !keeps_results) continue;

    const std::optional<RepeatReason> reason = it.repeat_reason_of(call.other);
    Severity severity =
        reason && !cache.has(Trait::Small) && !key.has(Trait::Parameter) ? Severity::Warning : Severity::Note;
    if (reason == RepeatReason::Visible && !cache.has(Trait::Bounded)) severity = Severity::Error;
    if (it.clears_cache(call.subject)) severity = Severity::Note;
    FindingBuilder draft = it.report(call.moment, cache.born.site.location(), severity,
                                     cache.has(Trait::Bounded) ? Impact::Bounded : Impact::Unbounded);
    draft.held_by(HolderKind::Result)
        .says("the cache of {} is keyed by {}, so it keeps {} {} alive", it.name(call.subject),
              key.is_instance() ? it.name(call.other) : "a tensor's identity",
              cache.has(Trait::Bounded) ? "each recent" : "every",
              key.is_instance() ? "instance and its tensors" : "tensor that it is given")
        .step(cache.born.site.location(), "the cache holds its arguments and results")
        .fix("{}",
             key.is_instance()
                 ? "use `functools.cached_property`, or cache a function that does not take the instance"
                 : "pass what the result depends on, such as a size or a dtype, instead of the tensor");
    if (call.moment.site.instruction != nullptr) draft.step(call.moment.site.location(), "it is called here");
    draft.repeated(it.timeline, call.moment.scope, it.repetition_of(key.born.scope));
  }
}

// A pool takes from its free list first, so the table beside that list stops growing.
bool is_pool(const RuleContext& it, EdgeId table) {
  for (const EdgeId id : it.heap.out_of(it.heap[table].from)) {
    const Object& sibling = it.heap[it.heap[id].to];
    const bool is_class_table = it.heap[it.heap[table].from].kind == ObjectKind::Class;
    if (is_class_table && sibling.is_container() && sibling.has(Trait::Managed)) return true;
  }
  return false;
}

void inspect_tables(RuleContext& it) {
  for (const Growth& growth : it.growths()) {
    const Edge& store = it.heap[growth.first];
    const EdgeId field = it.named_holder(store.from);
    if ((store.kind != EdgeKind::Element && store.kind != EdgeKind::Key) || growth.is_chain || !field ||
        it.is_in_hook(growth))
      continue;
    if (it.heap[field].added.time > store.added.time && !it.heap[field].is_assumed) continue;
    const ObjectKind owner = it.heap[it.heap[field].from].kind;
    // A script's own list, filled by the script, is just a variable.
    if ((owner != ObjectKind::Class && owner != ObjectKind::Namespace) ||
        store.added.site.code->parent == nullptr)
      continue;
    const auto is_new = [&](ObjectId id) {
      return it.is_born_in(id, growth.loop) && it.is_bulky(id) && !it.has_graph(id) &&
             !it.heap[id].traits.has_any({Trait::Weight, Trait::StateDict});
    };
    const std::optional<Path> held = it.find_own(growth.kept, is_new);
    if (!held || it.may_be_drained(growth) || it.is_reset_elsewhere(field, store.added.site.code)) continue;
    const bool is_per_step = it.is_step_loop(growth.loop) && !is_pool(it, field);
    // Predictions collected over one pass of the data are what the program is for.
    if (it.is_visible(growth.loop) && !it.trains(growth.loop) &&
        it.heap[held->end].kind == ObjectKind::Tensor)
      continue;
    it.report(store.added, is_per_step ? it.severity_of_growth(growth.loop) : Severity::Note,
              Impact::Unbounded)
        .held_by(HolderKind::Result)
        .says("{} lasts as long as the process, gains a {} on every call, and is never emptied",
              it.holder(growth.first), it.heap[held->end].kind == ObjectKind::Tensor ? "tensor" : "model")
        .step(store.added.site.location(), "the entry is added here")
        .steps(it.steps(*held))
        .repeated(it.timeline, store.added.scope, growth.loop)
        .fix("remove each entry after use, bound the table, or hold entries weakly");
  }
}

}  // namespace

void inspect_tensor_cache_grows(RuleContext& it) {
  inspect_function_caches(it);
  inspect_tables(it);
}

void survey_tensor_cache_grows(const NativeProject& project, Findings& findings) {
  for (const Site& addition : project.survey.growing_tables) {
    findings.add(addition.location(), severity_in(*addition.code, Severity::Warning), Impact::Unbounded)
        .says("{} lasts as long as the process, gains a tensor on every call, and is never emptied",
              quoted(operand_location(addition, 0)))
        .step(addition.location(), "the entry is added here")
        .fix("remove each entry after use, or bound the table");
  }
}

}  // namespace torchleak
