// The native files of a project, and what each call in them means.
#pragma once

#include <unordered_set>

#include "analysis/code.h"
#include "analysis/models/models.h"

namespace torchleak::native {

// "f" from "a::b::f".
Symbol last_part(Symbol name);
// "a::b" from "a::b::f".
Symbol owner_part(Symbol name);
bool has_this(const ir::Function& function);

// At most one is set. With neither, nothing is known about the call.
struct Callee {
  const Code* code = nullptr;
  const Api* api = nullptr;
};

// What a function can do. All but the last include what it calls.
enum class Ability : uint8_t { Acquires, Releases, Leaves, UsesAutograd };

// Immutable once built, so threads share it freely.
class Program {
 public:
  Program(std::vector<const Unit*> units, const torchleak::Models& models);

  const std::vector<const Unit*>& units() const { return units_; }
  const std::deque<Code>& codes() const { return codes_; }
  const Code& lambda(const Code& owner, uint32_t function_index) const;
  Callee callee_of(const ir::Instruction& call) const;
  // For a call through a pointer to the function of that name.
  Callee find(const Code& caller, const ir::Instruction& call, size_t arguments) const;
  Flags<Ability> abilities_of(const Code& code) const { return abilities_[code.index]; }
  // Recovery dropped a call in it that may release what it does not name.
  bool has_lost_a_release(const Code& code) const;
  // Some function calls, binds or lost a use of its name.
  bool is_mentioned(const Code& code) const { return mentioned_.contains(code.function->name); }
  // The files that define its methods.
  std::vector<const Source*> sources_of_class(Symbol name) const;
  // It is `main`, or sets a module up. The lambdas that it binds run on every call.
  bool runs_once(const Code& code) const;
  bool is_singleton(Symbol class_name) const { return singletons_.contains(class_name); }

 private:
  const Code* definition_for(const Code& caller, const ir::Instruction& call, size_t arguments) const;
  Flags<Ability> own_abilities(const Code& code, std::vector<const Code*>& callees) const;
  void spread_abilities();

  std::vector<const Unit*> units_;
  const Models& models_;
  const LibraryNames& names_;
  std::deque<Code> codes_;
  std::unordered_map<Symbol, std::vector<const Code*>> by_name_;
  std::unordered_map<const ir::Instruction*, Callee> callees_;
  std::vector<Flags<Ability>> abilities_;
  std::unordered_set<Symbol> mentioned_;
  std::unordered_set<Symbol> singletons_;
};

}  // namespace torchleak::native
