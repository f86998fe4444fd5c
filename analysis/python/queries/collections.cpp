#include "analysis/python/queries/collections.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

using ir::Op;

// The variables, globals and attributes that the code in `place` reads.
std::vector<Symbol> names_read_in(const ir::Function& function, Range place) {
  std::vector<Symbol> names;
  for (const ir::Operand& operand : function.operands) {
    if (operand.range.empty() || !place.contains(operand.range)) continue;
    const ir::Instruction* load = function.definition_of(operand.value);
    if (operand.value.is_variable()) names.push_back(function.variables[operand.value.index]);
    if (load != nullptr && load->op != Op::Constant) names.push_back(load->name);
  }
  return names;
}

bool lies_in(const ir::Function& function, const ir::Region& region, Range place) {
  return std::ranges::any_of(function.instructions_of(region), [&](const ir::Instruction& it) {
    return it.op != Op::Exit && it.range.contains(place);
  });
}

// The outermost `if` that begins at or after `offset`, and has all the places in one arm.
const ir::Statement* test_around(const ir::Function& function, const std::vector<Range>& places,
                                 uint32_t offset) {
  for (const ir::Region& arm : function.regions) {
    const ir::Statement* test = arm.kind == ir::RegionKind::Arm && arm.range.begin >= offset
                                    ? function.statement_at(arm.range)
                                    : nullptr;
    const auto is_in_arm = [&](Range place) { return lies_in(function, arm, place); };
    if (test != nullptr && test->header != test->range && std::ranges::all_of(places, is_in_arm)) return test;
  }
  return nullptr;
}

// The deletion is in the other arm, or the arm with the read returns before it.
bool are_in_different_modes(const Code& code, const ir::Statement& test, Range read, Range deletion) {
  const ir::Function& function = *code.function;
  if (test.range.contains(deletion))
    return test_around(function, {read, deletion}, test.range.begin) == nullptr;
  return last_statement_of(code, test).starts_with("return");
}

// A test of one of the names stands around the addition, or a test of nothing else skips the rest of the
// pass.
bool is_guarded_by(const Code& code, std::span<const Symbol> names, Range addition, Range loop) {
  const ir::Function& function = *code.function;
  const auto is_flag = [&](Symbol name) { return std::ranges::count(names, name) > 0; };
  return std::ranges::any_of(function.regions, [&](const ir::Region& arm) {
    if (arm.kind != ir::RegionKind::Arm) return false;
    const std::vector<Symbol> tested = names_read_in(function, arm.range);
    if (lies_in(function, arm, addition)) return std::ranges::any_of(tested, is_flag);
    const ir::Statement* test = function.statement_at(arm.range);
    const auto skips = [&](const ir::Statement& inner) {
      return test->range.contains(inner.range) && code.unit->source.slice(inner.range) == "continue";
    };
    return loop.contains(arm.range) && std::ranges::all_of(tested, is_flag) &&
           std::ranges::any_of(function.statements, skips);
  });
}

// A name that stands alone has no use either, but a notebook displays it.
bool is_deletion(const Read& read) {
  const ir::Function& function = *read.code->function;
  const ir::Statement* statement = function.statement_at(read.range);
  return read.uses && read.uses->empty() && statement != nullptr &&
         std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
           return statement->range.contains(it.range) && unbinds(function, it);
         });
}

bool is_assigned_from(const ir::Function& function, std::span<const Symbol> names, uint32_t offset) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    const bool stores =
        it.op == Op::Assign || it.op == Op::StoreCell || it.op == Op::StoreGlobal || it.op == Op::StoreField;
    return stores && !it.name.empty() && it.range.begin >= offset && std::ranges::count(names, it.name) > 0;
  });
}

}  // namespace

std::optional<Store> CollectionQueries::only_variable_of(ObjectId list) const {
  EdgeId id;
  for (const EdgeId holding : heap_.into(list)) {
    if (!queries_.retention.is_temporary(heap_[holding].from) && std::exchange(id, holding))
      return std::nullopt;
  }
  if (!id || heap_[id].added.site.instruction == nullptr) return std::nullopt;
  const Variable variable = variable_of(*heap_[id].added.site.code, *heap_[id].added.site.instruction);
  const bool is_own = variable.owner == heap_[id].added.site.code;
  return is_own ? std::optional(queries_.stores.at(id)) : std::nullopt;
}

