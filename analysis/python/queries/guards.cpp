#include "analysis/python/queries/guards.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

bool is_latched(const Run& run, const Queries& queries, const Edge& store) {
  const Scope& arm = run.timeline[store.added.scope];
  if (arm.kind != ScopeKind::Arm || queries.entry.is_program || store.added.site.instruction == nullptr ||
      arm.location.source != store.added.site.location().source)
    return false;
  const ir::Function& function = *store.added.site.code->function;
  const ir::Statement* branch = function.statement_at(arm.location.range);
  const auto is_tested = [&](Symbol flag) {
    return std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
      return it.op == ir::Op::LoadField && it.name == flag && arm.location.range.contains(it.range);
    });
  };
  return branch != nullptr && std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
           if (it.op != ir::Op::StoreField || it.operand_count != 2 || !branch->range.contains(it.range))
             return false;
           const ir::Instruction* value = function.definition_of(function.operands_of(it)[1].value);
           return value != nullptr && value->op == ir::Op::Constant &&
                  value->as<ir::Literal>() == ir::Literal::True && is_tested(it.name);
         });
}

bool is_switched_off(const Run& run, const Queries& queries, const Edge& store) {
  const Scope& arm = run.timeline[store.added.scope];
  if (arm.kind != ScopeKind::Arm || run.timeline[store.added.scope].condition != store.added.scope ||
      (arm.partner && arm.partner < store.added.scope) || store.added.site.instruction == nullptr ||
      arm.location.source != store.added.site.location().source)
    return false;
  const std::vector<ir::Instruction>& instructions = store.added.site.code->function->instructions;
  const auto test = std::ranges::find(instructions, arm.location.range, &ir::Instruction::range);
  const auto call =
      std::ranges::find(run.visits, queries.scopes.call_around(store.added.scope), &Visit::scope);
  if (test == instructions.end() || test->op != ir::Op::LoadField || call == run.visits.end() ||
      !call->receiver)
    return false;
  bool is_off = false;
  for (const EdgeId id : run.heap.near(call->receiver, EdgeKind::Field, {test->name})) {
    const Edge& flag = run.heap[id];
    if (flag.from != call->receiver || flag.slot.name != test->name || flag.is_assumed) continue;
    if (run.heap[flag.to].literal != ir::Literal::False) return false;
    is_off = true;
  }
  return is_off;
}

}  // namespace torchleak
