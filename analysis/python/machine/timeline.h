// When things happen in a run: the tree of calls, loop passes and branches around each operation.
#pragma once

#include "analysis/python/index/program.h"

namespace torchleak {

using ScopeId = Id<struct ScopeTag>;
using ObjectId = Id<struct ObjectTag>;

struct Moment {
  Site site;
  uint32_t time = 0;
  ScopeId scope;
};

enum class ScopeKind : uint8_t {
  Root,
  Setup,  // building the instance that a method is analysed on, or a definition that is needed
  Call,
  Loop,
  Pass,
  Arm,
  Guarded,
  Handler,
  Cleanup,
  Retry,    // a call that a decorator makes again if it runs out of memory
  Hook,     // a hook being fired
  Forward,  // a module being called
};

// Why a loop is believed to repeat.
enum class RepeatReason : uint8_t {
  Structure,  // over layers, parameters or a literal: a fixed amount of work
  Visible,    // a loop in the source
  Framework,  // a framework calls it on every step
  Assumed,    // library code with no visible caller
};

struct Scope {
  ScopeKind kind = ScopeKind::Root;
  RepeatReason reason = RepeatReason::Visible;
  bool is_second_pass = false;
  // The loop counts, or goes over batches.
  bool is_over_steps = false;
  bool is_over_range = false;
  bool is_over_loader = false;
  // Its body can leave it, by `break` or `return`.
  bool has_way_out = false;
  // Nothing ends it but an exception.
  bool is_endless = false;
  // An arm for one of the several things that a value may be.
  bool is_guess = false;
  // The guess is that a receiver has the class which defines a method of that name.
  bool is_by_name = false;
  uint32_t depth = 0;
  ScopeId parent;
  // An ancestor at a distance that lets any other be reached in logarithmic time.
  ScopeId jump{0};
  // The other arm of the same branch, or the code that a handler guards.
  ScopeId partner;
  // The innermost scope, this one included, that might not have run.
  ScopeId condition;
  // The innermost loop around it.
  ScopeId loop;
  // The call, or the header of the construct.
  Location location;
  const Code* callee = nullptr;
  // A call's frame, a hook's callable, or the module being called.
  ObjectId subject;
  uint32_t begin = 0;
  uint32_t end = UINT32_MAX;
};

class Timeline {
 public:
  static constexpr ScopeId kRoot{0};

  Timeline() : scopes_(1) {}
  const Scope& operator[](ScopeId id) const { return scopes_[id.index()]; }
  Scope& operator[](ScopeId id) { return scopes_[id.index()]; }
  size_t size() const { return scopes_.size(); }

  ScopeId open(Scope scope, bool is_conditional);

  // A scope is inside itself.
  bool is_inside(ScopeId inner, ScopeId outer) const;
  ScopeId common_ancestor(ScopeId first, ScopeId second) const;
  // The innermost scope of that kind around `scope`, stopping short of `limit`.
  ScopeId enclosing(ScopeId scope, ScopeKind kind, ScopeId limit = {}) const;
  bool is_in_second_pass(ScopeId scope) const;
  bool is_in_guess(ScopeId scope) const;
  // The pass of `loop` that holds `scope`, if any.
  ScopeId pass_of(ScopeId scope, ScopeId loop) const;

  // They lie in the two arms of one branch.
  bool are_exclusive(ScopeId first, ScopeId second) const;
  // Whether `earlier` has certainly run once `later` does. What an earlier pass of a loop might have
  // done counts as done, so that once-only guards and periodic resets are believed.
  bool surely_precedes(ScopeId earlier, ScopeId later) const;

 private:
  std::pair<ScopeId, ScopeId> fork_of(ScopeId first, ScopeId second) const;
  ScopeId ancestor_at(ScopeId scope, uint32_t depth) const;

  std::vector<Scope> scopes_;
};

}  // namespace torchleak
