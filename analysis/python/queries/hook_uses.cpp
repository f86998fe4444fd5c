#include "analysis/python/queries/hook_uses.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;

// The variable, the global or the last attribute in the expression.
Symbol name_of(const ir::Function& function, ir::Register value) {
  if (value.is_variable()) return function.variables[value.index];
  const ir::Instruction* load = function.definition_of(value);
  return load != nullptr ? load->name : Symbol();
}

// A text counts, since it can name an attribute for `hasattr`.
bool reads(const ir::Function& function, Range place, Symbol name) {
  return !name.empty() && std::ranges::any_of(function.operands, [&](const ir::Operand& operand) {
    return !operand.range.empty() && place.contains(operand.range) &&
           name_of(function, operand.value) == name;
  });
}

// The code that runs only if the statement's test lets it: its body, or what follows an early way out.
std::optional<Range> controlled_by(const Code& code, const ir::Statement& test, Range place) {
  if (test.range.contains(place)) return Range{test.header.end, test.range.end};
  const std::string_view text = last_statement_of(code, test);
  if (text != "continue" && text != "return" && !text.starts_with("return ")) return std::nullopt;
  return Range{test.range.end, code.function->range.end};
}

bool is_local_holder(const Object& holder) {
  const bool is_of_a_call = holder.kind == ObjectKind::Frame || holder.kind == ObjectKind::Cell ||
                            holder.kind == ObjectKind::Iterator || holder.kind == ObjectKind::Handle;
  return (is_of_a_call || holder.is_container() || holder.is_callable()) &&
         !holder.traits.has_any({Trait::Assumed, Trait::Borrowed});
}

bool is_mutable_container(const Object& it) { return it.is_container() && it.kind != ObjectKind::Tuple; }

// A captured variable, after something like `found = torch.cat(found)`.
bool held_a_container(const Heap& heap, ObjectId cell) {
  if (heap[cell].kind != ObjectKind::Cell) return false;
  for (const EdgeId id : heap.out_of(cell)) {
    const Object& value = heap[heap[id].to];
    if (heap[id].last_drop && is_mutable_container(value) && is_local_holder(value)) return true;
  }
  return false;
}

// The text shows it even if the run never sees the hook fire while the container is there.
bool appends_to_a_capture(const Object& hook, const Models& models) {
  if (hook.kind != ObjectKind::Function) return false;
  const ir::Function& function = *hook.code->function;
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& call) {
    if (call.op != Op::CallMethod || call.operand_count != 2) return false;
    const Api* api = models.method(call.name, Receiver::Container);
    const ir::Instruction* receiver = function.definition_of(function.operands_of(call).front().value);
    return api != nullptr && api->effect == Effect::Append &&
           (function.is_statement(call) || function.kind == ir::FunctionKind::Lambda) &&
           receiver != nullptr && receiver->op == Op::LoadCell;
  });
}

bool returns_a_value(const ir::Function& function) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    if (it.op != Op::Return || it.operand_count == 0) return false;
    const ir::Instruction* result = function.definition_of(function.operands_of(it).front().value);
    return result == nullptr || result->op != Op::Constant;
  });
}

bool removes_a_hook(const ir::Instruction& it, const Models& models) {
  const bool is_bare = (it.op == Op::CallMethod || it.op == Op::LoadField) && it.operand_count == 1;
  const Api* api = is_bare ? models.method(it.name, Receiver::Handle) : nullptr;
  return api != nullptr && api->effect == Effect::RemoveHook;
}

bool is_in_a_variable(const Heap& heap, ObjectId object) {
  for (const EdgeId id : heap.into(object)) {
    if (heap[id].kind == EdgeKind::Variable) return true;
  }
  return false;
}

}  // namespace

// In the function or in one inside it.
bool HookUseQueries::has_removal(const Code& code) const {
  const auto removes = [&](const ir::Instruction& it) { return removes_a_hook(it, models_); };
  return std::ranges::any_of(code.unit->ir.functions, [&](const ir::Function& function) {
    return code.function->range.contains(function.range) &&
           std::ranges::any_of(function.instructions, removes);
  });
}

bool HookUseQueries::has_removed_handle(ObjectId container) const {
  return std::ranges::any_of(run_.registrations, [&](const Registration& other) {
    bool is_inside = false;
    for (const EdgeId id : heap_.into(other.handle)) is_inside |= heap_[id].from == container;
    return is_inside && heap_[other.edge].last_drop;
  });
}

