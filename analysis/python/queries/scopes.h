// Where a moment of the run lies: in which calls, hooks and files.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

struct CallSite {
  Location location;
  Symbol callee;
};

class ScopeQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // A scope is inside itself.
  bool is_inside(ScopeId inner, ScopeId outer) const { return timeline_.is_inside(inner, outer); }
  // The innermost call of a function around the scope, if any.
  ScopeId call_around(ScopeId scope) const { return timeline_.enclosing(scope, ScopeKind::Call); }
  // The innermost call of a module around the scope, if any.
  ScopeId forward_around(ScopeId scope) const { return timeline_.enclosing(scope, ScopeKind::Forward); }
  bool is_in_forward(ScopeId scope) const { return static_cast<bool>(forward_around(scope)); }
  // A hook is running, and was fired inside `limit` if one is given.
  bool is_in_hook(ScopeId scope, ScopeId limit = {}) const;
  // The innermost call around it is a method's.
  bool is_in_method(ScopeId scope) const {
    return call_around(scope) && timeline_[call_around(scope)].callee->is_method();
  }
  // An `__init__` is running, and was called inside `outer`.
  bool is_in_constructor(ScopeId scope, ScopeId outer) const;
  // It only builds the instance that a method is analysed on, or a definition that is needed.
  bool is_in_setup(ScopeId scope) const;
  // The call, or the header of the construct.
  Location location_of(ScopeId scope) const { return timeline_[scope].location; }
  // The calls in the source that lead from `outer` to `scope`, innermost first.
  std::vector<CallSite> calls_between(ScopeId scope, ScopeId outer) const;
  // The files of the calls that lead to `scope`.
  std::vector<const Source*> sources_around(ScopeId scope) const;
  // The innermost call around the scope whose method was chosen by its name alone, if any.
  ScopeId guess_around(ScopeId scope) const;
};

}  // namespace torchleak
