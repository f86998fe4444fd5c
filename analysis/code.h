// A file, a function and an instruction, as the analyses of both languages refer to them.
#pragma once

#include <unordered_map>

#include "core/ir.h"

namespace torchleak {

struct Package;

// Tests and examples show how code can be used, not how often it is.
enum class Role : uint8_t { Library, Example, Test };

struct Unit {
  Source source;
  ir::File ir;
  Role role = Role::Library;
};

// A function, class body or top level, with its place in the project.
struct Code {
  // Among the functions of its file, for Python; of the project, for native code.
  uint32_t index = 0;
  uint32_t file = 0;
  const Code* parent = nullptr;
  const Package* package = nullptr;

  // The rest is there once its file has been opened.
  const Unit* unit = nullptr;
  const ir::Function* function = nullptr;
  // The `Closure` or `Class` instruction in the parent.
  const ir::Instruction* definition = nullptr;
  // For top levels and class bodies: the stores that bind each name, in order.
  std::unordered_map<Symbol, std::vector<const ir::Instruction*>> bindings;

  bool is_class() const { return function->kind == ir::FunctionKind::ClassBody; }
  bool is_method() const { return parent != nullptr && parent->is_class(); }
};

// The text of the innermost statement at the end of a compound one.
std::string_view last_statement_of(const Code& code, const ir::Statement& compound);

// An instruction in the project. It is null for what a framework or an unseen caller does.
struct Site {
  const Code* code = nullptr;
  const ir::Instruction* instruction = nullptr;

  bool operator==(const Site&) const = default;
  Location location() const;
  // Its place among the function's instructions.
  uint32_t index() const;
  std::span<const ir::Operand> operands() const;
};

}  // namespace torchleak
