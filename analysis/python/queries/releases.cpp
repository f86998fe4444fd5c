#include "analysis/python/queries/releases.h"

#include "analysis/python/queries/accesses.h"
#include "analysis/python/queries/queries.h"
#include "analysis/python/summaries/local_patterns.h"

namespace torchleak {
namespace {

// A clean-up may clear several names, and log, before it empties the cache.
constexpr ptrdiff_t kMaxStatementsToReclaim = 12;

bool follows_closely(const Site& first, Range later) {
  const auto is_between = [&](const ir::Statement& it) {
    return it.range.begin > first.instruction->range.begin && it.range.begin <= later.begin;
  };
  return later.begin >= first.instruction->range.begin &&
         std::ranges::count_if(first.code->function->statements, is_between) <= kMaxStatementsToReclaim;
}

bool is_unbound_in(const ir::Function& function, ir::Register variable) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    return it.result == variable && unbinds(function, it);
  });
}

// The last name of each thing that a test reads, with the text to which it is compared: `mode.lora` for
// `self.config.mode == "lora"`.
std::vector<Symbol> options_read_in(const ir::Function& function, Range test) {
  std::vector<Symbol> options;
  for (const ir::Instruction& it : function.instructions) {
    if ((it.op != ir::Op::Branch && it.op != ir::Op::Compare) || !test.contains(it.range)) continue;
    Symbol name;
    Symbol text;
    for (const ir::Operand& operand : function.operands_of(it)) {
      const ir::Instruction* load = function.definition_of(operand.value);
      if (operand.value.is_variable()) name = function.variables[operand.value.index];
      if (load != nullptr && !load->name.empty()) (load->op == ir::Op::Constant ? text : name) = load->name;
    }
    if (!name.empty()) options.push_back(text.empty() ? name : qualify(name, text));
  }
  return options;
}

// By the branches around the site, and by those before it that return.
std::vector<Symbol> options_tested_before(const Site& site) {
  const ir::Function& function = *site.code->function;
  std::vector<Symbol> names;
  for (const ir::Statement& test : function.statements) {
    if (test.header == test.range || test.range.begin > site.instruction->range.begin) continue;
    const std::string_view last = last_statement_of(*site.code, test);
    if (test.range.contains(site.instruction->range) || last.starts_with("return"))
      std::ranges::copy(options_read_in(function, test.header), std::back_inserter(names));
  }
  return names;
}

// Those that the same clean-up deletes, or sets to `None` or an empty display.
std::vector<Symbol> attributes_reset_near(const Site& release) {
  const ir::Function& function = *release.code->function;
  std::vector<Symbol> names;
  for (const ir::Instruction& store : function.instructions) {
    if (store.op != ir::Op::StoreField || !follows_closely(release, store.range)) continue;
    const ir::Instruction* value = function.definition_of(function.operands_of(store).back().value);
    if (unbinds(function, store) ||
        (value != nullptr && value->op == ir::Op::Build && value->operand_count == 0))
      names.push_back(store.name);
  }
  return names;
}

// Besides unbinding its own names, it takes something out of a container, an attribute or a global.
bool may_take_out(const ir::Function& function, const Models& models) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
    const Api* api = it.op == ir::Op::CallMethod ? models.method(it.name, Receiver::Container) : nullptr;
    return it.op == ir::Op::StoreItem || it.op == ir::Op::StoreField || it.op == ir::Op::StoreGlobal ||
           (api != nullptr && (api->effect == Effect::Pop || api->effect == Effect::Clear));
  });
}

uint32_t settled_at(const Release& release) { return release.reclaimed.value_or(release.moment).time; }

}  // namespace

std::vector<Release> ReleaseQueries::of_kind(EventKind kind) const {
  std::vector<Release> found;
  for (const Event& event : run_.events) {
    if (event.kind != kind || event.moment.site.instruction == nullptr ||
        timeline_.is_in_second_pass(event.moment.scope) || queries_.scopes.is_in_setup(event.moment.scope))
      continue;
    found.push_back({.moment = event.moment,
                     .value = event.subject,
                     .owner = event.other,
                     .reclaimed = reclaiming_after(event.moment)});
  }
  return found;
}

