// What --peak recorded: the lifetimes of tensors' blocks, and who was seen to hold them. Times count
// allocations.
#pragma once

#include <map>
#include <vector>

#include "runner/trace/chain.h"
#include "runner/trace/source_line.h"

namespace torchleak::runner {

using Time = int64_t;

struct Lifetime {
  enum Flag : uint8_t { OnDevice = 1, Input = 2, Saved = 4, Gradient = 8, Shared = 16, Computed = 32 };

  Time birth = 0;
  // The last time at which it was live. For a block that was never freed, the end of the journal.
  Time death = 0;
  double size = 0;
  size_t site = 0;
  size_t flags = 0;
  // These stand for the code that made it, and for that with the code that last used it.
  size_t origin = 0;
  size_t state = 0;
  Time last_use = 0;
  SourceLine last_used_at;
  // The longest time between two uses.
  Time gap_start = 0;
  Time gap_length = 0;
  Time last_backward_use = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool is_last_read_by_backward() const { return has(Saved) && last_backward_use == last_use; }
};

// Another variable that leads to the same block, and the part of the chain at which it comes in.
struct OtherHolder {
  std::string variable;
  std::string joins;
};

// The lines on which the code of a function or a module names one variable.
struct Mentions {
  // The first and last lines.
  using Lines = std::pair<uint32_t, uint32_t>;

  Lines code;
  std::vector<uint32_t> loads;
  std::vector<uint32_t> stores;
  std::vector<Lines> loops;
};

struct SeenHolder {
  Chain chain;
  std::string expression;
  // The start of the chain, up to the first object that exists for its tensors: a container, a module and so
  // on.
  std::string whole;
  bool is_own = false;
  std::vector<OtherHolder> others;
  // Of its first variable. Empty if they are not known.
  Mentions mentions;
};

struct Sighting {
  enum Role : uint8_t {
    Parameter = 1,
    OptimizerState = 2,
    Gradient = 4,
    Saved = 8,
    Buffer = 16,
    Argument = 32,
    Replaced = 64,
    InArray = 128
  };

  Time birth = 0;
  // As it was at the search.
  Time last_use = 0;
  size_t roles = 0;
  // Among the search's holders, from 1; 0 for a small block.
  size_t holder = 0;
  // The bytes that small views show of it, if nothing else refers to it; else 0.
  double shown = 0;

  bool has(Role role) const { return (roles & role) != 0; }
};

struct Search {
  Time time = 0;
  std::vector<SeenHolder> holders;
  std::vector<Sighting> blocks;
  // By birth, for the largest blocks: the chain with all its indexes and keys.
  std::map<Time, std::string> expressions;
};

struct Journal {
  Time end = 0;
  // The program ran to its end, so what it had not read again it never would.
  bool is_whole = false;
  // Empty if the uses of tensors were seen.
  std::string why_no_uses;
  // The first and last times of the stretches for which every live block is there, in order.
  std::vector<std::pair<Time, Time>> windows;
  // By birth.
  std::vector<Lifetime> lifetimes;

  // Null if it was not kept.
  const Lifetime* born_at(Time birth) const;
};

}  // namespace torchleak::runner
