#include "analysis/python/queries/tables.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

// As in `if index >= 2: return`.
bool follows_a_cut_off(const Site& site) {
  const ir::Function& function = *site.code->function;
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    if (it.op != ir::Op::Compare || it.as<ir::Comparison>() < ir::Comparison::NotEqual ||
        it.range.end > site.instruction->range.begin)
      return false;
    const ir::Statement* test = function.statement_at(it.range);
    if (test == nullptr || test->header == test->range || test->range.contains(site.instruction->range))
      return false;
    const std::string_view last = last_statement_of(*site.code, *test);
    return last == "continue" || last.starts_with("return");
  });
}

// As in `if moved is not tensor:`.
bool compares_identities(const ir::Function& function) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    if (it.op != ir::Op::Compare || it.as<ir::Comparison>() > ir::Comparison::IsNot) return false;
    const ir::Instruction* right = function.definition_of(function.operands_of(it).back().value);
    return right == nullptr || right->op != ir::Op::Constant;
  });
}

}  // namespace

std::optional<Store> TableQueries::table_attribute(ObjectId table) const {
  const std::optional<Store> field = queries_.stores.naming(table);
  const bool is_of_an_object = field && heap_[field->holder].is_instance() && heap_[field->holder].type &&
                               !field->has_computed_name() && heap_[field->value].is_container();
  return is_of_an_object ? field : std::nullopt;
}

std::optional<Store> TableQueries::attribute_of(const Growth& growth) const {
  if (!growth.adds_entries() || growth.is_rebuilt || growth.is_in_hook || growth.is_in_library)
    return std::nullopt;
  const std::optional<Store> field = table_attribute(growth.first.holder);
  return field && !queries_.values.is_born_in(field->value, growth.loop) ? field : std::nullopt;
}

bool TableQueries::is_never_emptied(const Store& field, const Store& addition) const {
  const auto has_shrunk = [&](ObjectId id) {
    return heap_[id].traits.has_any({Trait::Managed, Trait::Emptied});
  };
  if (field.dropped != nullptr || has_shrunk(addition.holder) || has_shrunk(field.value) ||
      queries_.resets.is_reset_anywhere(field, addition))
    return false;
  return !index_.uses_of_field(field.name).is_passed_on && !queries_.resets.uses_computed_names(field.holder);
}

bool TableQueries::is_never_read(const Store& field) const {
  const FieldUses& uses = index_.uses_of_field(field.name);
  return !uses.is_read && std::ranges::all_of(uses.methods, [&](Symbol method) {
    return adds_to_a_container(method, index_.models);
  });
}

bool TableQueries::has_unique_key(const Store& entry) const {
  const ObjectId key = heap_[entry.id].slot.key;
  return key && heap_[key].has(Trait::Unique);
}

bool TableQueries::is_unconditional(const Growth& growth) const {
  const ScopeId condition = timeline_[growth.first.moment.scope].condition;
  return (!condition || !timeline_.is_inside(condition, growth.loop)) &&
         !follows_a_cut_off(growth.first.moment.site);
}

bool TableQueries::is_filled_by_sample(const Growth& growth) const {
  return queries_.loops.is_driven_by_framework(growth.loop) && run_.callback != nullptr &&
         run_.callback->takes_index;
}

bool TableQueries::is_per_sample_of_a_dataset(const Store& store) const {
  const Object& holder = heap_[store.holder];
  const ObjectId key = heap_[store.id].slot.key;
  // An unknown value that is indexed by a number is as likely a tensor, which would copy the result.
  const bool is_sample =
      holder.has(Trait::Assumed) && holder.name.empty() && (!key || heap_[key].literal == ir::Literal::Text);
  const bool is_table = holder.is_container() && (!key || heap_[key].kind != ObjectKind::Constant);
  if (!is_sample && !is_table) return false;
  for (ObjectId part = store.holder; part;
       part = heap_[part].origin < part ? heap_[part].origin : ObjectId()) {
    const std::optional<Store> field = queries_.stores.naming(part);
    if (queries_.values.is_dataset(part) || (field && queries_.values.is_dataset(field->holder))) return true;
  }
  return false;
}

