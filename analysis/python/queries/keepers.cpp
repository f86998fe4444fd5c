#include "analysis/python/queries/keepers.h"

#include "analysis/python/index/resolver.h"
#include "analysis/python/queries/accesses.h"
#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

// Among the results, and in the dicts and tuples that they are.
std::vector<ObjectId> tensors_among(const Heap& heap, std::span<const ObjectId> results) {
  std::vector<ObjectId> all = reach(heap, results, [&](const Edge& edge) {
                                return edge.kind == EdgeKind::Element && heap[edge.from].is_container();
                              }).objects();
  std::erase_if(
      all, [&](ObjectId id) { return heap[id].kind != ObjectKind::Tensor || heap[id].has(Trait::Small); });
  return all;
}

}  // namespace

LibraryGrowth KeeperQueries::growth(const KeeperCall& call, ScopeId loop) const {
  const auto maker = std::ranges::find(run_.keeper_calls, call.holder, &KeeperCall::holder);
  const bool is_made_elsewhere = maker->kind == KeeperCall::Kind::Make && call.kind != KeeperCall::Kind::Make;
  return {.keeper = call.keeper,
          .moment = call.moment,
          .made_at = is_made_elsewhere ? maker->moment.site.location() : Location(),
          .loop = loop};
}

const KeeperCall* KeeperQueries::next_call(const KeeperCall& after, KeeperCall::Kind kind) const {
  const auto found = std::ranges::find_if(run_.keeper_calls, [&](const KeeperCall& it) {
    const bool is_for_it = it.holder == after.holder || (!it.holder && after.keeper->keeps == Keeps::Results);
    return it.kind == kind && is_for_it && it.moment.time > after.moment.time;
  });
  return found != run_.keeper_calls.end() ? &*found : nullptr;
}

// Some function that runs in the loop, or around it, calls a method with the name of a release.
bool KeeperQueries::names_a_release(const Keeper& keeper, ScopeId loop) const {
  return std::ranges::any_of(run_.visits, [&](const Visit& visit) {
    return (timeline_.is_inside(visit.scope, loop) || timeline_.is_inside(loop, visit.scope)) &&
           std::ranges::any_of(visit.code->function->instructions, [&](const ir::Instruction& it) {
             return it.op == ir::Op::CallMethod && keeper.is_released_by(it.name);
           });
  });
}

// Its header takes only so many batches, as `islice` or a `zip` with a `range` does.
bool KeeperQueries::is_cut_short(ScopeId loop) const {
  const Code& code = *timeline_[queries_.scopes.call_around(loop)].callee;
  Resolver resolver(index_);
  return std::ranges::any_of(code.function->instructions, [&](const ir::Instruction& call) {
    if ((call.op != ir::Op::Call && call.op != ir::Op::CallMethod) ||
        !timeline_[loop].location.range.contains(call.range))
      return false;
    const Api* api = callee_of(resolver, code, call).api;
    return api != nullptr && (api->effect == Effect::Range || api->traits.has(ApiTrait::Shortens));
  });
}

bool KeeperQueries::is_given_away(ObjectId holder) const {
  for (const EdgeId id : heap_.into(holder)) {
    const ir::Instruction* call = heap_[id].added.site.instruction;
    // A call of one of its own methods feeds on it too.
    const bool is_own = call != nullptr && call->op == ir::Op::CallMethod && call->operand_count == 1;
    if (heap_[id].kind == EdgeKind::Feeds && !is_own) return true;
  }
  return false;
}

// Some loggers release what they are given. Its own methods, and callbacks on `self`, do not.
bool KeeperQueries::may_go_to_a_logger(const KeeperCall& call) const {
  const auto maker =
      std::ranges::find(run_.visits, queries_.scopes.call_around(call.moment.scope), &Visit::scope);
  for (size_t index = call.holder.index(); index < heap_.object_count(); ++index) {
    const ObjectId part(index);
    if (part != call.holder && heap_[part].origin != call.holder) continue;
    if (maker != run_.visits.end() && maker->result.contains(part)) return true;
    for (const EdgeId id : heap_.into(part)) {
      const Edge& edge = heap_[id];
      const Site& user = edge.added.site;
      if (edge.kind == EdgeKind::Element && !edge.is_assumed) return true;
      if (edge.kind != EdgeKind::Feeds || user.instruction == nullptr ||
          user.instruction->op != ir::Op::CallMethod)
        continue;
      const ir::Instruction* receiver = user.code->function->definition_of(user.operands()[0].value);
      if (receiver != nullptr && receiver->op == ir::Op::LoadField) return true;
    }
  }
  return false;
}

