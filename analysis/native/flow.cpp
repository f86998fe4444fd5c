#include "analysis/native/flow.h"

#include <numeric>

#include "analysis/native/program.h"

namespace torchleak::native {
namespace {

using ir::Op;

bool can_be_filled(const ir::Parameter& parameter) {
  if (parameter.type.empty()) return parameter.is_reference;
  const std::string_view type = parameter.type[0].text();
  const bool points_to_a_pointer = type.ends_with("**") || type.ends_with("*&");
  return points_to_a_pointer ||
         ((parameter.is_reference || type.ends_with('*')) && !type.starts_with("const "));
}

}  // namespace

Parameters fillable_parameters(const ir::Function& function) {
  Parameters fillable;
  for (size_t index = has_this(function) ? 1 : 0;
       index < std::min(function.parameters.size(), fillable.size()); ++index)
    fillable[index] = can_be_filled(function.parameters[index]);
  return fillable;
}

bool has_this(const ir::Function& function) { return function.kind >= ir::FunctionKind::Method; }

bool is_this(const ir::Function& function, const ir::Operand& operand) {
  if (operand.value.is_variable()) return function.variables[operand.value.index].text() == "this";
  const ir::Instruction* made = function.definition_of(operand.value);
  return made != nullptr && (made->op == Op::Dereference || made->op == Op::AddressOf) &&
         is_this(function, function.operands_of(*made)[0]);
}

Symbol name_behind(const ir::Function& function, const ir::Operand& operand) {
  if (operand.value.is_variable()) return function.variables[operand.value.index];
  const ir::Instruction* made = function.definition_of(operand.value);
  if (made == nullptr) return {};
  if (made->op == Op::LoadField || made->op == Op::LoadGlobal) return made->name;
  const bool is_transparent =
      made->op == Op::Dereference || made->op == Op::AddressOf || made->op == Op::LoadItem;
  return is_transparent ? name_behind(function, function.operands_of(*made)[0]) : Symbol();
}

const ir::Instruction* first_user_of(const ir::Function& function, const ir::Instruction& instruction) {
  const auto later = std::span(function.instructions)
                         .subspan(static_cast<size_t>(&instruction - function.instructions.data()));
  for (const ir::Instruction& user : later) {
    if (std::ranges::count(function.operands_of(user), instruction.result, &ir::Operand::value) > 0)
      return &user;
  }
  return nullptr;
}

Flow::Flow(const Code& code, const Program& program)
    : code_(code),
      function_(*code.function),
      program_(program),
      parents_(function_.variables.size() + function_.temporaries.size() + 1),
      groups_(parents_.size()) {
  std::iota(parents_.begin(), parents_.end(), 0);
  for (size_t index = 0; index < std::min(function_.parameters.size(), Parameters().size()); ++index)
    group(function_.parameters[index].binding.result).parameters.set(index);
  for (const ir::Instruction& instruction : function_.instructions) follow(instruction);
  for (const auto& [key, container] : keys_) group(key).is_stored |= group(container).is_stored;
}

Summary Flow::summary() const {
  Summary summary;
  const Parameters fillable = fillable_parameters(function_);
  for (uint32_t node = 0; node < parents_.size(); ++node) {
    if (parents_[node] != node) continue;
    const Group& group = groups_[node];
    if (group.is_released) summary.released |= group.parameters;
    if (group.is_returned) summary.returned |= group.parameters;
    if (group.acquired == nullptr) continue;
    const bool leaves = group.is_returned || (group.parameters & fillable).any();
    if (leaves || summary.acquired == nullptr) summary.acquired = group.acquired;
    summary.returns_it |= group.is_returned;
    summary.filled |= group.parameters & fillable;
    summary.records_it |= leaves && group.is_stored;
  }
  return summary;
}

uint32_t Flow::node_of(ir::Register value) const {
  const auto variables = static_cast<uint32_t>(function_.variables.size());
  if (!value) return variables + static_cast<uint32_t>(function_.temporaries.size());
  return value.is_variable() ? value.index : variables + value.index;
}

uint32_t Flow::node_named(Symbol name, bool is_member) {
  const auto [entry, is_new] = named_.try_emplace(name, parents_.size());
  if (is_new) {
    parents_.push_back(entry->second);
    groups_.push_back({.is_stored = true, .parameters = is_member && has_this(function_) ? 1U : 0U});
  }
  return entry->second;
}

uint32_t Flow::root_of(uint32_t node) const {
  while (parents_[node] != node) node = parents_[node];
  return node;
}

void Flow::merge(uint32_t first, uint32_t second) {
  // Keeping the earlier root keeps the chains short.
  const auto [kept, dropped] = std::minmax({root_of(first), root_of(second)});
  parents_[dropped] = kept;
  Group& into = groups_[kept];
  const Group& from = groups_[dropped];
  if (into.acquired == nullptr) into.acquired = from.acquired;
  into.is_released |= from.is_released;
  into.is_status |= from.is_status;
  into.is_returned |= from.is_returned;
  into.is_stored |= from.is_stored;
  into.parameters |= from.parameters;
}

void Flow::follow(const ir::Instruction& instruction) {
  const auto operands = function_.operands_of(instruction);
  const Callee callee = program_.callee_of(instruction);
  if (callee.api != nullptr) return follow_library(instruction, *callee.api);
  if (callee.code != nullptr) follow_code(instruction, *callee.code);
  for (const Code* overrider : program_.overriders_for(instruction)) follow_code(instruction, *overrider);
  switch (instruction.op) {
    case Op::LoadGlobal: return merge(node_of(instruction.result), node_named(instruction.name, false));
    case Op::LoadField:
      return merge(node_of(instruction.result), is_this(function_, operands[0])
                                                    ? node_named(instruction.name, true)
                                                    : node_of(operands[0].value));
    case Op::LoadItem:
      if (operands.size() > 1) keys_.emplace_back(operands[1].value, operands[0].value);
      [[fallthrough]];
    case Op::AddressOf:
    case Op::Dereference: return merge(instruction.result, operands[0].value);
    case Op::Arithmetic:
      if (instruction.as<ir::Operator>() == ir::Operator::Sum) merge(instruction.result, operands[0].value);
      return;
    case Op::Compare:
    case Op::Not:
      for (const ir::Operand& operand : operands)
        group(instruction.result).is_status |=
            group(operand.value).is_status || group(operand.value).acquired != nullptr;
      return;
    case Op::Store: return merge(operands[0].value, operands[1].value);
    case Op::Return:
      if (!operands.empty()) group(operands[0].value).is_returned = true;
      return;
    case Op::Call:
      if (instruction.name.empty() && !operands.empty()) merge(instruction.result, operands[0].value);
      return;
    case Op::Closure:
      if (instruction.name.empty())
        group(instruction.result).acquired =
            program_.summary_of(program_.lambda(code_, instruction.index)).acquired;
      [[fallthrough]];
    case Op::Build:
      for (const ir::Operand& operand : operands) merge(instruction.result, operand.value);
      return;
    default: return;
  }
}

void Flow::follow_library(const ir::Instruction& call, const Api& api) {
  const auto operands = function_.operands_of(call);
  const auto argument = [&](size_t index) {
    return index < operands.size() ? operands[index].value : ir::Register();
  };
  switch (api.effect) {
    case Effect::Retain: merge(call.result, argument(0)); [[fallthrough]];
    case Effect::Acquire:
    case Effect::Disown:
    case Effect::Reallocate:
      group(api.into ? argument(*api.into) : call.result).acquired = &api;
      group(call.result).is_status |= api.into.has_value();
      return;
    case Effect::Release: group(argument(api.argument)).is_released = true; return;
    case Effect::MayRelease:
      for (const ir::Operand& operand : operands) group(operand.value).is_released = true;
      return;
    case Effect::Identity:
      for (size_t index = 1; index < operands.size() && call.op != Op::CallMethod; ++index)
        merge(argument(0), argument(index));
      [[fallthrough]];
    case Effect::Element:
    case Effect::Exchange: return merge(call.result, argument(0));
    case Effect::Append:
    case Effect::Insert:
      for (const ir::Operand& operand : operands) merge(argument(0), operand.value);
      return;
    default: return;
  }
}

void Flow::follow_code(const ir::Instruction& call, const Code& callee) {
  const auto operands = function_.operands_of(call);
  const Summary& summary = program_.summary_of(callee);
  const bool hands_out = program_.hands_out(callee);
  if (hands_out && summary.returns_it) group(call.result).acquired = summary.acquired;
  for (size_t index = 0; index < std::min(operands.size(), Parameters().size()); ++index) {
    const ir::Register argument = operands[index].value;
    if (hands_out && summary.filled[index]) {
      group(argument).acquired = summary.acquired;
      group(call.result).is_status = true;
    }
    if (summary.released[index]) group(argument).is_released = true;
    // What a method returns of its object is no part of what it was given.
    const bool is_object = index == 0 && has_this(*callee.function);
    if (summary.returned[index] && !is_object) merge(call.result, argument);
    if (call.op == Op::Construct && !is_object && group(argument).acquired != nullptr)
      merge(operands[0].value, argument);
  }
}

}  // namespace torchleak::native
