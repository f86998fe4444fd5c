// Names objects and references as the user wrote them.
#pragma once

#include <string>

#include "analysis/python/queries/queries.h"

namespace torchleak {

// Source text in backticks, on one line and of bounded length.
std::string quoted(const Location& location);
std::string quoted(Symbol name);
// The operand at `index`, or the whole instruction if there is none.
Location operand_location(const Site& site, size_t index);
// The expression that a store or an append stores; for `a += b`, that is `b`.
const ir::Operand* stored_operand(const Site& site);
// Null if the statement stores a whole container's entries.
const ir::Operand* stored_operand(const Edge& store);

class Phrasing {
 public:
  explicit Phrasing(const Heap& heap) : heap_(heap) {}

  // "`self.history`"
  std::string holder(EdgeId store) const;
  // "the `Trainer` instance", "the lambda", "`hidden`"
  std::string name(ObjectId object) const;
  // The name under which the last step of a path holds its end.
  std::string end_of(const Path& path) const;
  // One step for each reference that stands in the source.
  std::vector<TraceStep> steps(const Path& path) const;

 private:
  std::optional<TraceStep> step(EdgeId id) const;

  const Heap& heap_;
};

}  // namespace torchleak