bool HookUseQueries::may_be_removed_elsewhere(const Hook& hook) const {
  if (!queries_.retention.was_handed_on(hook.handle)) return false;
  const ObjectSet holders = reach<Direction::Reverse>(heap_, {&hook.handle, 1}, [&](const Edge& edge) {
    return (edge.is_reference() || edge.kind == EdgeKind::Feeds) && is_local_holder(heap_[edge.to]) &&
           heap_[edge.to].kind != ObjectKind::Frame;
  });
  return std::ranges::any_of(holders.objects(), [&](ObjectId id) {
    const Object& holder = heap_[id];
    if (!is_local_holder(holder) || queries_.retention.is_returned(id)) return true;
    if (holder.is_container()) return has_removed_handle(id);
    const Object& frame = holder.kind == ObjectKind::Cell ? heap_[holder.origin] : holder;
    return frame.kind == ObjectKind::Frame && (frame.code->parent == nullptr || has_removal(*frame.code));
  });
}

bool HookUseQueries::is_removed_by_its_user(const Hook& hook, ScopeId loop) const {
  if (!is_handle_listed(hook)) return false;
  for (ScopeId call = queries_.scopes.call_around(hook.moment.scope);
       call && !timeline_.is_inside(loop, call); call = queries_.scopes.call_around(timeline_[call].parent)) {
    if (has_removal(*timeline_[call].callee)) return true;
  }
  return false;
}

bool HookUseQueries::records_what_it_tests(const Hook& hook, const Code& code, Range place,
                                           ScopeId loop) const {
  const ir::Function& function = *code.function;
  std::vector<std::pair<Range, Symbol>> records;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const Edge& store = heap_[EdgeId(index)];
    const Site& site = store.added.site;
    if (site.code != &code || site.instruction == nullptr || store.kind > EdgeKind::Key || store.is_assumed ||
        queries_.values.is_born_in(store.from, loop) || site.operands().empty())
      continue;
    records.emplace_back(site.instruction->range, store.slot.name.empty()
                                                      ? name_of(function, site.operands().front().value)
                                                      : store.slot.name);
  }
  // The hook's own entries can be the record, as in `if name not in self.features`.
  for (const EdgeId id : stores_by(hook)) {
    const std::optional<Store> field = queries_.stores.naming(heap_[id].from);
    if (field && heap_[id].slot.key) records.emplace_back(place, field->name);
  }
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& branch) {
    if (branch.op != Op::Branch || branch.operand_count == 0 || branch.range.end > place.begin) return false;
    const ir::Statement* test = function.statement_at(branch.range);
    const std::optional<Range> controlled =
        test != nullptr ? controlled_by(code, *test, place) : std::nullopt;
    return controlled && std::ranges::any_of(records, [&](const auto& record) {
             return controlled->contains(record.first) && reads(function, branch.range, record.second);
           });
  });
}

bool HookUseQueries::is_set_by_a_module(const Hook& hook) const {
  const auto call =
      std::ranges::find(run_.visits, queries_.scopes.call_around(hook.moment.scope), &Visit::scope);
  return call != run_.visits.end() && call->code->is_method() && call->receiver &&
         queries_.values.is_module(call->receiver);
}

bool HookUseQueries::is_registered_once(const Hook& hook, ScopeId loop) const {
  Location place = hook.moment.site.location();
  for (ScopeId call = queries_.scopes.call_around(hook.moment.scope); call;
       call = queries_.scopes.call_around(timeline_[call].parent)) {
    const Code& code = *timeline_[call].callee;
    if (place.source == &code.unit->source && records_what_it_tests(hook, code, place.range, loop))
      return true;
    if (!timeline_.is_inside(call, loop)) break;
    place = timeline_[call].location;
  }
  return false;
}

// It was there before the call, or unknown code took it from a model that was.
bool HookUseQueries::is_lent_to(ObjectId module, ScopeId call) const {
  const auto is_older = [&](ObjectId id) {
    return heap_[id].has(Trait::Borrowed) || !queries_.values.is_born_in(id, call);
  };
  if (heap_[module].has(Trait::WeightCopy)) return is_older(module);
  ObjectSet sources(heap_);
  sources.add(module);
  for (size_t next = 0; next < sources.objects().size(); ++next) {
    const ObjectId id = sources.objects()[next];
    const Object& source = heap_[id];
    if (is_older(id)) {
      if (source.kind == ObjectKind::Module || heap_.comes_from(module, id)) return true;
    } else if (source.traits.has_any({Trait::Assumed, Trait::Computed}) && source.origin) {
      // Moving a layer of unknown type to a device looks like a tensor's operation.
      sources.add(source.origin);
    } else if (!source.type && source.api == nullptr &&
               !source.traits.has_any({Trait::Foreign, Trait::WeightCopy})) {
      for (const EdgeId edge : heap_.out_of(id)) {
        if (heap_[edge].kind == EdgeKind::Feeds) sources.add(heap_[edge].to);
      }
    }
  }
  return false;
}

