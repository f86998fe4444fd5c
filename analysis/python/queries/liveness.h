// Whether anything could tell that a fix sets a name to `None`.
#pragma once

#include "analysis/python/queries/cycles.h"
#include "analysis/python/queries/name_uses.h"
#include "analysis/python/queries/overstay.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

// A place at which a name could be set to `None`, and whether it is still needed there.
struct Clearing {
  const Code* code = nullptr;
  Range place;
  Liveness liveness = Liveness::Live;
};

class LivenessQueries : public QueryGroup {
 public:
  // What the answers depend on is added to `consulted`.
  LivenessQueries(const Run& run, const Queries& queries, const Knowledge& knowledge, Dependencies& consulted)
      : QueryGroup(run, queries),
        models_(knowledge.models),
        program_(knowledge.program),
        index_(knowledge.index),
        consulted_(consulted) {}

  // The function's own text uses the name during or after the work. That is enough to drop a finding.
  static bool is_read_again(const Overstay& overstay);
  // Before the statement that does the work.
  Clearing before_work(const Overstay& overstay) const;
  // Of a variable, just before the statement at `place`. Only its own function can clear it.
  Liveness before(const Store& variable, const Location& place) const;
  Liveness before(const Store& variable, const Site& place) const {
    return before(variable, place.location());
  }
  bool is_never_read_after(const Store& variable) const;

  // After the last statement that can call the closure, if its own function binds and uses the name.
  std::optional<Clearing> after_last_call(const RecursiveClosure& recursive) const;

 private:
  NameUses uses_of(const Code& code, Symbol name) const;
  Liveness liveness_of_value(const Overstay& overstay) const;
  std::vector<uint32_t> consult_entered_files() const;

  const Models& models_;
  const Program& program_;
  Index& index_;
  Dependencies& consulted_;
};

}  // namespace torchleak
