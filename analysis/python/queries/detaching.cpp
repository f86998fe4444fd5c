#include "analysis/python/queries/detaching.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

namespace {

bool is_arithmetic(const Site& site) {
  return site.instruction != nullptr &&
         (site.instruction->op == ir::Op::Arithmetic || site.instruction->op == ir::Op::Update);
}

// As opposed to picking a member out of it.
bool computes(const Site& site) {
  return is_arithmetic(site) || (site.instruction != nullptr && (site.instruction->op == ir::Op::Call ||
                                                                 site.instruction->op == ir::Op::CallMethod));
}

// Some path through the function, which this run may not have taken, gives the variable a literal.
bool may_be_literal(const ir::Function& function, Symbol variable) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    const ir::Instruction* value = it.op == ir::Op::Assign && it.name == variable && it.operand_count == 1
                                       ? function.definition_of(function.operands_of(it)[0].value)
                                       : nullptr;
    return value != nullptr && value->op == ir::Op::Constant;
  });
}

// The function asks the variable for a method or a field, which a number would lack.
bool is_treated_as_tensor(const ir::Function& function, ir::Register variable) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    return (it.op == ir::Op::CallMethod || it.op == ir::Op::LoadField) &&
           function.operands_of(it).front().value == variable;
  });
}

// Such a variable is a term of what the statement stores.
bool stores_a_known_tensor(const Site& site) {
  const ir::Function& function = *site.code->function;
  const ir::Statement* statement = function.statement_at(site.instruction->range);
  const auto is_known = [&](const ir::Operand& term) {
    return term.value.is_variable() && is_treated_as_tensor(function, term.value);
  };
  return statement != nullptr && std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
           if (!statement->header.contains(it.range) || it.operand_count == 0) return false;
           const bool has_terms = it.op == ir::Op::Arithmetic || it.op == ir::Op::Build;
           if (has_terms) return std::ranges::any_of(function.operands_of(it), is_known);
           return (it.op == ir::Op::Update || &it == site.instruction) && it.operand_count > 1 &&
                  is_known(function.operands_of(it).back());
         });
}

}  // namespace

bool DetachQueries::is_used_as_tensor(ObjectId id) const {
  for (const EdgeId edge : heap_.into(id)) {
    const Object& result = heap_[heap_[edge].from];
    const bool is_input = heap_[edge].kind == EdgeKind::Derives || heap_[edge].kind == EdgeKind::Base;
    if (is_input && result.has(Trait::Computed) && !result.has(Trait::MaybeTuple) &&
        computes(result.born.site))
      return true;
  }
  return false;
}

bool DetachQueries::is_surely_tensor(ObjectId id) const {
  const Object& value = heap_[id];
  if (!value.may_be_tensor() || value.traits.has_any({Trait::MaybeNumber, Trait::Array, Trait::HasIndices}))
    return false;
  const bool is_backpropagated = value.has(Trait::Attached) && !value.has(Trait::Borrowed);
  if (value.has(Trait::MaybeTuple)) return is_backpropagated || is_used_as_tensor(id);
  if (value.kind == ObjectKind::Unknown && !value.has(Trait::Computed)) return is_backpropagated;
  // Arithmetic gives a tensor if one operand is one.
  if (!is_arithmetic(value.born.site)) return true;
  for (const EdgeId edge : heap_.out_of(id)) {
    if (heap_[edge].kind == EdgeKind::Derives && !heap_[heap_[edge].to].has(Trait::MaybeNumber)) return true;
  }
  return false;
}

bool DetachQueries::came_through_a_default(ObjectId id, const Store& store) const {
  for (const EdgeId edge : heap_.into(id)) {
    const Edge& binding = heap_[edge];
    const Code* code = heap_[binding.from].code;
    if (binding.kind == EdgeKind::Variable && code != nullptr && edge < store.id &&
        may_be_literal(*code->function, binding.slot.name))
      return true;
  }
  return false;
}

bool DetachQueries::is_earlier_value(ObjectId id, const Store& store) const {
  const Edge& own = heap_[store.id];
  for (const EdgeId edge : heap_.into(id)) {
    if (!own.grows && edge < store.id && heap_[edge].from == own.from && heap_[edge].slot == own.slot &&
        heap_[edge].added.site == own.added.site)
      return true;
  }
  return false;
}

// A helper, such as a meter, only adds up or keeps what it is given, and another caller may give it a number.
bool DetachQueries::is_up_to_the_caller(ObjectId id, const Store& store) const {
  const ScopeId call = queries_.scopes.call_around(store.moment.scope);
  const Site& site = store.moment.site;
  if (!call || site.instruction == nullptr || queries_.scopes.is_in_forward(call) ||
      queries_.scopes.is_in_hook(call) || site.code->function->parameters.empty())
    return false;
  const auto is_own_arithmetic = [&](ObjectId value) {
    return queries_.values.is_born_in(value, call) && is_arithmetic(heap_[value].born.site);
  };
  const ObjectSet terms = reach(heap_, {&id, 1}, [&](const Edge& edge) {
    return edge.kind == EdgeKind::Derives && is_own_arithmetic(edge.from);
  });
  const auto is_own_result = [&](ObjectId term) {
    return queries_.graphs.has_graph(term) && queries_.values.is_born_in(term, call) &&
           !is_own_arithmetic(term);
  };
  return std::ranges::none_of(terms.objects(), is_own_result) && !stores_a_known_tensor(site);
}