bool KeeperQueries::may_be_reset_as_a_field(const KeeperCall& call) const {
  for (const EdgeId id : heap_.into(call.holder)) {
    const Edge& holding = heap_[id];
    if (holding.kind == EdgeKind::Derives || queries_.retention.is_temporary(holding.from) ||
        heap_[holding.from].kind == ObjectKind::Frame || heap_[holding.from].kind == ObjectKind::Namespace ||
        holding.kind == EdgeKind::Feeds)
      continue;
    if (holding.kind != EdgeKind::Field || queries_.stores.at(id).has_computed_name()) return true;
    const FieldUses& uses = index_.uses_of_field(holding.slot.name);
    // A metric that is logged as an object is reset by the framework.
    if (uses.is_read ||
        std::ranges::any_of(call.keeper->releases, std::bind_front(&FieldUses::calls, &uses)) ||
        queries_.resets.is_reset_out_of_sight(queries_.stores.at(id)))
      return true;
  }
  return false;
}

std::optional<LibraryGrowth> KeeperQueries::of_items(const KeeperCall& call) const {
  if (call.is_given_a_loader) return growth(call);
  const Object& source = heap_[call.holder];
  const auto calls_an_item = [&](const Event& event) {
    return event.kind == EventKind::ModuleCall && heap_.comes_from(event.subject, call.holder);
  };
  if (std::ranges::any_of(run_.events, calls_an_item)) return std::nullopt;
  // Of something unknown, it takes batches if they go to a device.
  for (size_t index = 0; source.kind == ObjectKind::Unknown && index < heap_.object_count(); ++index) {
    const ObjectId item(index);
    if (item != call.holder && heap_[item].has(Trait::Moved) && heap_.comes_from(item, call.holder) &&
        queries_.events.trains(Timeline::kRoot))
      return growth(call);
  }
  return std::nullopt;
}

std::optional<LibraryGrowth> KeeperQueries::of_results(const KeeperCall& call) const {
  ScopeId loop = queries_.loops.around(call.moment.scope);
  while (loop &&
         (!queries_.loops.is_over_epochs_or_steps(loop) || queries_.loops.runs_once_in(call.moment, loop)))
    loop = queries_.loops.around(loop);
  if (!loop || next_call(call, KeeperCall::Kind::Release) != nullptr || names_a_release(*call.keeper, loop))
    return std::nullopt;
  // It is made on first use.
  const ScopeId condition = timeline_[call.moment.scope].condition;
  if (timeline_.is_inside(condition ? condition : Timeline::kRoot, loop) &&
      queries_.stores.naming(call.holder))
    return std::nullopt;
  // Whoever is handed the result may release it, and code out of sight may release them all.
  const bool is_all_in_sight = queries_.entry.is_program && queries_.loops.is_followed_in_full(loop);
  if (!is_all_in_sight &&
      std::ranges::any_of(call.keeper->release_functions, std::bind_front(&Index::calls_library, &index_)))
    return std::nullopt;
  LibraryGrowth found = growth(call, loop);
  // A notebook shows and closes them when its cell ends.
  found.is_doubtful = !run_.entry.code->unit->source.cells().empty() || may_go_to_a_logger(call);
  return found;
}

