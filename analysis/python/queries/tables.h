// Lists and tables on objects that last for a whole job: who takes from them, and what their keys are.
#pragma once

#include "analysis/python/index/index.h"
#include "analysis/python/queries/growth.h"
#include "analysis/python/queries/retention.h"

namespace torchleak {

// One function gives two tables of an object the same key, and the clean-up takes it from only one.
struct ForgottenEntry {
  Store entry;
  Store field;
  Store sibling;
};

// An entry of a table with weak keys whose value keeps the key alive.
struct SelfHeldKey {
  Moment moment;
  ObjectId key;
  Path path;
  // The value is a conversion of the key, and is the key itself where none is needed.
  bool is_conditional = false;
};

// A slice of an attribute's growing list that is assigned to a variable, and never used.
struct LostTrim {
  Store variable;
  Store field;
  Store entry;
};

class TableQueries : public QueryGroup {
 public:
  TableQueries(const Run& run, const Queries& queries, Index& index)
      : QueryGroup(run, queries), index_(index) {}

  // The attribute of an object that the growing container is, or is inside.
  std::optional<Store> attribute_of(const Growth& growth) const;
  // No code of the project takes from it, replaces it or is given it.
  bool is_never_emptied(const Store& field, const Store& addition) const;
  bool is_never_read(const Store& field) const;
  bool has_unique_key(const Store& entry) const;
  // It runs on every call: no condition lies between it and the loop.
  bool is_unconditional(const Growth& growth) const;
  // An inner loop fills it, and each pass of the growth's loop reads it after that one, and nothing does
  // later.
  bool is_read_after_each_epoch(const Growth& growth) const;
  // The loop stands for a loader that asks its data set for one sample after another.
  bool is_filled_by_sample(const Growth& growth) const;
  // The holder is one sample of a data set, or a table of the data set's that has an entry for each.
  bool is_per_sample_of_a_dataset(const Store& store) const;

  std::vector<ForgottenEntry> forgotten_entries() const;
  std::vector<LostTrim> lost_trims() const;
  std::vector<SelfHeldKey> self_held_keys() const;

 private:
  std::optional<Store> table_attribute(ObjectId table) const;
  bool loses_entries(const Store& field, const Store& entry) const;

  Index& index_;
};

}  // namespace torchleak
