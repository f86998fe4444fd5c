// Finds the blocks that are held when the program has no more use for them, and who holds each.
#pragma once

#include "runner/peak/timeline.h"

namespace torchleak::runner {

enum class Reason : uint8_t {
  // A variable, an attribute or a container keeps it.
  Reference,
  Gradient,
  // An attribute of a custom Function's context.
  Context,
  // A graph that no backward pass uses, or one that outlives its pass.
  UnusedGraph,
  RetainedGraph,
  // A small view keeps the whole block.
  View,
  // A view keeps the memory that its base has given up.
  ReplacedStorage,
  Exception,
  Cycle,
};
std::string_view name_of(Reason reason);

// How the blocks that end in one state are kept. A change to the code releases them all.
struct Retainer {
  Reason reason = Reason::Reference;
  // Never null.
  const SeenHolder* holder = nullptr;
  // The shortest start of the holder's chain that leads to nothing which is still in use.
  std::string release;
};

struct Waste {
  const Block* block = nullptr;
  Retainer retainer;
  // Its own chain, with indexes and keys, where that is known.
  std::string_view expression;
  Time needed_until = 0;
  Moments moments;
  double bytes = 0;
  // For some steps.
  bool is_long_idle = false;
  // The run was cut short with the block live, so the program might have read it yet.
  bool was_cut_short = false;
};

// By birth. A block with no known holder is left out, as native code may read it unseen.
std::vector<Waste> find_waste(const Timeline& timeline);

}  // namespace torchleak::runner
