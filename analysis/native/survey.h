// Everything that the analysis of a project's native code found.
#pragma once

#include "analysis/native/cells.h"
#include "analysis/native/program.h"

namespace torchleak::native {

struct Acquisition {
  const Api* api = nullptr;
  // From the entry's own call down to the library's.
  std::vector<Site> calls;
  // Which of them is made by the code that should have released it.
  size_t owner = 0;
  bool is_in_loop = false;
  // Where a tensor or a capsule was made over it with no deleter.
  Site wrapped_at;
  bool is_in_capsule = false;
  // A callee makes it in place of a pointer that the entry was not given.
  bool is_a_fallback = false;

  const Site& site() const { return calls[owner]; }
};

enum class Way : uint8_t {
  Never,        // no path releases it or hands it on
  Exit,         // one way out of the function never does
  Skipped,      // a condition skips the release
  Overwritten,  // its only pointer is replaced
  NextCall,     // calling the function again replaces it
  Member,       // it is kept in a member that nothing releases
  Field,        // it is left in a field of the caller's struct, which nothing releases
  Python,       // it is returned to Python as a bare address
};

struct Loss {
  Acquisition acquisition;
  Way way = Way::Never;
  // The exit or the overwrite.
  Site where;
  Site thrown_at;
  // The variable that holds it on the way out, or the member.
  Symbol holder;
  const ir::Instruction* declaration = nullptr;
  // No other way out loses it; for the next call, none keeps it.
  bool is_only_exit = false;
  // Some paths get to the same exit without trying to acquire it; or having failed to.
  bool is_conditional = false;
  bool may_have_failed = false;
  // The way out reports an error.
  bool is_on_failure = false;
  // The exception reports a library call that failed, as opposed to a bad argument.
  bool follows_failed_call = false;
  // The return is taken because acquiring something else failed.
  bool follows_failed_acquisition = false;
  // Other paths release it, so the function acquires one on every call.
  bool is_scratch = false;
  // For a member: all the keys that it is kept under, and a method that would release it but has no caller.
  std::vector<MemberKey> keys;
  const Code* unused_teardown = nullptr;
  // For a field: the others that the same function fills.
  std::vector<MemberKey> siblings;
  // Something releases another member of its class or struct.
  bool has_teardown = false;
  // The conditions for acquiring and releasing it test nothing but the function's arguments.
  bool is_up_to_the_caller = false;
  // Only a `continue` or a `break` can have passed its release.
  bool is_jumped_over = false;
  bool follows_failed_realloc = false;
  // It is in a member of an object whose constructor throws.
  bool is_half_built = false;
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
  MemberKey key;
  // The class of the method that does so to its own object.
  Symbol owner;
  const Code* entry = nullptr;
  // It is only copied to this member, and shares its fate.
  MemberKey copied_to;
  // The call is known to release.
  bool is_certain = false;

  bool operator==(const MemberUse&) const = default;
};

struct GrowingTable {
  Site addition;
  // As messages name an entry.
  std::string what;
};

struct Survey {
  std::vector<Loss> losses;
  std::vector<UnorderedFree> unordered_frees;
  std::vector<GraphCycle> cycles;
  // They have static storage, and nothing ever removes an entry.
  std::vector<GrowingTable> growing_tables;
  std::vector<MemberUse> member_releases;
  // Some code frees the memory of a tensor by hand.
  bool frees_tensor_data = false;
  // Members that hold a resource which nothing is sure to release, and those that they are copied to.
  std::unordered_set<Symbol> open_fields;
  // Classes whose users have to call a teardown method.
  std::unordered_set<Symbol> classes_to_close;
  // What would be lost if the code that has not been parsed releases nothing.
  bool has_bare_capsules = false;
  std::vector<const Code*> binders_of_addresses;
  // Functions with too many paths to follow.
  std::vector<const Code*> abandoned;
};

// What exploring one entry gave, and the meaning of each function that it followed.
struct Exploration {
  Survey found;
  std::unordered_map<const Code*, Digest> followed;
};

// Entries whose explorations still hold are not explored again.
using Explorations = std::unordered_map<const Code*, Exploration>;

Survey survey(const Program& program, const torchleak::Models& models, unsigned jobs, Explorations& known);

// members.cpp
// Drops the losses of members and fields that something releases, and lists the rest in `open_fields`.
void drop_released_members(const Program& program, Survey& all);
void drop_doubtful_members(const Program& program, Survey& all);

// bindings.cpp
// Keeps a bare address or a capsule that goes to Python only if nothing can take it back and release it.
void drop_what_python_returns(const Program& program, Survey& all);

// guards.cpp
// Every condition around the instruction tests nothing but arguments that the function never changes.
bool is_guarded_by_arguments(const Site& site);
// No condition is around it.
bool is_unguarded(const Site& site);
// A `continue` or a `break` lies between two places in one function, and would pass the last.
bool has_jump_between(const Site& first, const Site& last);

// tables.cpp
std::vector<GrowingTable> find_growing_tables(const Program& program);
// It compares a member or a global by size, and then sets it, as a buffer that grows on demand does.
bool grows_on_demand(const ir::Function& function);

}  // namespace torchleak::native
