#include "analysis/python/queries/missing_handles.h"

#include <ranges>

#include "analysis/python/index/resolver.h"

#include "analysis/python/holders/calls.h"

namespace torchleak {
namespace {

using ir::Op;

// A model's clean-up goes through its layers to their handles.
constexpr int kMaxDepthOfRemoval = 3;
constexpr int kMaxStepsToOrigin = 8;

// The call whose result the value is, through variables and the lists that they are appended to. Where
// several reach it, the last before `user` in the source.
const ir::Instruction* call_behind(const ir::Function& function, const ir::Instruction* user,
                                   ir::Register value, const Models& models) {
  bool is_list = false;
  const auto gives_it = [&](const ir::Instruction& it) {
    const bool adds = is_list && it.op == Op::CallMethod && it.operand_count == 2 &&
                      function.operands_of(it)[0].value == value && adds_to_a_container(it.name, models);
    return adds || (it.op == Op::Assign && it.operand_count == 1 && it.result == value);
  };
  for (int step = 0; step < kMaxStepsToOrigin; ++step) {
    if (value.is_variable()) {
      const auto earlier = std::span(function.instructions.data(), user) | std::views::reverse;
      const auto found = std::ranges::find_if(earlier, gives_it);
      user = found != earlier.end() ? &*found : nullptr;
    } else {
      user = function.definition_of(value);
      if (user != nullptr && is_call(*user)) return is_list ? nullptr : user;
      if (user != nullptr && user->op != Op::Assign && user->op != Op::Next) return nullptr;
    }
    if (user == nullptr) return nullptr;
    if (user->op != Op::Assign) is_list = user->op == Op::Next;
    value = function.operands_of(*user).back().value;
  }
  return nullptr;
}

bool returns_nothing(const Code& code) {
  const ir::Function& function = *code.function;
  return !function.is_generator && !function.is_async && decorators_of(code).empty() &&
         std::ranges::none_of(function.instructions, [](const ir::Instruction& it) {
           return it.op == Op::Return && it.operand_count > 0;
         });
}

}  // namespace

bool MissingHandleQueries::is_removal(const ir::Instruction& call) const {
  const Api* api = call.op == Op::CallMethod && call.operand_count == 1
                       ? index_.models.method(call.name, Receiver::Handle)
                       : nullptr;
  return api != nullptr && api->effect == Effect::RemoveHook;
}

std::vector<const Code*> MissingHandleQueries::callees_of(const Code& code,
                                                          const ir::Instruction& call) const {
  Resolver resolver(index_);
  const Type callee = callee_of(resolver, code, call);
  std::vector<const Code*> callees;
  if (call.op == Op::CallMethod && (!callee || callee.kind == Type::Kind::Method)) {
    callees = index_.methods_named(call.name).methods;
  } else if (callee.is_callable()) {
    callees.push_back(&index_.program.open(*callee.code));
  }
  std::ranges::copy(callees, std::back_inserter(consulted_.codes));
  return callees;
}

std::optional<Site> MissingHandleQueries::registration_without_handle(const Code& code,
                                                                      const ir::Instruction& call) const {
  std::optional<Site> found;
  for (const Code* callee : callees_of(code, call)) {
    if (!returns_nothing(*callee)) return std::nullopt;
    for (const ir::Instruction& it : callee->function->instructions) {
      const Api* api = it.op == Op::CallMethod ? index_.models.method(it.name, Receiver::Module) : nullptr;
      if (api != nullptr && is_between(api->effect, Effect::ForwardHook, Effect::BackwardHook))
        found = Site{callee, &it};
    }
  }
  return found;
}

bool MissingHandleQueries::may_remove_hooks(const Code& code, const ir::Instruction& call, int depth) const {
  return depth > 0 && is_call(call) && std::ranges::any_of(callees_of(code, call), [&](const Code* callee) {
           return std::ranges::any_of(callee->function->instructions, [&](const ir::Instruction& it) {
             return is_removal(it) || may_remove_hooks(*callee, it, depth - 1);
           });
         });
}

std::vector<MissingHandle> MissingHandleQueries::all() const {
  std::vector<MissingHandle> found;
  const Code& code = *run_.entry.code;
  const auto visit = std::ranges::find(run_.visits, &code, &Visit::code);
  if (visit == run_.visits.end()) return found;
  const ir::Function& function = *code.function;
  for (const ir::Instruction& removal : function.instructions) {
    if (!is_removal(removal)) continue;
    const ir::Instruction* call =
        call_behind(function, &removal, function.operands_of(removal)[0].value, index_.models);
    const std::optional<Site> registration =
        call != nullptr ? registration_without_handle(code, *call) : std::nullopt;
    const auto cleans_up = [&](const ir::Instruction& it) {
      return it.range.begin > call->range.end && it.name != call->name && function.is_statement(it) &&
             may_remove_hooks(code, it, kMaxDepthOfRemoval);
    };
    if (registration && std::ranges::none_of(function.instructions, cleans_up))
      found.push_back({.call = {.site = {&code, call}, .scope = visit->scope},
                       .removal = Site{&code, &removal}.location(),
                       .registration = *registration});
  }
  return found;
}

}  // namespace torchleak
