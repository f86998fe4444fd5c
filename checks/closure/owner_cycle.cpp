// closure-owner-cycle: an object that owns tensors stores something that refers back to it.
#include "checks/rules.h"

namespace torchleak {

namespace {

bool can_own(const Object& object) { return object.is_instance() || object.kind == ObjectKind::Tensor; }

// An attribute that holds an undetached view of its own tensor closes a cycle through the view's base.
void report_view_of_self(RuleContext& it, EdgeId id) {
  const Edge& store = it.heap[id];
  const auto is_own_view = [&](ObjectId held) {
    return held != store.from && it.storage_of(held) == store.from &&
           !it.heap[held].has(Trait::MaybeCopied) && it.graph_reaches(held, store.from);
  };
  const std::optional<Path> path =
      it.find_path(store.to, is_own_view, [&](ObjectId held) { return !it.heap[held].may_be_tensor(); });
  if (!path || it.heap[store.from].has(Trait::MaybeTuple)) return;
  it.report(store.added, std::min(it.severity_of_lasting_cycle(store.from), Severity::Warning),
            Impact::Unbounded)
      .held_by(HolderKind::Slot)
      .says(
          "{} holds a view of the tensor that it is stored on: the cycle runs through C++ and is never freed",
          it.holder(id))
      .steps(it.steps(*path))
      .step(it.heap[path->end].born.site.location(), "this view holds its base")
      .fix("take the view from `tensor.detach()`");
}

// The nodes of a list, a tree or a graph refer to each other by design.
bool links_peers(const RuleContext& it, const Path& cycle, ObjectId owner) {
  const auto is_peer = [&](EdgeId id) {
    const ObjectId holder = it.heap[id].from;
    return it.heap[holder].is_container() || it.heap[holder].type == it.heap[owner].type;
  };
  return it.heap[owner].kind == ObjectKind::Instance && std::ranges::all_of(cycle.edges, is_peer);
}

// Some method clears one of the cycle's fields, and code that is not followed may call it.
bool is_undone_on_teardown(const RuleContext& it, const Path& cycle, ObjectId owner) {
  return (!it.is_program() || it.is_handed_on(owner)) && std::ranges::any_of(cycle.edges, [&](EdgeId id) {
           return it.heap[id].kind == EdgeKind::Field && it.is_cleared_elsewhere(id);
         });
}

// One finding stands for all the cycles that one function ties around one owner.
using Reported = std::vector<std::pair<ObjectId, const Code*>>;

void report_cycle(RuleContext& it, EdgeId id, Path cycle, Reported& reported) {
  const Edge& store = it.heap[id];
  cycle.edges.insert(cycle.edges.begin(), id);
  ObjectId owner;
  for (const EdgeId edge : cycle.edges) {
    const ObjectId holder = it.heap[edge].from;
    // Each cycle is reported where it is closed. Hooks and contexts have rules of their own.
    if (edge > id || it.heap[edge].kind == EdgeKind::Hook || it.heap[edge].kind == EdgeKind::Traceback ||
        it.heap[holder].kind == ObjectKind::Context)
      return;
    if (can_own(it.heap[holder]) && (!owner || it.heap[holder].born.time < it.heap[owner].born.time))
      owner = holder;
  }
  if (!owner || cycle.edges.size() == 1 ||
      std::ranges::count(reported, std::pair(owner, store.added.site.code)) > 0)
    return;
  const auto matters = [&](ObjectId held) { return it.is_bulky(held) || it.has_graph(held); };
  if (!it.find_own(owner, matters)) return;
  reported.emplace_back(owner, store.added.site.code);
  const ScopeId loop = it.repetition_of(it.heap[owner].born.scope);
  const bool is_intended = links_peers(it, cycle, owner) || is_undone_on_teardown(it, cycle, owner);
  it.report(store.added, is_intended ? Severity::Note : it.severity_of_collectable_cycle(owner),
            Impact::UntilGc)
      .held_by(it.heap[store.to].is_callable() ? HolderKind::Callback : HolderKind::Slot)
      .says("{} leads back to {}, so its tensors stay after its last use, until the garbage collector runs",
            it.holder(id), it.name(owner))
      .steps(it.steps(cycle))
      .repeated(it.timeline, store.added.scope, loop)
      .fix("{}", it.heap[store.to].is_callable() ? "make it a method, capture only the values that it needs, "
                                                   "or reach the owner through `weakref.proxy`"
                                                 : "make the reference back to the owner a `weakref.proxy`");
}

}  // namespace

void inspect_closure_owner_cycle(RuleContext& it) {
  Reported reported;
  for (size_t index = 0; index < it.heap.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& store = it.heap[id];
    if ((store.kind != EdgeKind::Field && store.kind != EdgeKind::Element) || store.is_assumed ||
        store.last_drop)
      continue;
    const Object& holder = it.heap[store.from];
    const Object& value = it.heap[store.to];
    if (value.is_plain() || !holder.last_in || it.timeline.enclosing(store.added.scope, ScopeKind::Setup))
      continue;
    if (store.kind == EdgeKind::Field && holder.may_be_tensor()) report_view_of_self(it, id);
    if (holder.kind == ObjectKind::Tuple || (value.may_be_tensor() && store.to != store.from)) continue;
    if (const auto back = it.find_path(store.to, [&](ObjectId next) { return next == store.from; }))
      report_cycle(it, id, *back, reported);
  }
}

}  // namespace torchleak