// A loop in the call hooks parts of something that it did not make, and keeps their handles.
bool HookUseQueries::is_on_one_of_many_layers(const Hook& hook, ScopeId call) const {
  const ScopeId inner = timeline_[hook.moment.scope].loop;
  const ScopeId outer = inner ? timeline_[inner].loop : ScopeId();
  if (!outer || !timeline_.is_inside(outer, call) || !is_handle_listed(hook)) return false;
  ObjectId whole = hook.target;
  while (heap_[whole].has(Trait::Assumed) && heap_[whole].origin && heap_[whole].origin < whole)
    whole = heap_[whole].origin;
  return whole != hook.target && !heap_[whole].type && heap_[whole].api == nullptr &&
         !heap_[whole].traits.has_any({Trait::Foreign, Trait::WeightCopy});
}

bool HookUseQueries::is_handle_listed(const Hook& hook) const {
  for (const EdgeId id : heap_.into(hook.handle)) {
    if (heap_[id].kind == EdgeKind::Element && !queries_.retention.is_temporary(heap_[id].from)) return true;
  }
  return false;
}

// After the registration, the call does something that can run the hook.
bool HookUseQueries::works_after(const Hook& hook, ScopeId call, ObjectId container) const {
  const auto is_later = [&](const Moment& moment) {
    return moment.time > hook.moment.time && timeline_.is_inside(moment.scope, call);
  };
  const auto runs_a_model = [&](const Event& event) {
    return event.kind == EventKind::ModuleCall && is_later(event.moment) &&
           (heap_[event.subject].kind == ObjectKind::Module || !queries_.retention.is_returned(container));
  };
  if (std::ranges::any_of(queries_.events.during(call), runs_a_model)) return true;
  // A function that installs a recorder returns its container too, but has no use for the handles.
  const bool is_listed = is_handle_listed(hook);
  if (!is_listed && queries_.retention.is_handed_on(container)) return false;
  const ObjectId model = heap_[hook.target].origin;
  if (timeline_[call].callee->function->is_generator ||
      (is_listed && model && heap_[model].last_use > hook.moment.time))
    return true;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const Edge& edge = heap_[EdgeId(index)];
    if (edge.kind == EdgeKind::Feeds && is_later(edge.added) &&
        (is_listed || heap_.comes_from(hook.target, edge.to)))
      return true;
  }
  return is_listed && std::ranges::any_of(queries_.events.during(call), [&](const Event& event) {
           return event.kind == EventKind::ModuleCall && is_later(event.moment);
         });
}

// Into what was there before the hook ran.
std::vector<EdgeId> HookUseQueries::stores_by(const Hook& hook) const {
  std::vector<EdgeId> stores;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const Edge& edge = heap_[EdgeId(index)];
    if (!edge.is_reference() || edge.is_assumed || edge.added.time < hook.moment.time) continue;
    const ScopeId fired = timeline_.enclosing(edge.added.scope, ScopeKind::Hook);
    if (fired && timeline_[fired].subject == hook.callable &&
        (edge.grows || !queries_.values.is_born_in(edge.from, fired)))
      stores.emplace_back(index);
  }
  return stores;
}

bool HookUseQueries::appends(const Hook& hook) const {
  const auto is_appended = [&](EdgeId id) { return heap_[id].grows && heap_[id].slot == Slot(); };
  return appends_to_a_capture(heap_[hook.callable], models_) ||
         std::ranges::any_of(stores_by(hook), is_appended);
}

