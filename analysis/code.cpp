#include "analysis/code.h"

namespace torchleak {

Location Site::location() const {
  if (code == nullptr) return {};
  return {&code->unit->source, instruction != nullptr ? instruction->range : code->function->name_range};
}

uint32_t Site::index() const {
  return static_cast<uint32_t>(instruction - code->function->instructions.data());
}

std::span<const ir::Operand> Site::operands() const {
  return instruction != nullptr ? code->function->operands_of(*instruction) : std::span<const ir::Operand>();
}

std::string_view last_statement_of(const Code& code, const ir::Statement& compound) {
  return code.unit->source.slice(
      code.function->statement_at({compound.range.end - 1, compound.range.end})->range);
}

}  // namespace torchleak