bool TableQueries::loses_entries(const Store& field, const Store& entry) const {
  return queries_.resets.has_entries_taken(field, entry) ||
         (heap_[entry.holder].has(Trait::Managed) && entry.dropped != nullptr);
}

std::vector<ForgottenEntry> TableQueries::forgotten_entries() const {
  std::vector<Store> entries;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const Edge& entry = heap_[EdgeId(index)];
    if (entry.kind == EdgeKind::Element && !entry.is_assumed && entry.slot.key &&
        heap_[entry.from].kind == ObjectKind::Dict && heap_[entry.slot.key].kind != ObjectKind::Constant &&
        !heap_[entry.slot.key].has(Trait::Parameter) && !timeline_.is_in_second_pass(entry.added.scope) &&
        table_attribute(entry.from))
      entries.push_back(queries_.stores.at(EdgeId(index)));
  }
  std::vector<ForgottenEntry> found;
  for (const Store& entry : entries) {
    const std::optional<Store> field = table_attribute(entry.holder);
    for (const Store& other : entries) {
      if (other.holder == entry.holder || other.moment.site.code != entry.moment.site.code ||
          heap_[other.id].slot != heap_[entry.id].slot)
        continue;
      const std::optional<Store> sibling = table_attribute(other.holder);
      if (!field || !sibling || sibling->holder != field->holder || sibling->name == field->name ||
          !loses_entries(*sibling, other))
        continue;
      found.push_back({.entry = entry, .field = *field, .sibling = other});
      break;
    }
  }
  return found;
}

std::vector<SelfHeldKey> TableQueries::self_held_keys() const {
  std::vector<SelfHeldKey> found;
  for (const Event& entry : run_.events) {
    if (entry.kind != EventKind::WeakEntry) continue;
    const ObjectId key = entry.other;
    // A detached tensor shares the storage, but lets go of the object.
    const auto is_key_or_view = [&](ObjectId id) {
      return id == key || (heap_.target(id, EdgeKind::Base) == key && !heap_[id].has(Trait::Cut));
    };
    const std::optional<Path> path = queries_.retention.find_path(entry.subject, is_key_or_view);
    const auto is_one_of_several = [&](EdgeId id) { return !queries_.stores.alternatives_of(id).empty(); };
    if (!path || std::ranges::any_of(path->edges, is_one_of_several)) continue;
    const bool is_conditional =
        heap_[path->end].traits.has_any({Trait::MaybeCopied, Trait::Moved}) && !queries_.values.is_model(key);
    if (!is_conditional || !compares_identities(*entry.moment.site.code->function))
      found.push_back({.moment = entry.moment, .key = key, .path = *path, .is_conditional = is_conditional});
  }
  return found;
}

bool TableQueries::is_read_after_each_epoch(const Growth& growth) const {
  const Object& list = heap_[growth.first.holder];
  const ScopeId steps = timeline_[heap_[list.last_out].added.scope].loop;
  return steps && steps != growth.loop && timeline_.is_inside(steps, growth.loop) &&
         list.last_use >= timeline_[steps].end && list.last_use < timeline_[growth.loop].end;
}

std::vector<LostTrim> TableQueries::lost_trims() const {
  std::vector<LostTrim> found;
  for (const Event& sliced : run_.events) {
    const Object& list = heap_[sliced.kind == EventKind::Sliced ? sliced.other : sliced.subject];
    if (sliced.kind != EventKind::Sliced || !list.last_out || !heap_[list.last_out].grows ||
        heap_[list.last_out].last_drop || !heap_[sliced.subject].last_in ||
        !timeline_[sliced.moment.scope].condition)
      continue;
    const Store variable = queries_.stores.at(heap_[sliced.subject].last_in);
    const std::optional<Store> field = table_attribute(sliced.other);
    if (field && field->dropped == nullptr && variable.kind == StoreKind::Variable &&
        variable.moment.site.code == sliced.moment.site.code &&
        heap_[sliced.subject].last_use <= variable.moment.time &&
        queries_.liveness.is_never_read_after(variable))
      found.push_back({.variable = variable, .field = *field, .entry = queries_.stores.at(list.last_out)});
  }
  return found;
}

}  // namespace torchleak