std::vector<Release> ReleaseQueries::dropped_copies() const {
  std::vector<Release> moves = of_kind(EventKind::MovedToHost);
  std::erase_if(moves, [&](const Release& move) {
    return !queries_.values.is_tensor(move.value) ||
           (queries_.values.is_guessed_tensor(move.value) && !queries_.values.is_parameter(move.value)) ||
           !move.moment.site.code->function->is_statement(*move.moment.site.instruction);
  });
  return moves;
}

std::optional<Moment> ReleaseQueries::reclaiming_after(const Moment& moment) const {
  const ScopeId call = queries_.scopes.call_around(moment.scope);
  for (const Event& event : queries_.events.during(call)) {
    if (event.moment.time < moment.time || timeline_.are_exclusive(event.moment.scope, moment.scope))
      continue;
    if (event.kind == EventKind::ModuleCall && queries_.values.is_module(event.subject)) break;
    if (event.kind != EventKind::Collected && event.kind != EventKind::CacheEmptied) continue;
    const std::vector<CallSite> calls = queries_.scopes.calls_between(event.moment.scope, call);
    const Location place = calls.empty() ? event.moment.site.location() : calls.back().location;
    if (place.source == moment.site.location().source && follows_closely(moment.site, place.range))
      return event.moment;
  }
  return std::nullopt;
}

// The next time that a model is run, made or loaded.
std::optional<Moment> ReleaseQueries::work_after(const Moment& moment) const {
  std::optional<Moment> first;
  const auto consider = [&](const Moment& work) {
    if (work.time > moment.time && (!first || work.time < first->time) && work.site.instruction != nullptr &&
        !timeline_.are_exclusive(work.scope, moment.scope) && !queries_.scopes.is_in_setup(work.scope))
      first = work;
  };
  for (const Event& event : run_.events) {
    if (event.kind == EventKind::ModuleCall && queries_.values.is_module(event.subject))
      consider(event.moment);
  }
  for (const BackwardPass& backward : run_.backward_passes) consider(backward.moment);
  for (size_t index = 0; index < heap_.object_count(); ++index) {
    const Object& made = heap_[ObjectId(index)];
    const bool is_built = (queries_.values.is_model(ObjectId(index)) && (made.api != nullptr || made.type)) ||
                          (made.does(Effect::Holder) && made.api->traits.has(ApiTrait::Large));
    if ((made.has(Trait::Loaded) || is_built) && !made.traits.has_any({Trait::Assumed, Trait::Borrowed}))
      consider(made.born);
  }
  return first;
}

// Its file does something with it other than call it.
bool ReleaseQueries::may_be_a_callback(const Code& code) const {
  for (const Code& other : program_.codes_of(code.file)) consulted_.codes.push_back(&other);
  return std::ranges::any_of(reads_of(program_, {code.parent, code.function->name}), [](const Read& read) {
    return read.uses && !std::ranges::all_of(*read.uses, &Use::calls_it);
  });
}

bool ReleaseQueries::unbinds_only_a_borrowed_name(const Release& release) const {
  const auto& [code, store] = release.moment.site;
  const ScopeId call = queries_.scopes.call_around(release.moment.scope);
  if (!store->result.is_variable() || !unbinds(*code->function, *store) ||
      queries_.events.calls_a_model(call) ||
      (queries_.values.is_born_in(release.value, call) && !queries_.values.is_borrowed(release.value)))
    return false;
  const auto only_tests = [](const Read& read) {
    return read.uses && std::ranges::all_of(*read.uses, [](const Use& use) {
             return use.instruction->op == ir::Op::Compare || use.instruction->op == ir::Op::Branch;
           });
  };
  if (!std::ranges::all_of(reads_of(program_, variable_of(*code, *store)), only_tests)) return false;
  const ir::Function& function = *code->function;
  const auto is_it = [&](const ir::Parameter& given) { return given.binding.result == store->result; };
  if (std::ranges::none_of(function.parameters, is_it))
    return (heap_[release.value].origin || heap_[release.value].last_in) && !may_take_out(function, models_);
  // To delete an argument is also a way to mark it as unused, in a signature that someone else has set.
  return !code->is_method() && !may_be_a_callback(*code) &&
         std::ranges::all_of(function.parameters, [&](const ir::Parameter& given) {
           return given.has_default || is_unbound_in(function, given.binding.result);
         });
}

