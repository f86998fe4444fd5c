// tensor-cache-grows: a cache or a table that lasts as long as the process keeps tensors or models.
#include "analysis/native/survey.h"
#include "checks/rewrites/signatures.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

Severity severity_of(const RuleContext& it, const CachedCall& call) {
  const std::optional<RepeatReason> reason = it.loops.repeat_reason_of(call.key);
  if (!reason || it.resets.clears_cache(call.cache)) return Severity::Note;
  if (*reason == RepeatReason::Visible && !call.is_bounded) return Severity::Error;
  return call.is_small || it.values.is_parameter(call.key) ? Severity::Note : Severity::Warning;
}

// Where no loop is seen to make new keys, a key has to be large by itself, or be data that passes through.
bool may_add_up(const RuleContext& it, const CachedCall& call) {
  const ScopeId loop = it.loops.making(call.key);
  if (it.loops.is_visible(loop)) return true;
  if (!it.values.is_tensor(call.key)) return !it.payloads.is_module_without_weights(call.key);
  if (it.graphs.has_graph(call.key) || it.values.is_parameter(call.key)) return true;
  const ObjectId storage = it.views.storage_of(call.key);
  if (it.values.is_guessed_tensor(storage)) return false;
  return it.values.is_borrowed(storage) ? it.payloads.is_declared(storage)
                                        : it.values.is_born_in(storage, loop);
}

// A cached method whose other arguments are plain values needs only to let go of its instance.
bool keeps_only_its_receiver(const RuleContext& it, const CachedCall& call) {
  return call.is_receiver && std::ranges::none_of(it.caches.calls(), [&](const CachedCall& other) {
           return other.cache == call.cache && !other.is_receiver &&
                  (it.values.is_instance(other.key) || it.values.is_costly(other.key));
         });
}

std::string_view advice_for(const RuleContext& it, const CachedCall& call) {
  if (!it.values.is_instance(call.key))
    return "pass what the result depends on, such as a size or a dtype, instead of the tensor";
  if (!keeps_only_its_receiver(it, call))
    return "key the cache by what the result depends on, or use a `weakref.WeakKeyDictionary`";
  if (can_be_static(*call.callee)) return "make it a `staticmethod`, since it does not use the instance";
  return call.takes_only_the_key ? "use `functools.cached_property`"
                                 : "keep the results in a dict on the instance, or cache a function that "
                                   "does not take the instance";
}

void inspect_function_caches(RuleContext& it) {
  for (const CachedCall& call : it.caches.calls()) {
    // A cache that is made for each object dies with it.
    if (call.is_per_object || it.values.is_unknown(call.key)) continue;
    const auto matters = [&](ObjectId id) {
      if (it.values.is_guessed_tensor(id)) return false;
      return id == call.key ? it.values.is_costly(id) : it.values.is_heavy(id) || it.graphs.has_graph(id);
    };
    const bool is_by_instance = it.values.is_instance(call.key);
    if (!(is_by_instance && call.returns_tensor) && !it.retention.find_own(call.key, matters)) continue;
    if (!may_add_up(it, call)) continue;

    const Location& definition = call.requested_at;
    FindingBuilder draft = it.report(call.moment, definition, severity_of(it, call),
                                     call.is_bounded ? Impact::Bounded : Impact::Unbounded);
    draft.held_by(HolderKind::Result)
        .says("the cache of {} is keyed by {}, so it keeps {} {} alive", it.name(call.cache),
              is_by_instance ? it.name(call.key) : "a tensor's identity",
              call.is_bounded ? "each recent" : "every",
              is_by_instance ? "instance and its tensors" : "tensor that it is given")
        .step(definition, "the cache holds its arguments and results")
        .fix("{}", advice_for(it, call));
    if (keeps_only_its_receiver(it, call)) draft.edits(Applicability::Unsafe, make_static(*call.callee));
    if (stands_in_source(call.moment)) draft.step(call.moment.site.location(), "it is called here");
    draft.steps(it.steps_to_loop(call.moment.scope, it.loops.making(call.key)));
  }
}

