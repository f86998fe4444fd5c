// What the whole project does with each name, for code whose callers or receivers are unknown.
#pragma once

#include <span>

#include "analysis/models.h"
#include "analysis/program.h"

namespace torchleak {

class NameIndex {
 public:
  // A place that empties, shrinks or rebinds a field or a global.
  struct Reset {
    const Code* code = nullptr;
    // The field belongs to the method's own instance.
    bool is_on_self = false;
    // It deletes the name or binds it to `None`.
    bool clears = false;
  };

  NameIndex(const Program& program, const Models& models);

  // Constructors and top levels, which only set things up, are left out.
  std::span<const Reset> resets_of(Symbol name) const;
  // The only method of that name in the project, or null.
  const Code* only_method(Symbol name) const;
  bool is_overridden(Symbol method) const {
    return methods_.contains(method) && only_method(method) == nullptr;
  }
  // Whether library code other than the function itself uses its name.
  bool is_mentioned(const Code& code) const;

 private:
  void add_resets(const Code& code, const ir::Instruction& instruction, const Models& models);

  std::unordered_map<Symbol, std::vector<Reset>> resets_;
  // Null where there are several.
  std::unordered_map<Symbol, const Code*> methods_;
  std::unordered_map<Symbol, const Code*> mentions_;
};

}  // namespace torchleak
