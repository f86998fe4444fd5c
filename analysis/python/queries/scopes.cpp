#include "analysis/python/queries/scopes.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {

bool ScopeQueries::is_in_hook(ScopeId scope, ScopeId limit) const {
  return static_cast<bool>(timeline_.enclosing(scope, ScopeKind::Hook, limit));
}

bool ScopeQueries::is_in_constructor(ScopeId scope, ScopeId outer) const {
  for (; scope && scope != outer; scope = timeline_[scope].parent) {
    const Code* callee = timeline_[scope].callee;
    if (callee != nullptr && callee->function->name == words::kInit) return true;
  }
  return false;
}

bool ScopeQueries::is_in_setup(ScopeId scope) const {
  return static_cast<bool>(timeline_.enclosing(scope, ScopeKind::Setup));
}

std::vector<CallSite> ScopeQueries::calls_between(ScopeId scope, ScopeId outer) const {
  std::vector<CallSite> calls;
  for (; scope && scope != outer; scope = timeline_[scope].parent) {
    const Scope& call = timeline_[scope];
    if (call.kind != ScopeKind::Call) continue;
    // No line calls a hook, or the function at which the run starts.
    if (timeline_[call.parent].kind == ScopeKind::Hook || !call_around(call.parent)) continue;
    calls.push_back({.location = call.location, .callee = call.callee->function->name});
  }
  return calls;
}

std::vector<const Source*> ScopeQueries::sources_around(ScopeId scope) const {
  std::vector<const Source*> sources;
  for (; scope; scope = timeline_[scope].parent) {
    const Source* source = timeline_[scope].location.source;
    if (source != nullptr && std::ranges::count(sources, source) == 0) sources.push_back(source);
  }
  return sources;
}

ScopeId ScopeQueries::guess_around(ScopeId scope) const {
  while (scope && !timeline_[scope].is_by_name) scope = timeline_[scope].parent;
  return scope;
}

}  // namespace torchleak