void inspect_tables(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    const std::optional<GlobalTable> table = it.caches.table_of(growth);
    // A script's own list, filled by the script, is just a variable. Hooks have a rule of their own.
    if (!table || table->is_filled_by_script || growth.is_in_hook) continue;
    const auto is_new = [&](ObjectId id) {
      return it.values.is_born_in(id, growth.loop) && it.values.is_bulky(id) && !it.graphs.has_graph(id) &&
             !it.weights.is_shared_with_model(id) && !it.weights.is_state_dict(id);
    };
    // What a data set opens for a sample is an object around its data.
    const std::optional<Path> held = it.tables.is_filled_by_sample(growth)
                                         ? it.retention.find_path(growth.kept, is_new)
                                         : it.retention.find_own(growth.kept, is_new);
    if (!held || it.resets.may_be_drained(growth) || it.resets.is_reset_elsewhere(table->field, growth.first))
      continue;
    // Predictions collected over one pass of the data are what the program is for.
    const bool is_tensor = it.values.is_tensor(held->end);
    if (is_tensor && it.loops.is_visible(growth.loop) && !it.events.trains(growth.loop) &&
        !it.loops.is_endless(growth.loop))
      continue;

    // A pool takes from its free list first, so the table beside that list stops growing.
    if (table->has_free_list) continue;
    const bool is_per_step = it.loops.is_step_loop(growth.loop) || it.tables.has_unique_key(growth.first);
    // Outside a loop of steps, a tensor in a table is most likely a registered constant.
    if (!is_per_step && is_tensor) continue;
    it.report(growth.first.moment, is_per_step ? it.severity_of_growth(growth.loop) : Severity::Note,
              Impact::Unbounded)
        .held_by(HolderKind::Result)
        .says("{} lasts as long as the process, gains a {} on every call, and is never emptied",
              it.holder(growth.first), is_tensor ? "tensor" : "model")
        .step(growth.first.location(), "the entry is added here")
        .steps(it.steps(*held))
        .steps(it.steps_to_loop(growth.first.moment.scope, growth.loop))
        .fix("remove each entry after use, limit its size, or hold entries through `weakref`");
  }
}

void inspect_regrowths(RuleContext& it) {
  for (const auto& [store, loop] : it.caches.regrowths()) {
    // A graph that grows belongs to graph-accumulates.
    if (it.graphs.has_graph(store.value)) continue;
    // Predictions collected over one pass of the data are what the program is for.
    if (it.loops.is_visible(loop) && !it.events.trains(loop)) continue;
    // A buffer that grows on demand, or is trimmed when it is full, has a limit.
    if (it.resets.is_reset_out_of_sight(store) || it.caches.is_measured(store)) continue;
    it.report(store.moment, it.severity_of_growth(loop), Impact::Unbounded)
        .held_by(HolderKind::Result)
        .says("{} lasts as long as the process, and every call replaces it with a larger tensor",
              it.holder(store))
        .step(store.location(), "the new tensor contains all of the previous one")
        .steps(it.steps_to_loop(store.moment.scope, loop))
        .fix("enlarge it only when it is too small, or keep a slice of bounded length");
  }
}

void inspect_weak_keys(RuleContext& it) {
  for (const SelfHeldKey& entry : it.tables.self_held_keys()) {
    const auto is_large = [&](ObjectId id) { return it.values.is_costly(id) || it.values.is_on_device(id); };
    if (!it.retention.find_path(entry.key, is_large)) continue;
    const ScopeId loop = it.loops.making(entry.key);
    it.report(entry.moment, loop ? Severity::Warning : Severity::Note, Impact::Unbounded)
        .held_by(HolderKind::Slot)
        .says("{} has weak keys, but {}, so the entry never expires",
              quoted(operand_location(entry.moment.site, 0)),
              entry.is_conditional ? "this value is the key itself when no conversion is needed"
                                   : "this value holds its key")
        .step(entry.moment.site.location(), "the entry is added here")
        .steps(it.steps(entry.path))
        .steps(it.steps_to_loop(entry.moment.scope, loop))
        .fix("{}", entry.is_conditional ? "add the entry only if the value `is not` the key"
                                        : "let the value reach its key through `weakref.ref`");
  }
}

}  // namespace

void inspect_tensor_cache_grows(RuleContext& it) {
  inspect_function_caches(it);
  inspect_tables(it);
  inspect_regrowths(it);
  inspect_weak_keys(it);
}

void survey_tensor_cache_grows(const NativeProject& project, Findings& findings) {
  for (const auto& [addition, what] : project.survey.growing_tables) {
    findings
        .add(addition.location(), project.severity_in(*addition.code, Severity::Warning), Impact::Unbounded)
        .says("{} lasts as long as the process, gains {} on every call, and is never emptied",
              quoted(operand_location(addition, 0)), what)
        .step(addition.location(), "the entry is added here")
        .fix("remove each entry after use, or limit its size");
  }
}

}  // namespace torchleak
