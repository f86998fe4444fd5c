// What the source alone says that an expression is.
#pragma once

#include <algorithm>
#include <memory>

#include "analysis/models/models.h"
#include "analysis/python/index/program.h"

namespace torchleak {

struct Type {
  enum class Kind : uint8_t {
    Unknown,
    Package,    // one of the project's
    Library,    // a dotted name outside the project, with its model if it has one
    Function,   // `code`, less any decorators
    Method,     // the same, with its first argument bound
    Class,      // `code` is its body
    Instance,   // of that class, or of a subclass
    Made,       // by calling the library's `name`
    Container,  // a display or a comprehension
  };

  Kind kind = Kind::Unknown;
  ir::Shape shape = ir::Shape::List;
  // The call that made it had arguments past the first, as a bounded `deque` has.
  bool has_options = false;
  const Code* code = nullptr;
  const Package* package = nullptr;
  const Api* api = nullptr;
  Symbol name;

  explicit operator bool() const { return kind != Kind::Unknown; }
  bool is_callable() const { return kind == Kind::Function || kind == Kind::Method; }
};

}  // namespace torchleak
