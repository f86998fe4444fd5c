#include "analysis/python/machine/timeline.h"

#include <algorithm>

namespace torchleak {

ScopeId Timeline::open(Scope scope, bool is_conditional) {
  const ScopeId id(scopes_.size());
  const Scope& parent = (*this)[scope.parent];
  scope.depth = parent.depth + 1;
  scope.condition = is_conditional ? id : parent.condition;
  scope.loop = parent.kind == ScopeKind::Loop ? scope.parent : parent.loop;
  scopes_.push_back(scope);
  return id;
}

ScopeId Timeline::ancestor_at(ScopeId scope, uint32_t depth) const {
  while ((*this)[scope].depth > depth) scope = (*this)[scope].parent;
  return scope;
}

bool Timeline::is_inside(ScopeId inner, ScopeId outer) const {
  return outer && inner >= outer && ancestor_at(inner, (*this)[outer].depth) == outer;
}

ScopeId Timeline::common_ancestor(ScopeId first, ScopeId second) const {
  while (first != second) {
    ScopeId& younger = first > second ? first : second;
    younger = (*this)[younger].parent;
  }
  return first;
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
  if (!(*this)[first].condition || !(*this)[second].condition) return false;
  const uint32_t depth = (*this)[common_ancestor(first, second)].depth + 1;
  const Scope& arm = (*this)[ancestor_at(first, depth)];
  return arm.kind == ScopeKind::Arm && arm.depth == depth && arm.partner == ancestor_at(second, depth);
}

bool Timeline::surely_precedes(ScopeId earlier, ScopeId later) const {
  const ScopeId condition = (*this)[earlier].condition;
  if (!condition || condition == (*this)[later].condition) return true;
  const ScopeId common = common_ancestor(condition, later);
  return common == condition || (*this)[common].kind == ScopeKind::Loop;
}

}  // namespace torchleak
