#include "core/ir.h"

#include <algorithm>

namespace torchleak::ir {

const Instruction* Function::definition_of(Register value) const {
  return value.kind == Register::Kind::Temporary ? &instructions[temporaries[value.index]] : nullptr;
}

std::span<const Instruction> Function::instructions_of(const Region& region) const {
  return std::span(instructions)
      .first(blocks[region.end_block.index() - 1].end_instruction)
      .subspan(blocks[region.first_block.index()].first_instruction);
}

const TypeName* Function::annotation_of(const Instruction& store) const {
  const auto index = static_cast<uint32_t>(&store - instructions.data());
  const auto found = std::ranges::lower_bound(annotations, index, {}, &Annotation::instruction);
  return found != annotations.end() && found->instruction == index ? &found->type : nullptr;
}

bool Function::is_statement(const Instruction& instruction) const {
  const auto found = std::ranges::lower_bound(statements, instruction.range.begin, {},
                                              [](const Statement& it) { return it.range.begin; });
  return found != statements.end() && found->range == instruction.range;
}

const Statement* Function::statement_at(Range range) const {
  const Statement* innermost = nullptr;
  for (const Statement& statement : statements) {
    if (statement.range.contains(range)) innermost = &statement;
  }
  return innermost;
}

const Function& File::function_at(Range range) const {
  const Function* innermost = &functions.front();
  for (const Function& function : functions) {
    if (innermost->range.contains(function.range) && function.range.contains(range) &&
        function.statement_at(range) != nullptr) {
      innermost = &function;
    }
  }
  return *innermost;
}

}  // namespace torchleak::ir
