// Holders that last as long as the process: the caches of functions, and global tables.
#pragma once

#include "analysis/python/queries/growth.h"

namespace torchleak {

// One argument of one call of a function under `functools.cache` or the like.
struct CachedCall {
  ObjectId cache;
  ObjectId key;
  Moment moment;
  // The cache is made in a constructor or a loop, so each object has its own.
  bool is_per_object = false;
  // It has a `maxsize`.
  bool is_bounded = false;
  // Its `maxsize` is only a few entries.
  bool is_small = false;
  // The result is a tensor that is heavy or computed.
  bool returns_tensor = false;
};

// A container in a global or in an attribute of a class.
struct GlobalTable {
  // The global or the attribute.
  Store field;
  // A top level adds to it, not a function.
  bool is_filled_by_script = false;
  // Its class has another container, from which entries are taken.
  bool has_free_list = false;
};

class CacheQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // All of them, in order.
  std::vector<CachedCall> calls() const;
  // The global table to which the growth adds entries or keys, if it is one.
  std::optional<GlobalTable> table_of(const Growth& growth) const;
};

}  // namespace torchleak