// The name was only tidied away: the program goes on to use the value through something else.
bool ReleaseQueries::is_needed_later(const Release& release, const std::vector<NamedHolder>& holders) const {
  const uint32_t time = settled_at(release);
  const auto is_run_through_a_wrapper = [&](const Event& call) {
    if (call.kind != EventKind::ModuleCall || call.moment.time < time) return false;
    for (const EdgeId id : heap_.out_of(call.subject)) {
      if (heap_[id].to == release.value) return true;
    }
    return false;
  };
  const auto is_in_use = [&](const NamedHolder& holder) {
    const bool may_have_other_business = release.reclaimed && !holder.path.empty() &&
                                         queries_.values.is_plain_instance(holder.name.value) &&
                                         !heap_[holder.name.value].has(Trait::KeepsArguments);
    return holder.way <= HoldsBy::Parameters && !may_have_other_business && !is_idle(holder, release);
  };
  // On the path that skips a conditional release, the name itself goes on being used.
  const bool is_used = heap_[release.value].last_use > time && !timeline_[release.moment.scope].condition;
  return is_used || std::ranges::any_of(run_.events, is_run_through_a_wrapper) ||
         std::ranges::any_of(holders, is_in_use);
}

bool ReleaseQueries::is_idle(const NamedHolder& holder, const Release& release) const {
  // One row is wanted, and the rest is not.
  if (holder.way == HoldsBy::View && heap_[heap_[holder.path.edges.back()].from].has(Trait::Part))
    return true;
  // What the releasing call has itself put in an attribute is there for later calls.
  const bool is_attribute = heap_[holder.name.holder].is_instance();
  if (holder.name.holder == release.owner &&
      timeline_.is_inside(holder.name.moment.scope, queries_.scopes.call_around(release.moment.scope)))
    return false;
  const bool is_own_variable = holder.name.moment.site.code == release.moment.site.code && !is_attribute;
  if (holder.path.empty() &&
      (is_own_variable ? queries_.liveness.before(holder.name, release.moment.site) == Liveness::Live
                       : heap_[release.value].last_use > settled_at(release)))
    return false;
  return std::ranges::none_of(holder.path.edges, [&](EdgeId id) {
    return heap_[heap_[id].from].last_use > settled_at(release) ||
           queries_.retention.is_returned(heap_[id].from);
  });
}

std::vector<ObjectId> ReleaseQueries::values_released_with(const Release& release) const {
  std::vector<ObjectId> values;
  for (const Event& event : run_.events) {
    if (event.kind == EventKind::Unbound && event.moment.site == release.moment.site &&
        event.moment.scope == release.moment.scope)
      values.push_back(event.subject);
  }
  return values;
}

// The paths of the run are joined, so it shows holders that no real path has.
bool ReleaseQueries::is_sure(const NamedHolder& holder, const Release& release) const {
  const std::vector<ObjectId> released = values_released_with(release);
  // The holder may have something else instead, as after `a if flag else b`.
  const EdgeId last = holder.path.empty() ? holder.name.id : holder.path.edges.back();
  const auto is_released = [&](ObjectId id) { return std::ranges::count(released, id) > 0; };
  if (holder.way == HoldsBy::Reference &&
      !std::ranges::all_of(queries_.stores.alternatives_of(last), is_released))
    return false;
  if (holder.path.empty() && holder.name.kind == StoreKind::Variable &&
      !timeline_.surely_precedes(holder.name.moment.scope, release.moment.scope))
    return false;
  // What the caller lent is not the object's to free.
  if (release.owner && queries_.values.is_borrowed(release.value) && !queries_.values.is_model(release.value))
    return false;
  // A method that makes a value and then releases it is not after the one that it found.
  const ScopeId call = queries_.scopes.call_around(release.moment.scope);
  const auto is_its_own = [&](ObjectId id) { return queries_.values.is_born_in(id, call); };
  if (release.owner && !is_its_own(release.value) && std::ranges::any_of(released, is_its_own)) return false;
  // An option that decides whether the holder gets the value may also decide whether it is released.
  std::vector<Symbol> options = options_tested_before(release.moment.site);
  std::erase(options, release.moment.site.instruction->name);
  const auto depends_on_an_option = [&](EdgeId id) {
    for (ScopeId arm = timeline_[heap_[id].added.scope].condition; arm;
         arm = timeline_[timeline_[arm].parent].condition) {
      const ScopeId tester = queries_.scopes.call_around(arm);
      if (!tester || timeline_[arm].kind != ScopeKind::Arm || timeline_.is_inside(release.moment.scope, arm))
        continue;
      const std::vector<Symbol> tested =
          options_read_in(*timeline_[tester].callee->function, timeline_[arm].location.range);
      if (std::ranges::find_first_of(tested, options) != tested.end()) return true;
    }
    return false;
  };
  return !depends_on_an_option(holder.name.id) &&
         std::ranges::none_of(holder.path.edges, depends_on_an_option);
}

