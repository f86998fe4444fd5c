// What the rest of a project must know of a Python file, so that its IR is needed only by runs that enter it.
#pragma once

#include "analysis/models/models.h"
#include "analysis/python/index/parts.h"

namespace torchleak {

// When a function gets its turn as an entry. Likely callers go before likely callees, which saves work but
// does not change the outcome much.
enum class Round : uint8_t { TopLevels, Unmentioned, Public, Private, Constructors, Nested, Never };

struct Outline {
  struct Function {
    Symbol name;
    ir::FunctionId parent;
    // Never `Unmentioned`, which only the whole project can tell.
    Round round = Round::Never;
    bool is_method = false;
    // The field that a method such as `def items(self): return self._items` hands out.
    Symbol handed_out;
  };
  // A place that empties, shrinks or rebinds a field or a global.
  struct Reset {
    Symbol name;
    ir::FunctionId function;
    // The field belongs to the method's own instance.
    bool is_on_self = false;
    // It deletes the name or binds it to `None`.
    bool clears = false;

    bool operator==(const Reset&) const = default;
  };

  std::vector<Function> functions;
  Parts parts;
  std::vector<Symbol> imports;
  // Constructors and top levels, which only set things up, are left out.
  std::vector<Reset> resets;
  // The names that it uses, less a function's uses of its own.
  std::vector<Symbol> mentions;
  // Functions that use their own name, as an override does to call its base.
  std::vector<ir::FunctionId> self_mentions;
};

Outline outline_of(const Source& source, const ir::File& file, const Models& models);

}  // namespace torchleak