std::vector<FilledList> CollectionQueries::filled_lists() const {
  std::vector<FilledList> found;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& entry = heap_[id];
    const Object& list = heap_[entry.from];
    if (!entry.grows || list.kind != ObjectKind::List || heap_[entry.to].is_plain() || entry.last_drop ||
        list.traits.has_any({Trait::Bounded, Trait::Generated, Trait::Borrowed}) ||
        timeline_.is_in_second_pass(entry.added.scope))
      continue;
    ScopeId outermost;
    for (ScopeId loop = timeline_[entry.added.scope].loop;
         loop && !queries_.values.is_born_in(entry.from, loop); loop = timeline_[loop].loop) {
      if (timeline_[loop].reason <= RepeatReason::Visible) outermost = loop;
    }
    const std::optional<Store> variable = outermost ? only_variable_of(entry.from) : std::nullopt;
    if (variable && variable->moment.site.code == entry.added.site.code &&
        variable->moment.time < entry.added.time)
      found.push_back({.addition = queries_.stores.at(id), .variable = *variable, .loop = outermost});
  }
  return found;
}

ListReads CollectionQueries::read_by(const Read& read) const {
  if (!read.uses || read.uses->size() != 1) return ListReads::Contents;
  const ir::Function& function = *read.code->function;
  const auto& [user, position] = read.uses->front();
  const auto operands = function.operands_of(*user);
  if (user->op == Op::CallMethod && position == 0)
    return adds_to_a_container(user->name, models_) ? ListReads::Nothing : ListReads::Contents;
  const ir::Instruction* other =
      function.definition_of(operands[position == 0 ? operands.size() - 1 : 0].value);
  if (other == nullptr || operands.size() != 2) return ListReads::Contents;
  if (user->op == Op::LoadItem && position == 0 && other->op == Op::Constant && other->name.text() == "-1")
    return ListReads::LastEntry;
  const Api* api = user->op == Op::Call && other->op == Op::LoadGlobal
                       ? models_.function(qualify(words::kBuiltins, other->name))
                       : nullptr;
  return api != nullptr && api->effect == Effect::Length ? ListReads::Length : ListReads::Contents;
}

std::vector<Read> CollectionQueries::uses_of_name(const FilledList& list) const {
  const Code& owner = *list.variable.moment.site.code;
  std::vector<Read> reads = torchleak::reads_of(program_, {&owner, list.variable.name});
  std::erase_if(reads, is_deletion);
  if (owner.parent == nullptr && index_.is_imported(owner, list.variable.name)) reads.push_back({&owner, {}});
  for (const Code& code : program_.codes_of(owner.file)) {
    if (!is_inside(code, owner)) continue;
    consulted_.codes.push_back(&code);
    for (const LivenessEffect effect : {LivenessEffect::ReadsLocals, LivenessEffect::ReadsGlobals}) {
      if (!may_occur_in(program_.files()[code.file], effect, models_)) continue;
      for (const Range place : places_with(effect, code, models_)) reads.push_back({&code, place});
    }
  }
  return reads;
}

ListReads CollectionQueries::reads_of(const FilledList& list) const {
  ListReads most = ListReads::Nothing;
  bool reads_length = false;
  for (const Read& read : uses_of_name(list)) {
    most = std::max(most, read_by(read));
    reads_length |= read_by(read) == ListReads::Length;
  }
  return most == ListReads::LastEntry && reads_length ? ListReads::LengthAndLastEntry : most;
}

