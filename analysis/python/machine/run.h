// Everything that interpreting one entry point found out. Checks query this and nothing else.
#pragma once

#include "analysis/limit.h"
#include "analysis/python/machine/heap.h"

namespace torchleak {

// What an entry's callers are known, or assumed, to do.
struct CallerContext {
  bool repeats = true;
  bool gradients = true;

  bool operator==(const CallerContext&) const = default;
};

struct Entry {
  const Code* code = nullptr;
  CallerContext context;
};

struct Registration {
  Effect kind = Effect::ForwardHook;
  // A module, tensor or graph node; a registry for a global hook.
  ObjectId target;
  ObjectId callable;
  ObjectId handle;
  EdgeId edge;
  Moment moment;
  // A module's backward hook, copied into the graph of one of its outputs.
  bool is_implied = false;
  bool has_fired = false;
  bool takes_keywords = false;
};

struct BackwardPass {
  Moment moment;
  // The graph that it goes through, sorted.
  std::vector<ObjectId> reached;
  bool creates_graph = false;
  bool retains_graph = false;
  bool may_create_graph = false;
  bool may_retain_graph = false;
  // False for `autograd.grad`.
  bool fills_grad_fields = true;
  // No visible code runs it.
  bool is_assumed = false;

  bool reaches(ObjectId object) const { return std::ranges::binary_search(reached, object); }
};

// One call of an autograd Function.
struct AutogradCall {
  ObjectId context;
  ObjectId function_class;
  // Those that have the context as their `grad_fn`.
  std::vector<ObjectId> outputs;
  Moment moment;
  bool gradients = true;
  bool returns_several = false;
  // Where its `backward` ran, if it did.
  ScopeId backward;
  bool backward_is_assumed = false;
  // The saved input that `backward` returned, and where.
  ObjectId returned_input;
  Site returned_at;

  // As opposed to something that `forward` made.
  bool is_input(const Object& object) const {
    return object.born.time < moment.time || object.has(Trait::Borrowed);
  }
};

enum class EventKind : uint8_t {
  ModuleCall,  // other: the module or an ancestor, if that was in evaluation mode
  OptimizerStep,
  ZeroGrad,
  Returned,      // a watched object
  Packed,        // subject: the pack hook's argument; other: what it returned
  GatherBegan,   // subject: what was gathered
  GatherEnded,   // the same subject
  CachedCall,    // subject: the cache; other: an argument
  CallbackKept,  // subject: the callable; other: the registry
  Caught,        // subject: the exception
  FinalizerSet,  // subject: the callable; other: the object it waits for
  LibraryCycle,  // subject: a result that a cycle inside the library also holds
  Collected,     // the garbage collector was run
  CacheEmptied,  // torch's allocator was asked to give back what is free
  Unbound,  // subject: what a name lost by `del`, `None` or a move to the host; other: an attribute's owner
  MovedToHost,     // subject: a model or a tensor
  WeakEntry,       // subject: the value of an entry whose key is weak; other: the key
  HooksRemoved,    // by a function, whether or not the run can tell which
  Sliced,          // subject: a piece of a list; other: the list
  MemberReplaced,  // subject: a module or the like, in which a computed name is set
  MemberDeleted,   // subject: a module
  ClosureMade,     // subject: a nested function
  Enlarged,        // subject: a new tensor; other: a global or an attribute that it contains, and exceeds
};

struct Event {
  EventKind kind = EventKind::ModuleCall;
  ObjectId subject;
  ObjectId other;
  // What a module or a cached function returned.
  ObjectId result;
  Moment moment;
};

// A call that makes or uses a library's keeper.
struct KeeperCall {
  enum class Kind : uint8_t { Make, Add, Step, Release };

  Kind kind = Kind::Make;
  // Null for a release by code that was not followed, which may be of any keeper.
  const Keeper* keeper = nullptr;
  ObjectId holder;
  std::vector<ObjectId> arguments;
  // Its options stop the growth, or may.
  bool is_bounded = false;
  // What the source says of its first argument.
  bool is_given_a_loader = false;
  Moment moment;
};

// A function that was interpreted as part of the run.
struct Visit {
  const Code* code = nullptr;
  ScopeId scope;
  // Its first argument.
  ObjectId receiver;
  bool gradients = true;
  // It is a method that another called on their common receiver.
  bool is_internal = false;
  // What its own text shows may be hidden by this caller's arguments.
  bool needs_own_run = false;
  // None of the calls under it was cut short.
  bool is_complete = true;
  // Of the `return` statements that it reached, the last in the source.
  const ir::Instruction* last_return = nullptr;
  Value result;
};

// The code that a run entered. What else it read is in the `ReadLog`.
struct Dependencies {
  std::vector<uint32_t> files;
  // Those whose IR may have been read. Of the rest of a file only the skeleton counts.
  std::vector<const Code*> codes;
  // Attributes of a package that were sought among its files. Imports are part of their file.
  std::vector<Symbol> submodules;

  void add(const Dependencies& other);
  void remove_duplicates();
};

// The first place where a limit left something out.
struct Cut {
  Limit limit = Limit::Steps;
  Location location;
};

struct Run {
  Entry entry;
  Timeline timeline;
  Heap heap;
  std::vector<Registration> registrations;
  std::vector<BackwardPass> backward_passes;
  std::vector<AutogradCall> applications;
  std::vector<Event> events;
  std::vector<KeeperCall> keeper_calls;
  std::vector<Visit> visits;
  // What the entry hands to its unseen caller.
  std::vector<ObjectId> results;
  // For each class object, itself and its bases in look-up order.
  std::unordered_map<ObjectId, std::vector<ObjectId>> lineages;
  // The entry is a method that a framework calls.
  const Callback* callback = nullptr;
  // It ran out of steps, and ignored the calls after that.
  bool is_abandoned = false;
  std::vector<Cut> cuts;
  Dependencies dependencies;
};

}  // namespace torchleak
