#include "analysis/python/queries/caches.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

bool has_managed_container(const Heap& heap, ObjectId owner) {
  for (const EdgeId id : heap.out_of(owner)) {
    const Object& member = heap[heap[id].to];
    if (member.is_container() && member.has(Trait::Managed)) return true;
  }
  return false;
}

// Some comparison other than `is` has an operand that is computed from the global or field, or from a call
// of one of the `getters`.
bool compares(const ir::Function& function, Symbol name, std::span<const Symbol> getters) {
  std::vector<bool> variables(function.variables.size());
  std::vector<bool> temporaries(function.temporaries.size());
  const auto is_derived = [&](const ir::Operand& operand) -> bool {
    return operand.value && (operand.value.is_variable() ? variables : temporaries)[operand.value.index];
  };
  for (const ir::Instruction& it : function.instructions) {
    const bool takes_it = std::ranges::any_of(function.operands_of(it), is_derived);
    if (it.op == ir::Op::Compare) {
      if (takes_it && it.as<ir::Comparison>() > ir::Comparison::IsNot) return true;
      continue;
    }
    const bool looks_up =
        it.op == ir::Op::LoadGlobal || it.op == ir::Op::LoadField || it.op == ir::Op::CallMethod;
    const bool loads_it = looks_up && (it.name == name || std::ranges::count(getters, it.name) > 0);
    if (it.result && (takes_it || loads_it))
      (it.result.is_variable() ? variables : temporaries)[it.result.index] = true;
  }
  return false;
}

bool mentions(const ir::Function& function, Symbol name) {
  return std::ranges::count(function.instructions, name, &ir::Instruction::name) > 0;
}

bool is_receiver_of(const Run& run, const Code& method, ObjectId object) {
  const auto lineage = run.lineages.find(run.heap[object].type);
  return method.is_method() && lineage != run.lineages.end() &&
         std::ranges::any_of(lineage->second,
                             [&](ObjectId type) { return run.heap[type].code == method.parent; });
}

}  // namespace

Location CacheQueries::request_for(const Object& cache, const Code* function) const {
  const ir::Statement* definition =
      function != nullptr ? function->parent->function->statement_at(function->function->range) : nullptr;
  for (ScopeId scope = cache.born.scope; definition != nullptr && scope; scope = timeline_[scope].parent) {
    const Location& call = timeline_[scope].location;
    if (timeline_[scope].kind == ScopeKind::Call && call.source == &function->unit->source &&
        call.range.begin >= definition->range.begin && call.range.end <= function->function->range.begin)
      return call;
  }
  return cache.born.site.location();
}

std::vector<CachedCall> CacheQueries::calls() const {
  const auto is_worth_caching = [&](ObjectId result) {
    return result && queries_.values.is_tensor(result) && !heap_[result].has(Trait::Tested) &&
           (heap_[result].has(Trait::Computed) || queries_.values.is_heavy(result));
  };
  std::vector<CachedCall> found;
  for (const Event& call : run_.events) {
    if (call.kind != EventKind::CachedCall) continue;
    const Object& cache = heap_[call.subject];
    const ir::Function& maker = *cache.born.site.code->function;
    const bool is_global = maker.kind <= ir::FunctionKind::ClassBody;
    const ObjectId cached = heap_.target(call.subject, EdgeKind::Capture, {words::kFunction});
    const Code* function =
        cached && heap_[cached].kind == ObjectKind::Function ? heap_[cached].code : nullptr;
    found.push_back({.cache = call.subject,
                     .key = call.other,
                     .moment = call.moment,
                     .callee = function,
                     .requested_at = request_for(cache, function),
                     .is_receiver = function != nullptr && is_receiver_of(run_, *function, call.other),
                     .takes_only_the_key = function != nullptr && function->function->parameters.size() == 1,
                     .is_per_object = !is_global && (maker.name == words::kInit ||
                                                     queries_.loops.is_in_any(cache.born.scope)),
                     .is_bounded = cache.has(Trait::Bounded),
                     .is_small = cache.has(Trait::Small),
                     .returns_tensor = is_worth_caching(call.result)});
  }
  return found;
}

std::optional<GlobalTable> CacheQueries::table_of(const Growth& growth) const {
  const Store& store = growth.first;
  if ((store.kind != StoreKind::Entry && store.kind != StoreKind::Key) || growth.is_chain)
    return std::nullopt;
  const std::optional<Store> field = queries_.stores.naming(store.holder);
  // A container that is filled first and named afterwards is a result.
  if (!field || (field->moment.time > store.moment.time && !field->is_assumed)) return std::nullopt;
  const ObjectKind owner = heap_[field->holder].kind;
  if (owner != ObjectKind::Class && owner != ObjectKind::Namespace) return std::nullopt;
  // What a call in a class body returns may be a field's description, of which each instance gets its own.
  const Object& table = heap_[field->value];
  if (owner == ObjectKind::Class && !table.is_container() && !table.has(Trait::Assumed)) return std::nullopt;
  return GlobalTable{
      .field = *field,
      .is_filled_by_script = store.moment.site.code->parent == nullptr,
      .has_free_list = owner == ObjectKind::Class && has_managed_container(heap_, field->holder)};
}

// The store that puts the enlargement where the original was.
std::optional<Store> CacheQueries::enlarging_store(const Event& enlarged) const {
  for (const EdgeId id : heap_.into(enlarged.subject)) {
    const Edge& store = heap_[id];
    const ObjectKind owner = heap_[store.from].kind;
    // To a top level, a global is just a variable.
    if (store.kind != EdgeKind::Field || store.is_assumed || store.added.site.code->parent == nullptr ||
        (owner != ObjectKind::Class && owner != ObjectKind::Namespace))
      continue;
    for (const EdgeId earlier : heap_.into(enlarged.other)) {
      if (heap_[earlier].from == store.from && heap_[earlier].slot == store.slot)
        return queries_.stores.at(id);
    }
  }
  return std::nullopt;
}

std::vector<Regrowth> CacheQueries::regrowths() const {
  std::vector<Regrowth> found;
  std::vector<Store> stores;
  for (const Event& enlarged : run_.events) {
    const std::optional<Store> again =
        enlarged.kind == EventKind::Enlarged ? enlarging_store(enlarged) : std::nullopt;
    if (!again) continue;
    const auto first = std::ranges::find(stores, enlarged.other, &Store::value);
    // Nothing else may replace it in between, such as a slice of it.
    if (first != stores.end() && first->location() == again->location() && first->dropped != nullptr &&
        first->dropped->site.location() == again->location()) {
      const ScopeId loop = timeline_.common_ancestor(first->moment.scope, again->moment.scope);
      if (timeline_[loop].kind == ScopeKind::Loop && timeline_[loop].reason != RepeatReason::Structure)
        found.push_back({.store = *first, .loop = loop});
    }
    stores.push_back(*again);
  }
  return found;
}

bool CacheQueries::is_measured(const Store& attribute) const {
  std::vector<const Code*> codes;
  std::vector<Symbol> getters;
  for (const Code& code : program_.codes_of(attribute.moment.site.code->file)) {
    codes.push_back(&program_.open(code));
    if (mentions(*codes.back()->function, attribute.name)) getters.push_back(codes.back()->function->name);
  }
  consulted_.codes.insert(consulted_.codes.end(), codes.begin(), codes.end());
  return std::ranges::any_of(
      codes, [&](const Code* code) { return compares(*code->function, attribute.name, getters); });
}

}  // namespace torchleak
