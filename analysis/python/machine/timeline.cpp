#include "analysis/python/machine/timeline.h"

#include <algorithm>

namespace torchleak {

ScopeId Timeline::open(Scope scope, bool is_conditional) {
  const ScopeId id(scopes_.size());
  const Scope& parent = (*this)[scope.parent];
  scope.depth = parent.depth + 1;
  const Scope& further = (*this)[parent.jump];
  const bool doubles = parent.depth - further.depth == further.depth - (*this)[further.jump].depth;
  scope.jump = doubles ? further.jump : scope.parent;
  scope.condition = is_conditional ? id : parent.condition;
  scope.loop = parent.kind == ScopeKind::Loop ? scope.parent : parent.loop;
  scopes_.push_back(scope);
  return id;
}

ScopeId Timeline::ancestor_at(ScopeId scope, uint32_t depth) const {
  while ((*this)[scope].depth > depth) {
    const Scope& inner = (*this)[scope];
    scope = (*this)[inner.jump].depth >= depth ? inner.jump : inner.parent;
  }
  return scope;
}

bool Timeline::is_inside(ScopeId inner, ScopeId outer) const {
  return outer && inner >= outer && ancestor_at(inner, (*this)[outer].depth) == outer;
}

// The ancestors of the two that have one parent, or twice the outer one if one lies inside the other.
std::pair<ScopeId, ScopeId> Timeline::fork_of(ScopeId first, ScopeId second) const {
  first = ancestor_at(first, (*this)[second].depth);
  second = ancestor_at(second, (*this)[first].depth);
  while ((*this)[first].parent != (*this)[second].parent) {
    const bool may_jump = (*this)[first].jump != (*this)[second].jump;
    first = may_jump ? (*this)[first].jump : (*this)[first].parent;
    second = may_jump ? (*this)[second].jump : (*this)[second].parent;
  }
  return {first, second};
}

ScopeId Timeline::common_ancestor(ScopeId first, ScopeId second) const {
  const auto [one, other] = fork_of(first, second);
  return one == other ? one : (*this)[one].parent;
}

ScopeId Timeline::enclosing(ScopeId scope, ScopeKind kind, ScopeId limit) const {
  for (; scope && scope != limit; scope = (*this)[scope].parent) {
    if ((*this)[scope].kind == kind) return scope;
  }
  return {};
}

bool Timeline::is_in_second_pass(ScopeId scope) const {
  const ScopeId pass = enclosing(scope, ScopeKind::Pass);
  return pass && (*this)[pass].is_second_pass;
}

bool Timeline::is_in_guess(ScopeId scope) const {
  for (; scope; scope = (*this)[scope].parent) {
    if ((*this)[scope].is_guess) return true;
  }
  return false;
}

ScopeId Timeline::pass_of(ScopeId scope, ScopeId loop) const {
  const ScopeId pass = ancestor_at(scope, (*this)[loop].depth + 1);
  return (*this)[pass].parent == loop ? pass : ScopeId();
}

bool Timeline::are_exclusive(ScopeId first, ScopeId second) const {
  const ScopeId condition = (*this)[first].condition;
  if (!condition || !(*this)[second].condition || condition == (*this)[second].condition) return false;
  const auto [one, other] = fork_of(first, second);
  return (*this)[one].kind == ScopeKind::Arm && (*this)[one].partner == other;
}

bool Timeline::surely_precedes(ScopeId earlier, ScopeId later) const {
  const ScopeId condition = (*this)[earlier].condition;
  if (!condition || condition == (*this)[later].condition) return true;
  const ScopeId common = common_ancestor(condition, later);
  return common == condition || (*this)[common].kind == ScopeKind::Loop;
}

}  // namespace torchleak