std::optional<LibraryGrowth> KeeperQueries::of_arguments(const KeeperCall& call) const {
  for (ScopeId scope = call.moment.scope; scope; scope = timeline_[scope].parent) {
    const bool is_retried = timeline_[scope].kind == ScopeKind::Retry;
    if (!is_retried && (timeline_[scope].kind != ScopeKind::Loop || !queries_.loops.is_visible(scope)))
      continue;
    const auto is_new = [&](ObjectId id) {
      const bool is_large =
          heap_[id].does(Effect::Loader) || queries_.values.is_model(id) || queries_.values.is_optimizer(id);
      return is_large && queries_.values.is_born_in(id, scope) && !queries_.values.is_borrowed(id);
    };
    if (!queries_.events.trains(scope) || (!is_retried && queries_.loops.runs_once_in(call.moment, scope)) ||
        queries_.values.is_born_in(call.holder, scope) || std::ranges::none_of(call.arguments, is_new))
      continue;
    if (names_a_release(*call.keeper, scope)) break;
    LibraryGrowth found = growth(call, is_retried ? ScopeId() : scope);
    if (is_retried) found.retried_at = timeline_[scope].location;
    return found;
  }
  return std::nullopt;
}

std::optional<LibraryGrowth> KeeperQueries::of_itself(const KeeperCall& call) const {
  const ScopeId loop = queries_.loops.around(call.moment.scope);
  const bool is_dropped = queries_.loops.is_visible(loop) && queries_.events.trains(loop) &&
                          !queries_.retention.outlives(call.holder, loop);
  return is_dropped && !names_a_release(*call.keeper, loop) ? std::optional(growth(call, loop))
                                                            : std::nullopt;
}

std::optional<LibraryGrowth> KeeperQueries::left_alive_by(const Release& release) const {
  for (const KeeperCall& call : run_.keeper_calls) {
    if (call.kind != KeeperCall::Kind::Make || call.keeper->keeps != Keeps::Itself ||
        heap_[call.holder].last_use > release.moment.time ||
        names_a_release(*call.keeper, queries_.scopes.call_around(release.moment.scope)) || of_itself(call))
      continue;
    if (queries_.retention.path_between(release.value, call.holder)) return growth(call);
  }
  return std::nullopt;
}

// To gather one pass over the data is what it is for, so it takes epochs.
std::optional<LibraryGrowth> KeeperQueries::of_batches(const KeeperCall& call) const {
  const ScopeId batches = queries_.loops.around(call.moment.scope);
  ScopeId epochs = batches;
  if (queries_.loops.is_visible(batches)) epochs = queries_.loops.around(batches);
  while (epochs && !(queries_.loops.is_over_epochs_or_steps(epochs) &&
                     (!queries_.loops.is_visible(epochs) || queries_.events.trains(epochs))))
    epochs = queries_.loops.around(epochs);
  if (!epochs || queries_.values.is_born_in(call.holder, epochs) ||
      next_call(call, KeeperCall::Kind::Release) != nullptr || is_given_away(call.holder) ||
      may_be_reset_as_a_field(call) || queries_.resets.may_walk_modules(call.holder, call.keeper->releases))
    return std::nullopt;
  return growth(call, epochs);
}

// A few steps are what it is for. Their number shows in a loader, or in marks that only a schedule would
// read.
std::optional<LibraryGrowth> KeeperQueries::of_events(const KeeperCall& call) const {
  const KeeperCall* end = next_call(call, KeeperCall::Kind::Release);
  const KeeperCall* mark = next_call(call, KeeperCall::Kind::Step);
  for (size_t index = call.moment.scope.index(); index < timeline_.size(); ++index) {
    const ScopeId id(index);
    const Scope& loop = timeline_[id];
    if (loop.kind != ScopeKind::Loop || loop.begin < call.moment.time || !queries_.loops.is_visible(id) ||
        !queries_.events.trains(id))
      continue;
    if (loop.has_way_out || (end != nullptr && end->moment.time < loop.end)) break;
    const bool is_marked = mark != nullptr && timeline_.is_inside(mark->moment.scope, id);
    if (loop.is_over_loader && is_cut_short(id)) break;
    if (loop.is_over_loader || loop.is_endless || (is_marked && !queries_.loops.has_literal_bound(id)))
      return growth(call, id);
  }
  return std::nullopt;
}

