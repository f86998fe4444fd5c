#include "analysis/python/queries/outputs.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

// It is the output, its logits, or a view or a copy of most of them.
bool OutputQueries::holds_logits_of(ObjectId value, ObjectId output) const {
  if (value == output) return true;
  if (heap_[value].traits.has_any({Trait::Small, Trait::Part}) || !heap_[value].may_be_tensor()) return false;
  while (heap_[value].origin && heap_[value].origin < value && heap_[value].origin != output)
    value = heap_[value].origin;
  const ir::Instruction* load = heap_[value].born.site.instruction;
  return heap_[value].origin == output && load != nullptr && load->name == queries_.library_names.logits;
}

std::vector<Store> OutputQueries::variables_through(ObjectId output, ScopeId loop, uint32_t time) const {
  std::vector<Store> variables;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& edge = heap_[id];
    const ObjectKind holder = heap_[edge.from].kind;
    const bool is_variable = holder == ObjectKind::Frame ||
                             (holder == ObjectKind::Namespace && edge.added.site.code == run_.entry.code);
    if (!is_variable || edge.is_assumed || edge.added.time > time || !holds_logits_of(edge.to, output))
      continue;
    const Moment* dropped = heap_.first_drop(id);
    if ((dropped == nullptr || dropped->time > time) &&
        queries_.scopes.call_around(edge.added.scope) == queries_.scopes.call_around(loop))
      variables.push_back(queries_.stores.at(id));
  }
  return variables;
}

bool OutputQueries::takes_logits_after(ObjectId output, uint32_t time) const {
  for (const EdgeId id : heap_.into(output)) {
    const Edge& view = heap_[id];
    if (view.kind == EdgeKind::Base && view.added.time > time && holds_logits_of(view.from, output))
      return true;
  }
  return false;
}

Location OutputQueries::place_in_loop(const Moment& moment, ScopeId loop) const {
  const std::vector<CallSite> calls = queries_.scopes.calls_between(moment.scope, loop);
  return calls.empty() ? moment.site.location() : calls.back().location;
}

std::vector<LingeringLogits> OutputQueries::lingering_logits() const {
  std::vector<LingeringLogits> found;
  for (const Event& call : run_.events) {
    if (call.kind != EventKind::ModuleCall || !call.result || !heap_[call.result].has(Trait::Logits))
      continue;
    const ScopeId loop = queries_.loops.around(call.moment.scope);
    const BackwardPass* backward = queries_.backward.through(call.result);
    if (!queries_.loops.is_visible(loop) || backward == nullptr ||
        !timeline_.is_inside(backward->moment.scope, loop) ||
        timeline_.is_in_second_pass(call.moment.scope) ||
        std::ranges::count(found, loop, &LingeringLogits::loop) > 0)
      continue;
    const auto again = std::ranges::find_if(run_.events, [&](const Event& it) {
      return it.kind == call.kind && it.moment.site == call.moment.site &&
             it.moment.time > backward->moment.time && timeline_.is_inside(it.moment.scope, loop);
    });
    if (again == run_.events.end()) continue;
    const uint32_t next_step = timeline_[timeline_.pass_of(again->moment.scope, loop)].begin;
    std::vector<Store> variables = variables_through(call.result, loop, next_step);
    const auto is_read_later = [&](const Store& it) { return heap_[it.value].last_use > next_step; };
    const auto is_dropped_first = [&](const Store& it) {
      return it.dropped != nullptr && queries_.releases.is_by_a_release(*it.dropped) &&
             it.dropped->time < again->moment.time;
    };
    std::erase_if(variables, is_dropped_first);
    if (variables.empty() || std::ranges::any_of(variables, is_read_later)) continue;
    const bool is_needed = std::ranges::any_of(variables,
                                               [&](const Store& it) {
                                                 return it.value != call.result &&
                                                        heap_[it.value].last_use > backward->moment.time;
                                               }) ||
                           takes_logits_after(call.result, backward->moment.time);
    found.push_back({.variables = std::move(variables),
                     .loop = loop,
                     .backward = place_in_loop(backward->moment, loop),
                     .is_read_after_backward = is_needed});
  }
  return found;
}

}  // namespace torchleak
