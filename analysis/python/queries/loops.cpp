#include "analysis/python/queries/loops.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

// As `if epoch == 0 and rank == 0:` does, and neither `if epoch % 10 == 0:` nor a test with `or`.
bool picks_one_value(const Code& code, Range test, std::span<const Symbol> counters) {
  const ir::Function& function = *code.function;
  const auto is_counter = [&](const ir::Operand& operand) {
    const ir::Instruction* load = function.definition_of(operand.value);
    if (load == nullptr && !operand.value.is_variable()) return false;
    const Symbol name = load != nullptr ? load->name : function.variables[operand.value.index];
    return std::ranges::count(counters, name) > 0;
  };
  return code.unit->source.slice(test).find(" or ") == std::string_view::npos &&
         std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
           return it.op == ir::Op::Compare && it.as<ir::Comparison>() == ir::Comparison::Equal &&
                  test.contains(it.range) && std::ranges::any_of(function.operands_of(it), is_counter);
         });
}

}  // namespace

ScopeId LoopQueries::repeating(ScopeId scope) const {
  ScopeId best;
  for (ScopeId loop = timeline_[scope].loop; loop; loop = timeline_[loop].loop) {
    const RepeatReason reason = timeline_[loop].reason;
    if (reason == RepeatReason::Visible && is_step_loop(loop)) return loop;
    if (reason == RepeatReason::Framework || (reason == RepeatReason::Assumed && !best)) best = loop;
    if (reason == RepeatReason::Visible && timeline_[loop].is_over_steps && queries_.entry.is_program &&
        !best)
      best = loop;
  }
  return best;
}

std::optional<RepeatReason> LoopQueries::repeat_reason_of(ObjectId object) const {
  const ScopeId born = heap_[object].born.scope;
  if (const ScopeId loop = repeating(born)) return timeline_[loop].reason;
  const ScopeId setup = timeline_.enclosing(born, ScopeKind::Setup);
  if (setup && timeline_[setup].reason == RepeatReason::Assumed && run_.entry.context.repeats)
    return RepeatReason::Assumed;
  return std::nullopt;
}

bool LoopQueries::repeats_a_whole_job(ScopeId loop) const {
  return std::ranges::any_of(run_.backward_passes, [&](const BackwardPass& pass) {
    const ScopeId batches = timeline_[pass.moment.scope].loop;
    const ScopeId epochs = batches ? timeline_[batches].loop : ScopeId();
    return is_visible(batches) && is_visible(epochs) && epochs != loop && timeline_.is_inside(epochs, loop);
  });
}

bool LoopQueries::is_followed_in_full(ScopeId loop) const {
  return std::ranges::none_of(run_.visits, [&](const Visit& visit) {
    return !visit.is_complete && timeline_.is_inside(visit.scope, loop);
  });
}

bool LoopQueries::is_inside_a_model(ScopeId loop) const {
  if (timeline_.enclosing(loop, ScopeKind::Forward)) return true;
  const ScopeId call = timeline_.enclosing(loop, ScopeKind::Call);
  const auto visit = std::ranges::find(run_.visits, call, &Visit::scope);
  return visit != run_.visits.end() && visit->code->is_method() && visit->receiver &&
         heap_[visit->receiver].kind == ObjectKind::Module && !queries_.events.trains(loop);
}

bool LoopQueries::reruns_a_model(ScopeId loop) const {
  const auto [known, is_new] = reruns_a_model_.try_emplace(loop);
  if (is_new) known->second = !is_inside_a_model(loop) && calls_a_model_twice(loop);
  return known->second;
}

bool LoopQueries::calls_a_model_twice(ScopeId loop) const {
  std::vector<ObjectId> first_pass;
  for (const Event& event : queries_.events.during(loop)) {
    if (event.kind != EventKind::ModuleCall) continue;
    const Object& module = heap_[event.subject];
    if (module.kind != ObjectKind::Module || module.has(Trait::Stateless)) continue;
    const ScopeId pass = timeline_.pass_of(event.moment.scope, loop);
    if (!pass) continue;
    if (!timeline_[pass].is_second_pass) {
      first_pass.push_back(event.subject);
    } else if (std::ranges::count(first_pass, event.subject) > 0) {
      return true;
    }
  }
  return false;
}

bool LoopQueries::is_step_loop(ScopeId loop) const {
  const auto [known, is_new] = is_step_loop_.try_emplace(loop);
  if (is_new) known->second = has_steps(loop);
  return known->second;
}

bool LoopQueries::has_steps(ScopeId loop) const {
  const RepeatReason reason = timeline_[loop].reason;
  if (reason == RepeatReason::Framework) return true;
  if (reason == RepeatReason::Structure || is_inside_a_model(loop)) return false;
  // Constructors run models and optimizers too, to set them up.
  if (reason == RepeatReason::Assumed && run_.entry.code->function->name == words::kInit) return false;
  return queries_.events.trains(loop) || reruns_a_model(loop) ||
         (timeline_[loop].is_over_steps && queries_.entry.is_program && queries_.events.calls_a_model(loop));
}

bool LoopQueries::has_literal_bound(ScopeId loop) const {
  const ir::Function& function = *timeline_[queries_.scopes.call_around(loop)].callee->function;
  return is_over_range(loop) && std::ranges::any_of(function.instructions, [&](const ir::Instruction& call) {
           if (call.op != ir::Op::Call || call.operand_count != 2 ||
               !timeline_[loop].location.range.contains(call.range))
             return false;
           const ir::Instruction* bound = function.definition_of(function.operands_of(call)[1].value);
           return bound != nullptr && bound->op == ir::Op::Constant;
         });
}

std::vector<Symbol> LoopQueries::counters_of(ScopeId loop) const {
  if (is_driven_by_framework(loop)) return {queries_.library_names.epoch};
  const ir::Function& function = *timeline_[queries_.scopes.call_around(loop)].callee->function;
  const ir::Statement* statement = function.statement_at(timeline_[loop].location.range);
  std::vector<Symbol> names;
  for (const ir::Instruction& store : function.instructions) {
    const bool binds =
        store.op == ir::Op::Assign || store.op == ir::Op::StoreGlobal || store.op == ir::Op::StoreCell;
    if (binds && !store.name.empty() && statement != nullptr && statement->header.contains(store.range))
      names.push_back(store.name);
  }
  return names;
}

bool LoopQueries::runs_once_in(const Moment& moment, ScopeId loop) const {
  const std::vector<Symbol> counters = counters_of(loop);
  for (ScopeId id = moment.scope; id && id != loop; id = timeline_[id].parent) {
    const Scope& arm = timeline_[id];
    const ScopeId call = queries_.scopes.call_around(id);
    if (arm.kind != ScopeKind::Arm || !call || arm.location.source == nullptr ||
        (arm.partner && arm.partner < id))
      continue;
    const Code& code = *timeline_[call].callee;
    const ir::Statement* test = code.function->statement_at(arm.location.range);
    if (test == nullptr || test->header == test->range) continue;
    const std::string_view last = last_statement_of(code, *test);
    const bool leaves = (last == "break" && arm.loop == loop) ||
                        (last.starts_with("return") && timeline_.is_inside(loop, call));
    if (leaves || picks_one_value(code, test->header, counters)) return true;
  }
  return false;
}

}  // namespace torchleak
