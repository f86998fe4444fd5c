// The statements that make one object hold another.
#pragma once

#include "analysis/python/queries/query_group.h"
#include "analysis/python/words.h"

namespace torchleak {

enum class StoreKind : uint8_t {
  Attribute,  // or a global
  Variable,
  Entry,    // of a list, a set or a dict
  Key,      // of a dict
  Hook,     // a registration
  InPlace,  // an operation that extends the holder's graph
  Other,
};

struct Store {
  EdgeId id;
  StoreKind kind = StoreKind::Other;
  ObjectId holder;
  ObjectId value;
  // Of the attribute or the variable.
  Symbol name;
  Moment moment;
  // The earliest time at which it may be deleted or overwritten; null if never.
  const Moment* dropped = nullptr;
  // Doing it again adds another reference instead of replacing this one.
  bool grows = false;
  // It stands for something that was there before the run.
  bool is_assumed = false;
  // The statement stores a whole container's entries, so no expression in it stands for the value.
  bool is_bulk = false;

  bool has_computed_name() const { return name.text().starts_with(words::kComputedField); }
  Location location() const { return moment.site.location(); }
};

class StoreQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // The store that made a reference, such as one on a `Path`.
  Store at(EdgeId id) const;
  // Every attribute that was ever set on the object, newest first.
  std::vector<Store> attributes_of(ObjectId holder) const;
  // The attributes and the entries, tuples aside, whose value passes the test, oldest first.
  std::vector<Store> of_values(const ObjectTest& matters) const;
  // The attribute or global that a container is, or is inside.
  std::optional<Store> naming(ObjectId container) const;
  // It is an element of a list or set comprehension.
  bool is_comprehension(const Store& store) const;
  // The other objects that the statement may have stored instead.
  std::vector<ObjectId> alternatives_of(EdgeId id) const;
  // A global or a class attribute holds it.
  bool is_global(ObjectId object) const;
  bool is_notebook_global(const Store& store) const;
  bool is_member_of_a_module(ObjectId object) const;
  // The function that sets the attribute also reads one of that name.
  static bool is_read_back(const Store& attribute);
};

}  // namespace torchleak
