#include "analysis/python/queries/cycles.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

const Symbol kSetAttribute("__setattr__");

// A lasting attribute or entry of an object that something else refers to.
bool may_close_a_cycle(const Heap& heap, const Edge& store) {
  return (store.kind == EdgeKind::Field || store.kind == EdgeKind::Element) && !store.is_assumed &&
         !store.last_drop && !heap[store.to].is_plain() && heap[store.from].last_in;
}

// It is in the variable that the call's last `return` names.
bool is_result_of(const Heap& heap, const Visit& call, ObjectId object) {
  if (call.last_return == nullptr || call.last_return->operand_count == 0) return false;
  const ir::Function& function = *call.code->function;
  const ir::Register result = function.operands_of(*call.last_return).front().value;
  const ir::Instruction* load = function.definition_of(result);
  if (!result.is_variable() && (load == nullptr || load->op != ir::Op::LoadCell)) return false;
  const Symbol name = result.is_variable() ? function.variables[result.index] : load->name;
  for (const EdgeId id : heap.into(object)) {
    const Edge& edge = heap[id];
    if (edge.kind == EdgeKind::Variable && edge.slot.name == name && edge.added.site.code == call.code)
      return true;
  }
  return false;
}

// It comes from outside the call, and is neither a global nor a part of the call's receiver.
bool is_given_to(const Run& run, const Visit& call, ObjectId object) {
  const Object& given = run.heap[object];
  if (run.timeline.is_inside(given.born.scope, call.scope))
    return given.has(Trait::Borrowed) && !given.has(Trait::Assumed);
  const ObjectId receiver = call.code->is_method() ? call.receiver : ObjectId();
  for (const EdgeId id : run.heap.into(object)) {
    const Edge& edge = run.heap[id];
    const ObjectKind holder = run.heap[edge.from].kind;
    if (edge.kind == EdgeKind::Field &&
        (edge.from == receiver || holder == ObjectKind::Namespace || holder == ObjectKind::Class))
      return false;
  }
  return object != receiver;
}

}  // namespace

std::vector<OwnerCycle> CycleQueries::through_attributes() const {
  std::vector<OwnerCycle> cycles;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& store = heap_[id];
    if (!may_close_a_cycle(heap_, store) || heap_[store.from].kind == ObjectKind::Tuple ||
        heap_[store.to].may_be_tensor() || !heap_[store.to].last_out ||
        queries_.scopes.is_in_setup(store.added.scope))
      continue;
    std::optional<Path> path = queries_.retention.path_between(store.to, store.from);
    if (!path || path->empty()) continue;
    path->edges.insert(path->edges.begin(), id);
    const ObjectId owner = owner_of(*path);
    const bool is_through_closure = std::ranges::any_of(
        path->edges, [&](EdgeId step) { return heap_[heap_[step].from].kind == ObjectKind::Function; });
    const auto is_alike = [&](const OwnerCycle& known) {
      return known.owner == owner && known.is_through_closure == is_through_closure &&
             known.store.moment.site.code == store.added.site.code;
    };
    if (!owner || std::ranges::any_of(cycles, is_alike)) continue;
    cycles.push_back({.store = queries_.stores.at(id),
                      .path = *path,
                      .owner = owner,
                      .links_peers = links_peers(*path, owner),
                      .is_through_closure = is_through_closure});
  }
  return cycles;
}

// None unless the cycle's first edge is the one that closed it, so that each is found once. None either for a
// cycle through a hook, a traceback or a context, which have queries of their own.
ObjectId CycleQueries::owner_of(const Path& cycle) const {
  ObjectId owner;
  for (const EdgeId id : cycle.edges) {
    const Edge& edge = heap_[id];
    const Object& holder = heap_[edge.from];
    if (id > cycle.edges.front() || edge.kind == EdgeKind::Hook || edge.kind == EdgeKind::Traceback ||
        holder.kind == ObjectKind::Context || is_stored_by_custom_setter(edge))
      return {};
    const bool can_own = holder.is_instance() || holder.kind == ObjectKind::Tensor;
    if (can_own && (!owner || holder.born.time < heap_[owner].born.time)) owner = edge.from;
  }
  return owner;
}

// Such a method decides what is stored, and may keep only a weak reference.
bool CycleQueries::is_stored_by_custom_setter(const Edge& edge) const {
  const Object& holder = heap_[edge.from];
  const auto lineage = run_.lineages.find(holder.type);
  return edge.kind == EdgeKind::Field && holder.kind == ObjectKind::Instance &&
         lineage != run_.lineages.end() && std::ranges::any_of(lineage->second, [&](ObjectId type) {
           return heap_[type].kind == ObjectKind::Class && heap_[type].code->bindings.contains(kSetAttribute);
         });
}

bool CycleQueries::links_peers(const Path& cycle, ObjectId owner) const {
  const auto is_peer = [&](EdgeId id) {
    const Object& holder = heap_[heap_[id].from];
    // An object of unknown class is taken for a peer if the owner has the same field.
    const bool is_alike =
        holder.kind == ObjectKind::Unknown &&
        (heap_[id].kind != EdgeKind::Field || heap_.target(owner, EdgeKind::Field, heap_[id].slot));
    return holder.is_container() || holder.type == heap_[owner].type || is_alike;
  };
  return heap_[owner].kind == ObjectKind::Instance && std::ranges::all_of(cycle.edges, is_peer);
}

