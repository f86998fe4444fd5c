// Names objects and references as the user wrote them.
#pragma once

#include <string>

#include "analysis/python/queries/loops.h"
#include "analysis/python/queries/retention.h"
#include "analysis/python/queries/scopes.h"
#include "analysis/python/queries/stores.h"

namespace torchleak {

// Source text in backticks, on one line and of bounded length.
std::string quoted(const Location& location);
std::string quoted(Symbol name);
// The operand at `index`, or the whole instruction if there is none.
Location operand_location(const Site& site, size_t index);
// The function or the method that the site calls.
std::string callee_of(const Site& site);
// What a framework or an unseen caller does has no line to point at.
inline bool stands_in_source(const Moment& moment) { return moment.site.instruction != nullptr; }

class Phrasing {
 public:
  Phrasing(const Heap& heap, const ScopeQueries& scopes, const LoopQueries& loops)
      : heap_(heap), scopes_(scopes), loops_(loops) {}

  // "`self.history`"
  std::string holder(const Store& store) const { return holder(store.id); }
  // The name or the attribute that the site assigns or deletes.
  static std::string target(const Site& site);
  // "the `Trainer` instance", "the lambda", "`hidden`"
  std::string name(ObjectId object) const;
  // The name under which the last step of a path holds its end.
  std::string end_of(const Path& path) const;
  // One step for each reference that stands in the source.
  std::vector<TraceStep> steps(const Path& path) const;
  // The calls that lead from `loop` to `scope`, and the loop itself if it stands in the source.
  std::vector<TraceStep> steps_to_loop(ScopeId scope, ScopeId loop) const;

 private:
  std::string holder(EdgeId store) const;
  std::optional<TraceStep> step(EdgeId id) const;

  const Heap& heap_;
  const ScopeQueries& scopes_;
  const LoopQueries& loops_;
};

}  // namespace torchleak