std::optional<LeftHook> HookUseQueries::left_behind(const Hook& hook) const {
  if (hook.is_implied || hook.removal != nullptr || hook.is_global || hook.is_tensor_hook ||
      hook.is_post_accumulate || may_be_removed_elsewhere(hook))
    return std::nullopt;
  const bool is_listed = is_handle_listed(hook);
  const ScopeId innermost = queries_.scopes.call_around(hook.moment.scope);
  for (ScopeId call = innermost; call && timeline_[call].callee->parent != nullptr &&
                                 (is_lent_to(hook.target, call) || is_on_one_of_many_layers(hook, call));
       call = queries_.scopes.call_around(timeline_[call].parent)) {
    const auto is_its_container = [&](ObjectId id) {
      const Object& it = heap_[id];
      if (!is_local_holder(it) || !(is_mutable_container(it) || held_a_container(heap_, id))) return false;
      // What a helper makes for its hook alone is the state of a hook that is meant to stay.
      if (call != innermost && !is_listed) return queries_.scopes.call_around(it.born.scope) == call;
      return timeline_[call].callee->function->is_generator ? !queries_.stores.naming(id)
                                                            : queries_.values.is_born_in(id, call);
    };
    const std::optional<Path> path = queries_.retention.find_own(hook.callable, is_its_container);
    // An attribute or a global gives later code a use for the hook.
    if (!path || queries_.stores.naming(path->end) || !works_after(hook, call, path->end)) continue;

    bool is_used_again = queries_.values.is_born_in(path->end, timeline_[hook.moment.scope].loop) &&
                         timeline_.is_inside(timeline_[hook.moment.scope].loop, call);
    const ObjectId whole = heap_[hook.target].origin;
    for (const ObjectId module : {hook.target, whole ? whole : hook.target})
      is_used_again |= is_read_after(module, call);
    const bool collects = appends_to_a_capture(heap_[hook.callable], models_) ||
                          std::ranges::any_of(stores_by(hook), [&](EdgeId id) { return heap_[id].grows; });
    return LeftHook{.call = call,
                    .to_container = *path,
                    .collects = collects,
                    .is_handle_kept = is_listed || (collects && is_in_a_variable(heap_, hook.handle)),
                    .is_module_used_again = is_used_again,
                    .has_result = returns_a_value(*timeline_[call].callee->function)};
  }
  return std::nullopt;
}

// A result would replace the module's output or the gradient.
bool HookUseQueries::returns_nothing(const Hook& hook) const {
  ObjectId callable = hook.callable;
  if (heap_[callable].does(Effect::Partial))
    callable = heap_.target(callable, EdgeKind::Capture, {words::kFunction});
  if (!callable || heap_[callable].kind != ObjectKind::Function) return false;
  const ir::Function& function = *heap_[callable].code->function;
  const bool was_followed = std::ranges::count(run_.visits, heap_[callable].code, &Visit::code) > 0;
  return std::ranges::all_of(function.instructions, [&](const ir::Instruction& it) {
    // Only a run of the hook shows where it stores.
    if (it.op == Op::StoreField || it.op == Op::StoreItem || it.op == Op::StoreGlobal ||
        it.op == Op::StoreCell)
      return was_followed;
    if (it.op != Op::Return || it.operand_count == 0) return true;
    const ir::Instruction* result = function.definition_of(function.operands_of(it).front().value);
    if (result == nullptr) return false;
    if (result->op == Op::Constant) return result->as<ir::Literal>() == ir::Literal::None;
    const Api* api =
        result->op == Op::CallMethod ? models_.method(result->name, Receiver::Container) : nullptr;
    return api != nullptr && (api->effect == Effect::Append || api->effect == Effect::Update);
  });
}

std::optional<Range> HookUseQueries::first_use_if_removable(const Hook& hook) const {
  const ScopeId call = queries_.scopes.call_around(hook.moment.scope);
  ScopeId fired;
  for (size_t index = hook.moment.scope.index(); index < timeline_.size() && !fired; ++index) {
    const Scope& scope = timeline_[ScopeId(index)];
    if (scope.kind == ScopeKind::Hook && scope.subject == hook.callable && scope.begin > hook.moment.time)
      fired = ScopeId(index);
  }
  if (!fired || !timeline_.is_inside(fired, call) || !returns_nothing(hook)) return std::nullopt;

  const ScopeId pass =
      timeline_.enclosing(timeline_.common_ancestor(hook.moment.scope, fired), ScopeKind::Pass, call);
  const ScopeId work = pass ? pass : call;
  // Whoever gets a container that the hook fills may count on more entries, unless the handles were kept.
  const auto is_private = [&](ObjectId holder) {
    return !heap_[holder].has(Trait::Borrowed) && queries_.values.is_born_in(holder, work) &&
           (is_handle_listed(hook) || !queries_.retention.is_returned(holder)) &&
           !queries_.stores.naming(holder);
  };
  const auto is_shared_state = [&](ObjectId id) {
    return heap_[id].is_container() && heap_[id].kind != ObjectKind::Tuple && !is_private(id);
  };
  if (!std::ranges::all_of(stores_by(hook), [&](EdgeId id) { return is_private(heap_[id].from); }) ||
      queries_.retention.find_own(hook.callable, is_shared_state))
    return std::nullopt;

  Location use;
  for (ScopeId scope = fired; scope != call; scope = timeline_[scope].parent) {
    const ScopeKind kind = timeline_[scope].kind;
    if (kind == ScopeKind::Call || kind == ScopeKind::Forward) use = timeline_[scope].location;
  }
  return use.source != nullptr ? std::optional(use.range) : std::nullopt;
}

