#include "checks/hook/collection.h"

namespace torchleak {

namespace {

bool is_for_later_backward(const RuleContext& it, const Growth& growth, ObjectId tensor) {
  if (const std::optional<KeptGraph> graph = it.kept_graphs.of(growth)) {
    return graph->fate == GraphFate::Needed && graph->backward == nullptr &&
           it.backward.through(graph->tensor) != nullptr;
  }
  // A closure holds the tensor.
  const BackwardPass* backward = it.graphs.has_graph(tensor) ? it.backward.through(tensor) : nullptr;
  return backward != nullptr && !it.scopes.is_inside(backward->moment.scope, growth.loop);
}

// Detached features or gradients, collected over one pass of the data, are what the program is for.
bool is_result(const RuleContext& it, const Growth& growth) {
  if (!it.loops.is_visible(growth.loop) || it.events.steps_an_optimizer(growth.loop)) return false;
  return !it.events.trains(growth.loop) || it.hook_uses.is_read_after(growth.first.holder, growth.loop);
}

// Optimizers and wrappers reset such attributes between steps, on parameters that the run cannot tell apart.
bool is_reset_on_parameters(const RuleContext& it, const Growth& growth) {
  const std::optional<Store> field =
      growth.first.kind == StoreKind::Attribute ? growth.first : it.stores.naming(growth.first.holder);
  return field && it.values.may_be_tensor(field->holder) &&
         it.resets.is_reset_elsewhere(*field, growth.first);
}

// Library code that clears the record for each use has other loops, whose calls only may reach the hook.
bool is_cleared_for_each_use(const RuleContext& it, const Growth& growth) {
  if (it.entry.is_program || it.events.steps_an_optimizer(growth.loop)) return false;
  const std::optional<Store> field = it.stores.naming(growth.first.holder);
  return field && it.resets.is_reset_elsewhere(*field, growth.first);
}

// It grows only because a function that has finished with the hook left it in place.
bool is_after_its_work(const RuleContext& it, const Growth& growth) {
  const std::optional<Hook> hook = it.hooks.running_in(growth.first.moment.scope).hook;
  const std::optional<LeftHook> left = hook ? it.hook_uses.left_behind(*hook) : std::nullopt;
  return left && !it.scopes.is_inside(growth.loop, left->call);
}

}  // namespace

std::optional<Path> collected_by_hook(const RuleContext& it, const Growth& growth) {
  if (!growth.adds_entries() || !growth.is_in_hook || !it.loops.is_step_loop(growth.loop) ||
      !it.values.is_born_in(growth.kept, growth.loop))
    return std::nullopt;
  const auto is_from_this_step = [&](ObjectId id) {
    return it.values.is_born_in(id, growth.loop) && it.values.is_tensor(id) && it.values.is_costly(id);
  };
  std::optional<Path> path = it.retention.find_path(growth.kept, is_from_this_step);
  if (!path || it.resets.may_be_drained(growth) || is_reset_on_parameters(it, growth)) return std::nullopt;
  if (!it.graphs.has_graph(path->end) && is_result(it, growth)) return std::nullopt;
  if (it.kept_graphs.is_of_one_batch(path->end, growth.loop)) return std::nullopt;
  if (is_cleared_for_each_use(it, growth)) return std::nullopt;
  if (is_for_later_backward(it, growth, path->end) || is_after_its_work(it, growth)) return std::nullopt;
  return path;
}

}  // namespace torchleak