std::optional<FailedRelease> ReleaseQueries::failure_of(const Release& release) const {
  const std::optional<Moment> work = work_after(release.reclaimed.value_or(release.moment));
  // Where the original and the moved copy of a tensor are one object to the run, its names prove nothing.
  const Object& value = heap_[release.value];
  if (value.has(Trait::Moved) && !value.has(Trait::Computed) && !queries_.values.is_model(release.value))
    return std::nullopt;
  const Stretch stretch{.from = release.moment,
                        .until = work ? work->time : UINT32_MAX,
                        .owner = release.owner,
                        .reset_attributes = attributes_reset_near(release.moment.site)};
  std::vector<NamedHolder> holders = queries_.holders.of(release.value, stretch);
  if (is_needed_later(release, holders)) return std::nullopt;
  std::erase_if(holders, [&](const NamedHolder& holder) {
    // The next pass replaces a batch anyway.
    const ScopeId loop = queries_.loops.around(release.moment.scope);
    if (queries_.values.is_tensor(release.value) && queries_.loops.is_visible(loop) &&
        timeline_.is_inside(holder.name.moment.scope, loop))
      return true;
    // With no work in sight, only an object's attribute is sure to last.
    return !is_idle(holder, release) || !is_sure(holder, release) ||
           (!work && (holder.name.holder != release.owner || queries_.entry.is_program));
  });
  if (holders.empty()) return std::nullopt;
  return FailedRelease{
      .release = release, .holders = std::move(holders), .work = work ? work->site.location() : Location()};
}

std::optional<NamedHolder> ReleaseQueries::work_list_of(const Release& release) const {
  const ScopeId loop = queries_.loops.around(release.moment.scope);
  const ScopeId call = queries_.scopes.call_around(release.moment.scope);
  const auto replaces = [](const Event& event) { return event.kind == EventKind::MemberReplaced; };
  if (!timeline_.is_inside(loop ? loop : Timeline::kRoot, call) ||
      std::ranges::none_of(queries_.events.during(loop), replaces))
    return std::nullopt;
  for (NamedHolder& holder :
       queries_.holders.of(release.value, {.from = release.moment, .until = timeline_[loop].end})) {
    const Object& list = heap_[holder.name.value];
    const bool is_walked = list.last_use > timeline_[loop].begin && list.last_use < timeline_[loop].end;
    if (list.is_container() && is_walked && holder.way == HoldsBy::Reference &&
        queries_.values.is_born_in(holder.name.value, call) && !list.has(Trait::Borrowed) &&
        heap_[holder.path.edges.front()].added.time < timeline_[loop].begin)
      return std::move(holder);
  }
  return std::nullopt;
}

bool ReleaseQueries::is_on_host(const Release& release) const {
  return std::ranges::any_of(run_.events, [&](const Event& move) {
    return move.kind == EventKind::MovedToHost && move.subject == release.value &&
           move.moment.time < release.moment.time;
  });
}

bool ReleaseQueries::is_by_a_release(const Moment& dropped) {
  return dropped.site.instruction != nullptr &&
         unbinds(*dropped.site.code->function, *dropped.site.instruction);
}

bool ReleaseQueries::waits_for_the_collector(const Release& release) const {
  const auto collects = [&](const Event& event) {
    return event.kind == EventKind::Collected && event.moment.time > release.moment.time;
  };
  const auto& [code, store] = release.moment.site;
  const auto is_later_call = [&](const ir::Instruction& it) {
    return it.op == ir::Op::Call && it.range.begin > store->range.end;
  };
  return heap_[release.value].has(Trait::Spread) && heap_[release.value].last_use <= release.moment.time &&
         !is_on_host(release) && !queries_.retention.is_stored(release.value) &&
         std::ranges::none_of(run_.events, collects) &&
         (release.reclaimed || work_after(release.moment) ||
          std::ranges::any_of(code->function->instructions, is_later_call));
}

}  // namespace torchleak
