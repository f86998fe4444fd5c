// Lists that a function fills in a loop, and what it goes on to do with them.
#pragma once

#include "analysis/python/queries/accesses.h"
#include "analysis/python/queries/stores.h"
#include "analysis/python/summaries/local_patterns.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

enum class ListReads : uint8_t { Nothing, Length, LastEntry, LengthAndLastEntry, Contents };

// An addition, in a loop of the source, to a list that one variable holds through all of that loop.
struct FilledList {
  Store addition;
  Store variable;
  // The outermost loop that the list outlasts.
  ScopeId loop;
};

struct UnreadMode {
  Location test;
  // Of the list, in the mode that does not read it. There may be none.
  Location deletion;
};

// An addition, or a concatenation, under a cap whose counter it does not advance.
struct UncappedGrowth {
  Store store;
  StuckCounter counter;
};

class CollectionQueries : public QueryGroup {
 public:
  // What the answers depend on is added to `consulted`.
  CollectionQueries(const Run& run, const Queries& queries, const Knowledge& knowledge,
                    Dependencies& consulted)
      : QueryGroup(run, queries),
        models_(knowledge.models),
        program_(knowledge.program),
        index_(knowledge.index),
        consulted_(consulted) {}

  std::vector<FilledList> filled_lists() const;
  // The most that any code takes from the list.
  ListReads reads_of(const FilledList& list) const;
  // Nothing could tell if the list were cleared before each addition.
  bool can_be_cleared(const FilledList& list) const;
  // A test after the loop decides whether the list is read. It could be made before the addition, and is not.
  std::optional<UnreadMode> unread_mode_of(const FilledList& list) const;
  // The function sends the variable that is added to a device, on some path.
  bool adds_what_is_moved(const FilledList& list) const;
  std::vector<UncappedGrowth> uncapped() const;

 private:
  std::optional<Store> only_variable_of(ObjectId list) const;
  ListReads read_by(const Read& read) const;
  std::vector<Read> uses_of_name(const FilledList& list) const;

  const Models& models_;
  const Program& program_;
  Index& index_;
  Dependencies& consulted_;
};

}  // namespace torchleak
