// Works out the type of a name, a field or a call from imports, definitions, annotations and assignments.
#pragma once

#include "analysis/python/index/type.h"

namespace torchleak {

class Index;

// For one question at a time. Where several types are possible, it gives one of them.
class Resolver {
 public:
  // With `only_file`, what other files define stays unknown, and they are not opened.
  explicit Resolver(Index& index, std::optional<uint32_t> only_file = {});

  Type value(const Code& code, ir::Register value);
  Type result(const Code& code, const ir::Instruction& instruction);
  // Of a package, a class or an instance.
  Type member(const Type& owner, Symbol name);
  Type global(const Code& code, Symbol name);
  // What a value with that annotation is.
  Type declared(const Code& code, const ir::TypeName& annotation);

  // The index remembers these two; ask it instead.
  Type field(const Code& body, Symbol name);
  Type returned(const Code& function);

 private:
  class Step;

  Type follow(const Code& code, const ir::Instruction& instruction);
  Type variable(const Code& code, ir::Register variable);
  Type cell(const Code& code, uint32_t index);
  Type parameter(const Code& code, const ir::Parameter& parameter);
  Type stored(const Code& code, const ir::Instruction& store);
  Type bound(const Code& scope, Symbol name);
  Type imported(const Code& code, const ir::Instruction& import);
  Type library(Symbol name) const;
  Type package_member(const Package& package, Symbol name);
  bool imports_child(const Code& top, Symbol name);
  Type class_member(const Code& body, Symbol name, bool is_on_instance, size_t skipped = 0);
  Type call(const Type& callee, size_t arguments);
  Type inferred_field(const Code& body, Symbol name);
  Type inferred_result(const Code& function);

  friend class Index;

  Index& index_;
  const Program& program_;
  const Models& models_;
  std::optional<uint32_t> only_file_;
  // While the index itself computes an answer, it must not be asked for one that could lead back there.
  bool may_ask_types_ = true;
  bool may_ask_lineage_ = true;
  int depth_ = 0;
  int steps_ = 0;
};

// Of a `Call` or a `CallMethod`.
Type callee_of(Resolver& resolver, const Code& code, const ir::Instruction& call);
// The decorators of a definition, innermost first, as values of the code around it.
std::vector<ir::Register> decorators_of(const Code& code);
// The value is a method's first parameter, in the method or in a function inside it.
const Code* class_of_receiver(const Code& code, ir::Register value);

}  // namespace torchleak
