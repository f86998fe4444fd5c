// What piles up inside a library, by the `[[keeper]]` tables of the models.
#pragma once

#include "analysis/python/queries/releases.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

struct LibraryGrowth {
  const Keeper* keeper = nullptr;
  // The call that adds, and the one that made the keeper if that is another and is in sight.
  Moment moment;
  Location made_at;
  // What repeats. There is none if the library's own loop does.
  ScopeId loop;
  // A decorator that runs the code again after an error stands in for the loop.
  Location retried_at;
  // Something that it takes is not in sight.
  bool is_doubtful = false;
  // The keeper's option can be added to the call.
  bool takes_option = false;
};

// A framework collects a step's results for a method that does not look at them.
struct GatheredOutput {
  Moment returned;
  ObjectId tensor;
  Symbol gatherer;
  Location gatherer_at;
};

class KeeperQueries : public QueryGroup {
 public:
  // What the answers depend on is added to `consulted`.
  KeeperQueries(const Run& run, const Queries& queries, const Knowledge& knowledge, Dependencies& consulted)
      : QueryGroup(run, queries), index_(knowledge.index), consulted_(consulted) {}

  std::vector<LibraryGrowth> growths() const;
  // The release lets go of a keeper that holds itself, and nothing has ended that.
  std::optional<LibraryGrowth> left_alive_by(const Release& release) const;
  std::optional<GatheredOutput> gathered_in_vain() const;

 private:
  std::optional<LibraryGrowth> growth_by(const KeeperCall& call) const;
  std::optional<LibraryGrowth> of_items(const KeeperCall& call) const;
  std::optional<LibraryGrowth> of_results(const KeeperCall& call) const;
  std::optional<LibraryGrowth> of_arguments(const KeeperCall& call) const;
  std::optional<LibraryGrowth> of_batches(const KeeperCall& call) const;
  std::optional<LibraryGrowth> of_events(const KeeperCall& call) const;
  std::optional<LibraryGrowth> of_predictions(const KeeperCall& call) const;
  std::optional<LibraryGrowth> of_outputs(const KeeperCall& call) const;
  std::optional<LibraryGrowth> of_itself(const KeeperCall& call) const;

  LibraryGrowth growth(const KeeperCall& call, ScopeId loop = {}) const;
  const KeeperCall* next_call(const KeeperCall& after, KeeperCall::Kind kind) const;
  bool names_a_release(const Keeper& keeper, ScopeId loop) const;
  bool is_cut_short(ScopeId loop) const;
  bool is_given_away(ObjectId holder) const;
  bool may_go_to_a_logger(const KeeperCall& call) const;
  bool may_be_reset_as_a_field(const KeeperCall& call) const;

  Index& index_;
  Dependencies& consulted_;
};

}  // namespace torchleak
