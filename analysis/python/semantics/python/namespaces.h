// Imports and global names. A name in another module is evaluated when it is first used.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Namespaces : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  ObjectId namespace_of(const Package& package);
  ObjectId external(Symbol name);
  ObjectId import_module(const Code& importer, const ir::Instruction& instruction);
  void import_if_rebound(const ir::Instruction& store);
  Value load_global(Symbol name);
  Value module_member(ObjectId module, Symbol name);
  Value declared_member(ObjectId owner, Symbol name);
  Value evaluate_definition(const Code& code, ObjectId owner, const ir::Instruction& instruction);

 private:
  ObjectId submodule(ObjectId parent, Symbol name);
  Value wildcard_member(const Code& module, Symbol name);
  Value evaluate_backwards(const ir::Instruction& user, ir::Register value);

  // Objects that must be the same each time they are asked for.
  std::unordered_map<const Package*, ObjectId> by_package_;
  SymbolMap<ObjectId> externals_;
  // Stores being evaluated on demand, and modules being searched for a wildcard's names.
  std::vector<const ir::Instruction*> open_definitions_;
  std::vector<const Code*> open_wildcards_;
};

}  // namespace torchleak
