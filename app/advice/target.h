// Tells from two searches which link of a chain grows, and what the source calls it.
#pragma once

#include "analysis/python/holders/holder_uses.h"
#include "app/advice/measured_sources.h"

namespace torchleak {

struct Target {
  const runner::Way* way = nullptr;
  // The links to the object that grows: a container that gains entries, or else the way's end.
  std::span<const runner::Link> links;
  // That container's, or null.
  const runner::Link* entry = nullptr;
  // From an entry to the way's end.
  std::span<const runner::Link> inner;
  // As the user would write it.
  std::string name;

  bool ends_in(runner::LinkKind kind) const { return !links.empty() && links.back().kind == kind; }
};

// Nothing if the trace does not describe the holder's chain.
std::optional<Target> target_of(const runner::GrowingHolder& holder);
// Nothing if no name in the sources leads to it.
std::optional<HolderPath> path_to(const Target& target, MeasuredSources& sources);

}  // namespace torchleak
