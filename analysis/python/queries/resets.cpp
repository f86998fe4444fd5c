#include "analysis/python/queries/resets.h"

#include "analysis/python/index/resolver.h"
#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {

// The body of its class, or its top level. Null if neither is known.
const Code* ResetQueries::definition_of(ObjectId holder, const Site& user) const {
  const Object& owner = heap_[holder];
  if (owner.kind == ObjectKind::Namespace || owner.kind == ObjectKind::Class) return owner.code;
  if (owner.type) return heap_[owner.type].code;
  // An object with no class of its own has that of the method which uses its field.
  const auto is_its_method = [&](const Visit& visit) {
    return visit.code == user.code && visit.receiver == holder;
  };
  return std::ranges::any_of(run_.visits, is_its_method) && user.code->is_method() ? user.code->parent
                                                                                   : nullptr;
}

// It has one call in the project, which the run has seen to come once for the object and before this store.
bool ResetQueries::only_sets_up(const Code& method, const Store& field) const {
  const auto visit = std::ranges::find_if(
      run_.visits, [&](const Visit& it) { return it.code == &method && it.receiver == field.holder; });
  if (visit == run_.visits.end() || queries_.scopes.is_in_setup(visit->scope) ||
      timeline_[visit->scope].begin > field.moment.time ||
      timeline_[visit->scope].loop != timeline_[heap_[field.holder].born.scope].loop ||
      queries_.retention.is_returned(field.holder))
    return false;
  const FieldUses& uses = index_.uses_of_field(method.function->name);
  // Whoever calls the method's own caller may do so again.
  const ScopeId caller = queries_.scopes.call_around(timeline_[visit->scope].parent);
  const bool is_with_birth = caller == queries_.scopes.call_around(heap_[field.holder].born.scope) ||
                             (caller && timeline_[caller].callee->function->name == words::kInit);
  return is_with_birth && uses.call_sites == 1 && !uses.is_read;
}

// A reset belongs to a module's global, or to the field of a class, its ancestors and its heirs.
std::vector<Reset> ResetQueries::all_resets_of(const Store& field, const Site& user) const {
  const Code* owner = definition_of(field.holder, user);
  const Code& home = user.code != nullptr ? *user.code : *run_.entry.code;
  std::vector<Reset> resets =
      index_.resets_of(owner != nullptr ? *owner : index_.program.open(home.file), field.name);
  std::erase_if(resets, [&](const Reset& reset) {
    if (!reset.owner) return false;
    if (only_sets_up(*reset.code, field)) return true;
    if (reset.owner.package != nullptr || heap_[field.holder].kind == ObjectKind::Namespace)
      return heap_[field.holder].package != reset.owner.package;
    return owner != nullptr && !index_.lineage(*reset.owner.code).has(*owner) &&
           !index_.lineage(*owner).has(*reset.owner.code);
  });
  return resets;
}

std::vector<Reset> ResetQueries::resets_of(const Store& field, const Site& user) const {
  std::vector<Reset> resets = all_resets_of(field, user);
  // What the function itself does is already in the heap.
  std::erase_if(resets, [&](const Reset& reset) { return reset.code == user.code; });
  return resets;
}

bool ResetQueries::is_reset_anywhere(const Store& field, const Store& addition) const {
  return !all_resets_of(field, addition.moment.site).empty();
}

bool ResetQueries::is_reset_elsewhere(const Store& field, const Store& addition) const {
  return !resets_of(field, addition.moment.site).empty();
}

bool ResetQueries::is_reset_out_of_sight(const Store& field) const {
  return std::ranges::any_of(resets_of(field, field.moment.site), [&](const Reset& reset) {
    return std::ranges::count(run_.visits, reset.code, &Visit::code) == 0;
  });
}

bool ResetQueries::is_cleared_elsewhere(const Store& field) const {
  return heap_[field.holder].type &&
         std::ranges::any_of(resets_of(field, field.moment.site),
                             [](const Reset& reset) { return reset.clears && reset.owner; });
}

bool ResetQueries::may_be_drained(const Growth& growth) const {
  const Store& store = growth.first;
  const auto is_passed_on = [&](ObjectId object) {
    for (const EdgeId id : heap_.into(object)) {
      if (heap_[id].kind == EdgeKind::Feeds && timeline_.is_inside(heap_[id].added.scope, growth.loop))
        return true;
    }
    return false;
  };
  if (heap_[store.holder].is_container() && is_passed_on(store.holder)) return true;
  // A queue is there for another thread, which may have been given it at any time.
  const bool is_queue = heap_[store.holder].does(Effect::Queue);
  if (is_queue && is_within_reach_of_unseen_code(store.holder)) return true;
  const std::optional<Store> field =
      store.kind == StoreKind::Attribute ? store : queries_.stores.naming(store.holder);
  if (!field)
    return !queries_.loops.is_visible(growth.loop) && !growth.is_in_library &&
           queries_.retention.is_handed_on(store.holder) &&
           (heap_[store.holder].traits.has_any({Trait::Assumed, Trait::Borrowed}) ||
            queries_.retention.is_returned(store.holder));
  // Of objects that are alternatives only one exists, so a reset of any of them is a reset of this one.
  const ObjectId owner = field->holder;
  const bool is_open_to_others = is_queue || heap_[owner].has(Trait::Parameter) ||
                                 !queries_.loops.is_visible(growth.loop) || is_passed_on(owner) ||
                                 timeline_.is_in_guess(heap_[owner].born.scope);
  return is_open_to_others && is_reset_elsewhere(*field, store);
}

