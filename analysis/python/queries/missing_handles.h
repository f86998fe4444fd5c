// Removals of hooks that cannot work, since the helper that added the hook returned no handle.
#pragma once

#include "analysis/python/queries/query_group.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

struct MissingHandle {
  // The call whose result is taken for a handle.
  Moment call;
  Location removal;
  Site registration;
};

class MissingHandleQueries : public QueryGroup {
 public:
  // What the answers depend on is added to `consulted`.
  MissingHandleQueries(const Run& run, const Queries& queries, Index& index, Dependencies& consulted)
      : QueryGroup(run, queries), index_(index), consulted_(consulted) {}

  std::vector<MissingHandle> all() const;

 private:
  bool is_removal(const ir::Instruction& call) const;
  std::vector<const Code*> callees_of(const Code& code, const ir::Instruction& call) const;
  std::optional<Site> registration_without_handle(const Code& code, const ir::Instruction& call) const;
  bool may_remove_hooks(const Code& code, const ir::Instruction& call, int depth) const;

  Index& index_;
  Dependencies& consulted_;
};

}  // namespace torchleak
