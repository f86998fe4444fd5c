#include "analysis/python/queries/exceptions.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

std::vector<CaughtException> ExceptionQueries::caught() const {
  std::vector<CaughtException> found;
  for (const Event& event : run_.events) {
    if (event.kind != EventKind::Caught) continue;
    const ObjectId held = heap_.target(event.subject, EdgeKind::Traceback);
    const Api* type = heap_[event.subject].api;
    found.push_back({.exception = event.subject,
                     .moment = event.moment,
                     .tensor = held && queries_.values.is_tensor(held) ? held : ObjectId(),
                     .is_out_of_memory = type != nullptr && type->proves_receiver});
  }
  return found;
}

std::vector<StoredException> ExceptionQueries::stores_of(const CaughtException& caught) const {
  const Scope& call = timeline_[queries_.scopes.call_around(caught.moment.scope)];
  const auto is_variable_to_the_end = [&](EdgeId id) {
    const Moment* dropped = heap_.first_drop(id);
    return heap_[id].from == call.subject && dropped != nullptr && dropped->time > call.end;
  };
  // An instance or a dict that the function makes and has in a variable is as good as a variable.
  const auto is_local = [&](ObjectId holder) {
    bool is_named = false;
    for (const EdgeId id : heap_.into(holder)) is_named |= is_variable_to_the_end(id);
    return is_named && (heap_[holder].is_instance() || heap_[holder].kind == ObjectKind::Dict) &&
           heap_[holder].born.time > call.begin && !heap_[holder].has(Trait::Borrowed) &&
           !queries_.retention.is_handed_on(holder);
  };
  std::vector<StoredException> found;
  for (const EdgeId id : heap_.into(caught.exception)) {
    const Store store = queries_.stores.at(id);
    const bool is_cycle = is_variable_to_the_end(id) || (store.dropped == nullptr && is_local(store.holder));
    const bool is_attribute =
        store.kind == StoreKind::Attribute && heap_[store.holder].is_instance() && store.dropped == nullptr;
    // Python unbinds the name after `as` by itself.
    if ((is_cycle || is_attribute) && store.location() != caught.moment.site.location())
      found.push_back({.store = store, .is_cycle = is_cycle});
  }
  return found;
}

std::optional<Retry> ExceptionQueries::retry_of(const CaughtException& caught) const {
  const ScopeId handler = timeline_.enclosing(caught.moment.scope, ScopeKind::Handler);
  if (!handler || heap_[caught.exception].api == nullptr) return std::nullopt;
  // Whatever ran out of memory was using it, model or not.
  const Event* call = find_retry(handler, !caught.is_out_of_memory);
  if (call == nullptr) return std::nullopt;
  Retry retry{.moment = call->moment,
              .location = call->moment.site.location(),
              .first_attempt = timeline_[timeline_[handler].partner].location};
  const ir::Function& function = *caught.moment.site.code->function;
  const ir::Statement* attempt = function.statement_at(caught.moment.site.location().range);
  retry.is_on_host =
      attempt != nullptr && std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
        return it.name == queries_.library_names.cpu && attempt->range.contains(it.range) &&
               it.range.begin > caught.moment.site.location().range.begin;
      });
  for (ScopeId scope = call->moment.scope; scope != handler; scope = timeline_[scope].parent) {
    if (timeline_[scope].kind == ScopeKind::Call) retry.location = timeline_[scope].location;
  }
  return retry;
}

const Event* ExceptionQueries::find_retry(ScopeId handler, bool needs_model) const {
  std::vector<ObjectId> tried;
  for (const Event& call : run_.events) {
    if (call.kind != EventKind::ModuleCall || (needs_model && heap_[call.subject].kind != ObjectKind::Module))
      continue;
    if (timeline_.is_inside(call.moment.scope, timeline_[handler].partner)) tried.push_back(call.subject);
    if (timeline_.is_inside(call.moment.scope, handler) && std::ranges::count(tried, call.subject) > 0)
      return &call;
  }
  return nullptr;
}

bool ExceptionQueries::needs_no_traceback(const Store& store, const CaughtException& caught) const {
  const Site& site = store.moment.site;
  if (store.value != caught.exception || site.code != caught.moment.site.code || site.operands().empty())
    return false;
  const ir::Function& function = *site.code->function;
  const Range value = site.operands().back().range;
  const ir::Statement* attempt = function.statement_at(caught.moment.site.location().range);
  const auto may_need_it = [&](const ir::Instruction& it) {
    if (it.op == ir::Op::Raise) return it.operand_count > 0;
    const bool is_call = it.op == ir::Op::Call || it.op == ir::Op::CallMethod;
    return is_call && it.range.begin >= value.end && attempt->range.contains(it.range);
  };
  // Whoever gets it from an attribute or as a result may raise it, or print where it came from.
  const bool is_private =
      store.kind == StoreKind::Variable
          ? !queries_.retention.is_handed_on(caught.exception)
          : store.kind == StoreKind::Entry && !queries_.retention.is_returned(store.holder) &&
                !heap_[store.holder].has(Trait::Borrowed) &&
                (queries_.entry.is_program || !queries_.retention.is_handed_on(store.holder));
  return is_private && attempt != nullptr && std::ranges::none_of(function.instructions, may_need_it);
}

bool ExceptionQueries::is_raised_again(const Store& store) {
  const Site& site = store.moment.site;
  const ir::Function& function = *site.code->function;
  return std::ranges::any_of(function.blocks, [&](const ir::Block& block) {
    const ir::Region& region = function.regions[block.region.index()];
    const bool holds_site = function.blocks[region.first_block.index()].first_instruction <= site.index() &&
                            site.index() < block.end_instruction;
    return region.kind == ir::RegionKind::Handler && holds_site &&
           function.instructions[block.end_instruction - 1].op == ir::Op::Raise;
  });
}

}  // namespace torchleak
