// The conditions around an instruction, as they are written.
#include <algorithm>

#include "analysis/native/survey.h"
#include "core/among.h"
#include "core/scanner.h"

namespace torchleak::native {
namespace {

using ir::Op;

const ir::Parameter* unchanged_argument(const ir::Function& function, ir::Register value) {
  const auto parameter = std::ranges::find(function.parameters, value,
                                           [](const ir::Parameter& one) { return one.binding.result; });
  const auto changes_it = [&](const ir::Instruction& use) {
    return (use.op == Op::Store || use.op == Op::AddressOf) && function.operands_of(use)[0].value == value;
  };
  const bool is_kept =
      parameter != function.parameters.end() && std::ranges::none_of(function.instructions, changes_it);
  return is_kept ? &*parameter : nullptr;
}

// A flag, or a number against a limit. A test for zero or null may say that there is nothing to release.
bool tests_arguments(const ir::Function& function, const ir::Instruction& test) {
  if (test.op == Op::Constant) return test.name.text() != "0" && test.name.text() != "1";
  if (test.op != Op::Compare && test.op != Op::Not && test.op != Op::Branch) return false;
  size_t arguments = 0;
  for (const ir::Operand& operand : function.operands_of(test)) {
    if (!operand.value.is_variable()) continue;
    const ir::Parameter* argument = unchanged_argument(function, operand.value);
    if (argument == nullptr || argument->type.empty() || ++arguments > 1) return false;
    const std::string_view type = argument->type[0].text();
    if (test.op != Op::Compare && type != "bool" && type != "_Bool") return false;
  }
  return true;
}

}  // namespace

bool is_unguarded(const Site& site) {
  return std::ranges::none_of(site.code->function->statements, [&](const ir::Statement& around) {
    return around.range.contains(site.instruction->range) &&
           (!around.header.contains(site.instruction->range) ||
            site.code->unit->source.slice(around.range).starts_with("switch"));
  });
}

bool has_jump_between(const Site& first, const Site& last) {
  const std::vector<ir::Statement>& statements = first.code->function->statements;
  const auto begins_with = [&](const ir::Statement& statement,
                               std::initializer_list<std::string_view> words) {
    const std::string_view text = first.code->unit->source.slice(statement.range);
    return is_among(leading_word(text), words);
  };
  return std::ranges::any_of(statements, [&](const ir::Statement& jump) {
    const auto ends_it = [&](const ir::Statement& inner) {
      return inner.range.contains(jump.range) && !inner.range.contains(last.instruction->range) &&
             begins_with(inner, {"do", "for", "switch", "while"});
    };
    return first.instruction->range < jump.range && jump.range < last.instruction->range &&
           begins_with(jump, {"break", "continue"}) && std::ranges::none_of(statements, ends_it);
  });
}

bool is_guarded_by_arguments(const Site& site) {
  const ir::Function& function = *site.code->function;
  for (const ir::Statement& around : function.statements) {
    if (!around.range.contains(site.instruction->range) || around.header.contains(site.instruction->range)) {
      const bool is_switch = site.code->unit->source.slice(around.range).starts_with("switch");
      if (is_switch && around.range.contains(site.instruction->range)) return false;
      continue;
    }
    for (const ir::Instruction& test : function.instructions) {
      if (!test.range.empty() && around.header.contains(test.range) && !tests_arguments(function, test))
        return false;
    }
  }
  return true;
}

}  // namespace torchleak::native