std::optional<UnreadMode> CollectionQueries::unread_mode_of(const FilledList& list) const {
  const Code& code = *list.variable.moment.site.code;
  const ir::Function& function = *code.function;
  const ir::Statement* loop = function.statement_at(timeline_[list.loop].location.range);
  if (loop == nullptr) return std::nullopt;
  const auto deletion = std::ranges::find_if(function.instructions, [&](const ir::Instruction& it) {
    return it.range.begin >= loop->range.end && it.operand_count == 0 && unbinds(function, it) &&
           it.name == list.variable.name;
  });
  const bool is_deleted = deletion != function.instructions.end();
  // What comes after the deletion belongs to the other mode.
  std::vector<Range> reads;
  for (const Read& read : uses_of_name(list)) {
    if (read.code != &code) return std::nullopt;
    if (read_by(read) > ListReads::Length && (!is_deleted || read.range.begin < deletion->range.begin))
      reads.push_back(read.range);
  }
  if (reads.empty() && !is_deleted) return std::nullopt;
  const ir::Statement* test =
      test_around(function, reads.empty() ? std::vector{deletion->range} : reads, loop->range.end);
  if (test == nullptr ||
      (is_deleted && !reads.empty() && !are_in_different_modes(code, *test, reads.back(), deletion->range)))
    return std::nullopt;
  const std::vector<Symbol> flags = names_read_in(function, test->header);
  if (flags.empty() || is_assigned_from(function, flags, loop->range.begin) ||
      std::ranges::count(flags, list.variable.name) > 0 ||
      is_guarded_by(code, flags, list.addition.location().range, loop->range))
    return std::nullopt;
  return UnreadMode{.test = {&code.unit->source, test->header},
                    .deletion = is_deleted ? Site{&code, &*deletion}.location() : Location()};
}

bool CollectionQueries::adds_what_is_moved(const FilledList& list) const {
  const Site& addition = list.addition.moment.site;
  const ir::Register added = addition.operands().back().value;
  const ir::Function& function = *addition.code->function;
  return added.is_variable() && std::ranges::any_of(function.instructions, [&](const ir::Instruction& call) {
           if (call.op != Op::CallMethod || function.operands_of(call)[0].value != added) return false;
           const Api* api = models_.method(call.name, Receiver::Tensor);
           return api != nullptr && (api->effect == Effect::ToAccelerator ||
                                     (api->effect == Effect::Convert && call.operand_count > 1));
         });
}

std::vector<UncappedGrowth> CollectionQueries::uncapped() const {
  std::vector<UncappedGrowth> found;
  const auto is_enlarged = [&](ObjectId tensor) {
    return std::ranges::any_of(
        run_.events, [&](const Event& it) { return it.kind == EventKind::Enlarged && it.subject == tensor; });
  };
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const Edge& store = heap_[EdgeId(index)];
    const bool may_add = store.grows ? store.kind == EdgeKind::Element
                                     : store.kind == EdgeKind::Field && heap_[store.to].has(Trait::Computed);
    if (!may_add || store.is_assumed || store.added.site.instruction == nullptr ||
        heap_[store.to].is_plain() || !timeline_[store.added.scope].condition ||
        !timeline_[store.added.scope].loop)
      continue;
    const std::optional<StuckCounter> counter =
        stuck_counter(*store.added.site.code->function, *store.added.site.instruction);
    if (counter && (store.grows || is_enlarged(store.to)))
      found.push_back({.store = queries_.stores.at(EdgeId(index)), .counter = *counter});
  }
  return found;
}

bool CollectionQueries::can_be_cleared(const FilledList& list) const {
  const auto& [code, addition] = list.addition.moment.site;
  const ir::Statement* statement = code->function->statement_at(addition->range);
  const Api* api = models_.method(addition->name, Receiver::Container);
  const bool adds_one_at_the_end =
      api != nullptr && api->effect == Effect::Append && addition->operand_count == 2;
  // The addition may read the last entry itself, or through a function that it calls.
  return statement != nullptr && std::ranges::all_of(uses_of_name(list), [&](const Read& read) {
           const ListReads reads = read_by(read);
           return reads == ListReads::Nothing ||
                  (reads == ListReads::LastEntry && adds_one_at_the_end && read.code == code &&
                   !statement->range.contains(read.range));
         });
}

}  // namespace torchleak