bool ResetQueries::may_be_reset_with_its_model(const Growth& growth) const {
  const Store& store = growth.first;
  const std::optional<Store> field =
      store.kind == StoreKind::Attribute ? store : queries_.stores.naming(store.holder);
  if (!field || !queries_.values.is_module(field->holder)) return false;
  // A table of states is reset by assignments, which look like any others.
  const bool is_in_a_table = growth.is_chain && store.kind == StoreKind::Entry;
  if (!is_in_a_table && !is_reset_elsewhere(*field, store)) return false;
  const uint32_t begin = timeline_[growth.loop].begin;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const Edge& edge = heap_[EdgeId(index)];
    const Object& given = heap_[edge.to];
    if (given.kind != ObjectKind::Module) continue;
    const bool is_walked = given.has(Trait::EveryModule) && given.last_use > begin;
    if (is_walked ||
        (edge.kind == EdgeKind::Feeds && edge.added.time > begin &&
         heap_.comes_from(field->holder, edge.to) && !queries_.scopes.is_in_forward(edge.added.scope)))
      return true;
  }
  return false;
}

bool ResetQueries::clears_cache(ObjectId cache) const {
  const ObjectId function = heap_.target(cache, EdgeKind::Capture, {words::kFunction});
  if (!function || heap_[function].code == nullptr) return false;
  const Code& cached = *heap_[function].code;
  const Code& owner = cached.is_method() ? *cached.parent : index_.program.open(cached.file);
  return !index_.resets_of(owner, cached.function->name).empty();
}

bool ResetQueries::is_within_reach_of_unseen_code(ObjectId object) const {
  if (!used_elsewhere_) {
    std::vector<ObjectId> handed = run_.results;
    for (size_t index = 0; index < heap_.edge_count(); ++index) {
      if (heap_[EdgeId(index)].kind == EdgeKind::Feeds) handed.push_back(heap_[EdgeId(index)].to);
    }
    // Whatever the caller lent, or will call again, it can read afterwards.
    for (size_t index = 0; !queries_.entry.is_program && index < heap_.object_count(); ++index) {
      const Object& lent = heap_[ObjectId(index)];
      if (lent.has(Trait::Borrowed) || (lent.is_instance() && lent.has(Trait::Assumed)))
        handed.emplace_back(index);
    }
    used_elsewhere_ = reach(heap_, handed, [&](const Edge& edge) {
      return (edge.is_reference() && heap_[edge.from].kind != ObjectKind::Frame) ||
             edge.kind == EdgeKind::Derives;
    });
  }
  return used_elsewhere_->has(object);
}

bool ResetQueries::has_entries_taken(const Store& field, const Store& addition) const {
  return std::ranges::any_of(resets_of(field, addition.moment.site),
                             [](const Reset& reset) { return reset.takes_entry && reset.owner; });
}

bool ResetQueries::any_code_of_class(
    ObjectId instance, const std::function<bool(const Code&, const ir::Instruction&)>& test) const {
  const auto lineage = run_.lineages.find(heap_[instance].type);
  if (lineage == run_.lineages.end()) return false;
  for (const ObjectId type : lineage->second) {
    if (heap_[type].kind != ObjectKind::Class) continue;
    for (const Code& code : index_.program.codes_of(heap_[type].code->file)) {
      if (!is_inside(code, *heap_[type].code)) continue;
      consulted_.codes.push_back(&code);
      if (std::ranges::any_of(code.function->instructions, std::bind_front(test, std::cref(code))))
        return true;
    }
  }
  return false;
}

bool ResetQueries::may_walk_modules(ObjectId layer, std::span<const Symbol> methods) const {
  const auto resets_something = [&](const Code& code, const ir::Instruction& call) {
    if (call.op != ir::Op::CallMethod || std::ranges::count(methods, call.name) == 0) return false;
    const ir::Instruction* receiver = code.function->definition_of(code.function->operands_of(call)[0].value);
    return receiver == nullptr || receiver->op != ir::Op::LoadField;
  };
  for (ObjectId part = layer; heap_[part].origin && heap_[part].origin < part; part = heap_[part].origin) {
    if (any_code_of_class(heap_[part].origin, resets_something)) return true;
  }
  return false;
}

bool ResetQueries::uses_computed_names(ObjectId owner) const {
  return any_code_of_class(owner, [&](const Code& code, const ir::Instruction& call) {
    const auto operands = code.function->operands_of(call);
    if (call.op != ir::Op::Call || operands.size() < 3 ||
        class_of_receiver(code, operands[1].value) == nullptr)
      return false;
    const Api* api = Resolver(index_, code.file).value(code, operands[0].value).api;
    const ir::Instruction* name = code.function->definition_of(operands[2].value);
    return api != nullptr && is_between(api->effect, Effect::GetAttribute, Effect::DeleteAttribute) &&
           (name == nullptr || name->op != ir::Op::Constant);
  });
}

}  // namespace torchleak