std::optional<LibraryGrowth> KeeperQueries::of_predictions(const KeeperCall& call) const {
  const auto& [code, instruction] = call.moment.site;
  const auto is_plain = [&](ObjectId id) { return heap_[id].is_plain(); };
  if (!code->function->is_statement(*instruction) ||
      (!call.arguments.empty() && std::ranges::all_of(call.arguments, is_plain)))
    return std::nullopt;
  LibraryGrowth found = growth(call);
  const bool is_read = std::ranges::any_of(call.keeper->readers, [&](Symbol name) {
    return !index_.program.files_with(word_of(name.text())).empty();
  });
  found.is_doubtful = is_read || tensors_among(heap_, call.arguments).empty();
  // Past the receiver, the model and the data, an argument may be the option itself.
  found.takes_option =
      !is_read && std::ranges::count(call.moment.site.operands(), Symbol(), &ir::Operand::keyword) <= 3;
  return found;
}

// Scores are small. A language model's logits are not, nor the states from which scores were computed.
std::optional<LibraryGrowth> KeeperQueries::of_outputs(const KeeperCall& call) const {
  const std::vector<ObjectId> outputs = tensors_among(heap_, call.arguments);
  const auto is_large = [&](ObjectId id) {
    return heap_[id].has(Trait::Logits) || std::ranges::any_of(outputs, [&](ObjectId other) {
             return other != id && heap_[other].has(Trait::SavesInputs) &&
                    queries_.scopes.forward_around(heap_[other].born.scope) !=
                        queries_.scopes.forward_around(heap_[id].born.scope) &&
                    queries_.graphs.reaches(other, id);
           });
  };
  return std::ranges::any_of(outputs, is_large) ? std::optional(growth(call)) : std::nullopt;
}

std::optional<LibraryGrowth> KeeperQueries::growth_by(const KeeperCall& call) const {
  const Keeps keeps = call.keeper->keeps;
  const bool starts_when_made =
      keeps == Keeps::Items || keeps == Keeps::Results || keeps == Keeps::Outputs || keeps == Keeps::Itself;
  if (call.kind != (starts_when_made ? KeeperCall::Kind::Make : KeeperCall::Kind::Add) || call.is_bounded)
    return std::nullopt;
  switch (keeps) {
    case Keeps::Items: return of_items(call);
    case Keeps::Results: return of_results(call);
    case Keeps::Arguments: return of_arguments(call);
    case Keeps::Batches: return of_batches(call);
    case Keeps::Events: return of_events(call);
    case Keeps::Predictions: return of_predictions(call);
    case Keeps::Outputs: return of_outputs(call);
    case Keeps::Itself: return of_itself(call);
  }
  return std::nullopt;
}

std::vector<LibraryGrowth> KeeperQueries::growths() const {
  std::vector<LibraryGrowth> found;
  for (const KeeperCall& call : run_.keeper_calls) {
    if (call.keeper == nullptr || call.moment.site.instruction == nullptr ||
        timeline_.is_in_second_pass(call.moment.scope))
      continue;
    if (const std::optional<LibraryGrowth> growth = growth_by(call)) found.push_back(*growth);
  }
  return found;
}

std::optional<GatheredOutput> KeeperQueries::gathered_in_vain() const {
  const Code& step = *run_.entry.code;
  if (run_.callback == nullptr || !step.is_method() ||
      !step.parent->bindings.contains(run_.callback->gathered_by))
    return std::nullopt;
  const auto visit = std::ranges::find(run_.visits, &step, &Visit::code);
  if (visit == run_.visits.end() || visit->last_return == nullptr) return std::nullopt;
  const std::vector<ObjectId> results(visit->result.begin(), visit->result.end());
  std::vector<ObjectId> tensors = tensors_among(heap_, results);
  std::erase_if(tensors, [&](ObjectId id) { return !queries_.payloads.is_batch_sized(id); });
  for (const Code& method : index_.program.codes_of(step.file)) {
    if (method.parent != step.parent || method.function->name != run_.callback->gathered_by) continue;
    consulted_.codes.push_back(&method);
    const std::vector<ir::Parameter>& parameters = method.function->parameters;
    if (tensors.empty() || parameters.size() != 2 ||
        !reads_of(index_.program, {&method, parameters[1].name}).empty())
      break;
    return GatheredOutput{.returned = {.site = {&step, visit->last_return}, .scope = visit->scope},
                          .tensor = tensors.front(),
                          .gatherer = method.function->name,
                          .gatherer_at = Site{.code = &method}.location()};
  }
  return std::nullopt;
}

}  // namespace torchleak
