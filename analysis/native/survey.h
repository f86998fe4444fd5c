// Everything that the analysis of a project's native code found.
#pragma once

#include "analysis/code.h"
#include "analysis/native/program.h"

namespace torchleak::native {

struct Acquisition {
  const Api* api = nullptr;
  // From the entry's own call down to the library's.
  std::vector<Site> calls;
  // Which of them is made by the code that should have released it.
  size_t owner = 0;
  bool is_in_loop = false;
  // Where a tensor was made over it with no deleter.
  Site wrapped_at;

  const Site& site() const { return calls[owner]; }
};

enum class Way : uint8_t {
  Never,        // no path releases it or hands it on
  Exit,         // one way out of the function never does
  Skipped,      // a condition skips the release
  Overwritten,  // its only pointer is replaced
  NextCall,     // calling the function again replaces it
  Member,       // it is kept in a member that nothing releases
};

struct Loss {
  Acquisition acquisition;
  Way way = Way::Never;
  // The exit or the overwrite.
  Site where;
  Site thrown_at;
  // The variable that holds it on the way out, or the member's key.
  Symbol holder;
  const ir::Instruction* declaration = nullptr;
  // No other way out loses it; for the next call, none keeps it.
  bool is_only_exit = false;
  // Some paths get to the same exit without trying to acquire it; or having failed to.
  bool is_conditional = false;
  bool may_have_failed = false;
  // The exception reports a library call that failed, as opposed to a bad argument.
  bool follows_failed_call = false;
  // Other paths release it, so the function acquires one on every call.
  bool is_scratch = false;
  // For a member: all the keys that it is kept under, and a method that would release it but has no caller.
  std::vector<Symbol> keys;
  const Code* unused_teardown = nullptr;
};

struct UnorderedFree {
  Site allocation;
  Site free;
};

// A tensor that a node of its own graph holds.
struct GraphCycle {
  enum class Through : uint8_t { SavedData, Hook };

  Through through = Through::SavedData;
  Site site;
  // The return of the output, or the closure.
  Site related;
  // The captured variable.
  Symbol name;
  // It may be a tensor of indices, which has no graph.
  bool is_uncertain = false;
};

// Some code releases, or hands on, what a member holds.
struct MemberUse {
  Symbol key;
  // Empty if the class is not known.
  Symbol owner;
  const Code* entry = nullptr;
};

struct Survey {
  std::vector<Loss> losses;
  std::vector<UnorderedFree> unordered_frees;
  std::vector<GraphCycle> cycles;
  // Where a table of tensors with static storage gains an entry, and nothing ever removes one.
  std::vector<Site> growing_tables;
  std::vector<MemberUse> member_releases;
  // Some code frees the memory of a tensor by hand.
  bool frees_tensor_data = false;
  // Functions with too many paths to follow.
  std::vector<const Code*> abandoned;
};

Survey survey(const Program& program, const torchleak::Models& models, unsigned jobs);

// tables.cpp
std::vector<Site> find_growing_tables(const Program& program);
// It compares a member or a global by size, and then sets it, as a buffer that grows on demand does.
bool grows_on_demand(const ir::Function& function);

}  // namespace torchleak::native
