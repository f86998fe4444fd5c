// The statements that store into a growing holder, and what to change.
#pragma once

#include <memory>

#include "core/finding.h"
#include "runner/trace/source_line.h"

namespace torchleak::runner {

enum class Shape : uint8_t { Graph, View, Container, Accumulation, Hooks, Cache, Library };

inline std::string_view name_of(Shape shape) {
  static constexpr std::array<std::string_view, 7> kNames{"graph", "view",  "container", "accumulation",
                                                          "hooks", "cache", "library"};
  return kNames.at(static_cast<size_t>(shape));
}

// The path of each source is absolute.
struct Advice {
  Shape shape = Shape::Container;
  // Never empty.
  std::vector<Location> statements;
  // Otherwise they are candidates, and there are no edits.
  bool is_certain = false;
  // For a library's holder, the user's own call that sets it up.
  std::optional<Location> call;
  // Whole sentences, which name the statements.
  std::string text;
  // In order, and in one file. They may change what the program computes.
  std::vector<Edit> edits;
  // It keeps the sources alive.
  std::shared_ptr<const void> sources;
};

inline SourceLine first_line_of(const Location& location) {
  return {location.source->path(), location.source->position(location.range.begin).line};
}

}  // namespace torchleak::runner