bool CycleQueries::is_undone_on_teardown(const OwnerCycle& cycle) const {
  if (queries_.entry.is_program && !queries_.retention.is_handed_on(cycle.owner)) return false;
  return std::ranges::any_of(cycle.path.edges, [&](EdgeId id) {
    return heap_[id].kind == EdgeKind::Field && queries_.resets.is_cleared_elsewhere(queries_.stores.at(id));
  });
}

std::optional<Store> CycleQueries::model_pinned_by_factory(const OwnerCycle& cycle) const {
  const ScopeId call = queries_.scopes.call_around(cycle.store.moment.scope);
  if (!call || !queries_.values.is_plain_instance(cycle.owner) || heap_[cycle.owner].has(Trait::Borrowed) ||
      queries_.scopes.call_around(heap_[cycle.owner].born.scope) != call ||
      timeline_[call].callee->function->name == words::kInit)
    return std::nullopt;
  const auto visit = std::ranges::find(run_.visits, call, &Visit::scope);
  if (visit == run_.visits.end()) return std::nullopt;
  const Visit& factory = *visit;
  const auto is_from_result = [&](EdgeId id) { return is_result_of(heap_, factory, heap_[id].from); };
  if (!cycle.is_through_closure && std::ranges::none_of(cycle.path.edges, is_from_result))
    return std::nullopt;
  for (const Store& attribute : queries_.stores.attributes_of(cycle.owner)) {
    const Object& held = heap_[attribute.value];
    const bool is_model =
        held.kind == ObjectKind::Module ? !held.has(Trait::Stateless) : held.has(Trait::MaybeModule);
    if (is_model && attribute.dropped == nullptr && is_given_to(run_, factory, attribute.value))
      return attribute;
  }
  return std::nullopt;
}

std::vector<ViewCycle> CycleQueries::through_views() const {
  std::vector<ViewCycle> cycles;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& store = heap_[id];
    if (store.kind != EdgeKind::Field || !may_close_a_cycle(heap_, store)) continue;
    const Object& tensor = heap_[store.from];
    if (!tensor.may_be_tensor() || tensor.traits.has_any({Trait::MaybeTuple, Trait::MaybeRecord}) ||
        queries_.scopes.is_in_setup(store.added.scope))
      continue;
    const auto is_own_view = [&](ObjectId held) {
      return held != store.from && queries_.views.storage_of(held) == store.from &&
             !heap_[held].has(Trait::MaybeCopied) && queries_.graphs.reaches(held, store.from);
    };
    const auto is_no_tensor = [&](ObjectId held) { return !heap_[held].may_be_tensor(); };
    if (std::optional<Path> path = queries_.retention.find_path(store.to, is_own_view, is_no_tensor))
      cycles.push_back({.store = queries_.stores.at(id), .path = std::move(*path)});
  }
  return cycles;
}

// A cycle of cells and functions only. One through an attribute is found by `through_attributes`.
std::optional<Path> CycleQueries::cycle_of_captures(ObjectId closure) const {
  const auto is_captured = [&](EdgeId id) {
    return heap_[id].kind == EdgeKind::Capture || heap_[id].kind == EdgeKind::Variable;
  };
  for (const EdgeId id : heap_.out_of(closure)) {
    if (heap_[heap_[id].to].kind != ObjectKind::Cell) continue;
    std::optional<Path> cycle = queries_.retention.path_between(heap_[id].to, closure);
    if (!cycle) continue;
    cycle->edges.insert(cycle->edges.begin(), id);
    if (std::ranges::all_of(cycle->edges, is_captured)) return cycle;
  }
  return std::nullopt;
}

std::vector<RecursiveClosure> CycleQueries::through_captures() const {
  std::vector<RecursiveClosure> found;
  for (const Event& made : run_.events) {
    if (made.kind != EventKind::ClosureMade) continue;
    const ObjectId closure = made.subject;
    const std::optional<Path> cycle = cycle_of_captures(closure);
    const auto is_from_earlier_function = [&](EdgeId id) {
      return heap_[heap_[id].from].kind == ObjectKind::Function && heap_[id].from < closure;
    };
    if (!cycle || std::ranges::any_of(cycle->edges, is_from_earlier_function)) continue;
    const auto binding = std::find_if(cycle->edges.rbegin(), cycle->edges.rend(),
                                      [&](EdgeId id) { return heap_[id].kind == EdgeKind::Variable; });
    if (binding == cycle->edges.rend()) continue;
    found.push_back({.closure = closure,
                     .moment = made.moment,
                     .path = *cycle,
                     .binding = queries_.stores.at(*binding),
                     .outer_name = heap_[closure].code->parent->function->name});
  }
  return found;
}

std::vector<LibraryCycle> CycleQueries::inside_libraries() const {
  std::vector<LibraryCycle> cycles;
  for (const Event& made : run_.events) {
    if (made.kind != EventKind::LibraryCycle) continue;
    const auto collects = [&](const Event& event) {
      return event.kind == EventKind::Collected && event.moment.time > made.moment.time;
    };
    const EdgeId entry = heap_[made.subject].last_out;
    cycles.push_back({.moment = made.moment,
                      .is_collected = std::ranges::any_of(run_.events, collects),
                      .is_emptied = entry && heap_[entry].last_drop,
                      .may_be_partial = made.moment.site.operands().size() > 1});
  }
  return cycles;
}

}  // namespace torchleak
