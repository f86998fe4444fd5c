// The native functions of a project that have been parsed, and what each call in them means.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_set>

#include "analysis/models/models.h"
#include "analysis/native/flow.h"
#include "analysis/native/spelling.h"
#include "core/digest.h"

namespace torchleak::native {

// A name that more classes define is not resolved by that name alone.
inline constexpr size_t kMaxOwners = 8;

// At most one is set. With neither, nothing is known about the call.
struct Callee {
  const Code* code = nullptr;
  const Api* api = nullptr;
};

// What a function can do. All but the last include what it calls.
enum class Ability : uint8_t { Acquires, Releases, Leaves, UsesAutograd };

// What the text of the whole project says, so that no answer depends on which files were parsed. The names
// are unqualified.
struct ProjectText {
  std::function<bool(Symbol)> is_mentioned;
  // How many classes define a function of that name; all free functions count as one.
  std::function<size_t(Symbol)> count_owners;
  // `pack_destroy` for `pack_create`, if the project has that word.
  std::function<Symbol(Symbol)> destroyer_of;
};

// Only `set_units` changes it, so threads share it freely.
class Program {
 public:
  Program(const torchleak::Models& models, ProjectText text)
      : models_(models.native()), names_(models.names()), text_(std::move(text)) {}

  // Every unit, `Code` and `Api` that it has had stays valid, so what was found in them can be used again.
  void set_units(const std::vector<std::shared_ptr<const Unit>>& units);

  const std::vector<const Unit*>& units() const { return units_; }
  const std::vector<std::reference_wrapper<const Code>>& codes() const { return codes_; }
  const Models& models() const { return models_; }
  const LibraryNames& names() const { return names_; }
  const ProjectText& text() const { return text_; }
  const Code& lambda(const Code& owner, uint32_t function_index) const;
  Callee callee_of(const ir::Instruction& call) const;
  // For a call through a pointer to the function of that name.
  Callee find(const Code& caller, const ir::Instruction& call, size_t arguments) const;
  // For a virtual call that several definitions may answer.
  std::span<const Code* const> overriders_for(const ir::Instruction& call) const;
  std::span<const Code* const> methods_of(Symbol class_name) const;
  Flags<Ability> abilities_of(const Code& code) const { return abilities_[code.index]; }
  const Summary& summary_of(const Code& code) const { return summaries_[code.index]; }
  // It changes with anything that following the function would ask. 0 if its unit is gone.
  Digest meaning_of(const Code& code) const;
  // It gives its caller a resource to release, and not one that it only lends.
  bool hands_out(const Code& code) const;
  // Recovery dropped a call in it that may release what it does not name.
  bool has_lost_a_release(const Code& code) const;
  bool is_mentioned(const Code& code) const;
  // It is `main`, or sets a module up. The lambdas that it binds run on every call.
  bool runs_once(const Code& code) const;
  bool is_singleton(Symbol class_name) const { return singletons_.contains(class_name); }

 private:
  using Codes = std::vector<const Code*>;

  Codes definitions_for(const Code& caller, const ir::Instruction& call, size_t arguments) const;
  const Api* model_for(const ir::Instruction& call) const;
  void resolve_calls();
  void summarize();
  Flags<Ability> own_abilities(const Code& code, Codes& callees) const;
  void spread_abilities();

  std::vector<const Unit*> units_;
  const Models& models_;
  const LibraryNames& names_;
  ProjectText text_;
  std::map<std::shared_ptr<const Unit>, std::vector<Code>> all_codes_;
  std::vector<std::reference_wrapper<const Code>> codes_;
  std::unordered_map<Symbol, Codes> by_name_;
  std::unordered_map<Symbol, Codes> by_class_;
  std::unordered_map<const ir::Instruction*, Callee> callees_;
  std::unordered_map<const ir::Instruction*, Codes> overriders_;
  std::deque<Api> inferred_;
  std::vector<Summary> summaries_;
  std::vector<Flags<Ability>> abilities_;
  std::unordered_set<Symbol> singletons_;
};

bool names_a_callee(const ir::Instruction& instruction);

}  // namespace torchleak::native