bool DetachQueries::is_always_tensor(ObjectId id, const Store& store) const {
  return is_surely_tensor(id) && !came_through_a_default(id, store) && !is_up_to_the_caller(id, store);
}

bool DetachQueries::stores_a_tensor(const Store& store) const {
  const Object& stored = heap_[store.value];
  const Site& made = stored.born.site;
  const bool is_update = made.instruction != nullptr && made.instruction->op == ir::Op::Update &&
                         made.code == store.moment.site.code &&
                         made.instruction + 1 == store.moment.site.instruction;
  if (is_update) {
    // The newest input is the right side.
    const ObjectId added = heap_.target(store.value, EdgeKind::Derives);
    return added && is_always_tensor(added, store);
  }
  const Edge& own = heap_[store.id];
  for (const EdgeId id : heap_.out_of(store.holder)) {
    const bool is_alternative = heap_[id].kind == own.kind && heap_[id].added.time == own.added.time;
    if (is_alternative && (!is_surely_tensor(heap_[id].to) || came_through_a_default(heap_[id].to, store)))
      return false;
  }
  return !is_up_to_the_caller(store.value, store);
}

std::vector<DisplayedTensor> DetachQueries::displayed_with(ObjectId tensor, const Store& store) const {
  const Site& site = store.moment.site;
  const ir::Statement* statement =
      site.instruction != nullptr ? site.code->function->statement_at(site.instruction->range) : nullptr;
  if (statement == nullptr) return {};
  for (const EdgeId id : heap_.into(tensor)) {
    const Edge& entry = heap_[id];
    if (entry.operand == 0 || entry.added.site.code != site.code ||
        !statement->header.contains(entry.added.site.instruction->range))
      continue;
    std::vector<DisplayedTensor> found;
    for (const EdgeId other : heap_.out_of(entry.from)) {
      const Edge& element = heap_[other];
      const auto has_graph = [&](ObjectId held) { return queries_.graphs.has_graph(held); };
      if (element.operand == 0 || !queries_.retention.find_own(element.to, has_graph)) continue;
      // The total that the statement replaces may have begun as a number, and loses its graph with its terms.
      if (is_earlier_value(element.to, store)) continue;
      if (!is_always_tensor(element.to, store)) return {};
      if (std::ranges::count(found, element.operand - 1U, &DisplayedTensor::operand) == 0)
        found.push_back({element.added.site, element.operand - 1U, element.to});
    }
    return found;
  }
  return {};
}

// A function that is merely called during an evaluation may serve training too.
bool DetachQueries::is_only_for_evaluation(const Code& code) const {
  const auto switches_mode = [&](const ir::Instruction& it) {
    const Api* api = it.op == ir::Op::CallMethod ? models_.method(it.name, Receiver::Module) : nullptr;
    return api != nullptr && api->effect == Effect::Eval;
  };
  return code.parent == nullptr || std::ranges::any_of(code.function->instructions, switches_mode);
}

std::optional<SourceLoop> DetachQueries::needing_no_gradients(ScopeId loop) const {
  if (!queries_.loops.is_visible(loop) || queries_.events.trains(loop)) return std::nullopt;
  const auto visit = std::ranges::find(run_.visits, queries_.scopes.call_around(loop), &Visit::scope);
  if (visit == run_.visits.end() || !visit->is_complete || !is_only_for_evaluation(*visit->code))
    return std::nullopt;
  // One function often does both, by a flag that this run has fixed.
  const auto trains = [&](const ir::Instruction& it) {
    const Api* api = it.op == ir::Op::CallMethod ? models_.method(it.name, std::nullopt) : nullptr;
    const ir::Statement* around = visit->code->function->statement_at(timeline_[loop].location.range);
    return api != nullptr && api->effect == Effect::Backward && around != nullptr &&
           around->range.contains(it.range);
  };
  if (std::ranges::any_of(visit->code->function->instructions, trains)) return std::nullopt;
  for (size_t index = 0; index < heap_.object_count(); ++index) {
    const ObjectId id(index);
    if (!heap_[id].may_be_tensor() || !queries_.values.is_born_in(id, loop)) continue;
    if (heap_[id].has(Trait::RequiresGrad) ||
        (queries_.graphs.has_graph(id) && queries_.backward.through(id) != nullptr))
      return std::nullopt;
  }
  return SourceLoop{visit->code, timeline_[loop].location.range};
}

}  // namespace torchleak