bool HookUseQueries::is_handle_stored_in_vain(const Hook& hook) const {
  std::optional<Store> field;
  for (const EdgeId id : heap_.into(hook.handle)) {
    const Edge& edge = heap_[id];
    if (heap_[edge.from].kind == ObjectKind::Frame) continue;
    if (field || !edge.is_reference()) return false;
    field = edge.kind == EdgeKind::Field ? queries_.stores.at(id) : queries_.stores.naming(edge.from);
    if (!field) return false;
  }
  if (!field || field->has_computed_name() || !heap_[field->holder].type ||
      queries_.retention.is_returned(hook.handle))
    return false;
  const FieldUses& uses = index_.uses_of_field(field->name);
  return !uses.is_read && std::ranges::all_of(uses.final_methods, [&](Symbol method) {
    return adds_to_a_container(method, models_);
  });
}

bool HookUseQueries::spans_a_yield(const Hook& hook) const {
  const Site& removal = hook.removal->site;
  if (removal.instruction == nullptr || removal.code != hook.moment.site.code) return false;
  return std::any_of(hook.moment.site.instruction,
                     std::max(hook.moment.site.instruction, removal.instruction),
                     [](const ir::Instruction& it) { return it.op == Op::Yield; });
}

ScopeId HookUseQueries::loop_that_catches(const Hook& hook) const {
  const ScopeId loop = queries_.loops.repeating(hook.moment.scope);
  for (size_t index = hook.moment.scope.index(); queries_.loops.is_visible(loop) && index < timeline_.size();
       ++index) {
    const Scope& handler = timeline_[ScopeId(index)];
    if (handler.kind == ScopeKind::Handler && timeline_.is_inside(handler.partner, loop) &&
        timeline_.is_inside(hook.moment.scope, handler.partner) &&
        timeline_.is_inside(hook.removal->scope, handler.partner))
      return has_removal_in(ScopeId(index)) ? ScopeId() : loop;
  }
  return {};
}

bool HookUseQueries::has_removal_in(ScopeId scope) const {
  const ScopeId call = queries_.scopes.call_around(scope);
  const ir::Function& function = *timeline_[call].callee->function;
  return std::ranges::any_of(function.regions, [&](const ir::Region& region) {
    return region.kind == ir::RegionKind::Handler &&
           std::ranges::any_of(function.instructions_of(region), [&](const ir::Instruction& it) {
             return it.op == Op::Raise || removes_a_hook(it, models_);
           });
  });
}

std::optional<Moment> HookUseQueries::unprotected_clean_up(const Hook& hook) const {
  const Code& entry = *run_.entry.code;
  const auto is_of_a_try = [](const ir::Region& it) { return it.kind >= ir::RegionKind::Guarded; };
  const auto is_the_callers = [&](ObjectId id) {
    return heap_[id].has(Trait::Borrowed) && heap_[id].kind == ObjectKind::Unknown;
  };
  if (hook.removal != nullptr || hook.moment.site.code == &entry || queries_.entry.is_program ||
      std::ranges::any_of(entry.function->regions, is_of_a_try) ||
      !queries_.retention.find_own(hook.callable, is_the_callers))
    return std::nullopt;
  bool has_run = false;
  for (const Event& event : run_.events) {
    if (event.moment.time < hook.moment.time || event.moment.site.code != &entry) continue;
    if (timeline_[event.moment.scope].loop != queries_.loops.repeating(hook.moment.scope) ||
        timeline_.is_in_second_pass(event.moment.scope))
      continue;
    has_run |= event.kind == EventKind::ModuleCall && queries_.values.is_module(event.subject);
    if (has_run && event.kind == EventKind::HooksRemoved) return event.moment;
  }
  return std::nullopt;
}

}  // namespace torchleak
