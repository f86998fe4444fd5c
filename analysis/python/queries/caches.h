// Holders that last as long as the process: the caches of functions, and global tables.
#pragma once

#include "analysis/python/queries/growth.h"

namespace torchleak {

// One argument of one call of a function under `functools.cache` or the like.
struct CachedCall {
  ObjectId cache;
  ObjectId key;
  Moment moment;
  // The cached function, if it is the project's.
  const Code* callee = nullptr;
  // Where the user asks for the cache: the function's decorator, even if shared code makes the cache for it.
  Location requested_at;
  // The key is the instance of a cached method.
  bool is_receiver = false;
  bool takes_only_the_key = false;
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

// A global or class attribute that two passes of a loop each replace with an enlargement of itself.
struct Regrowth {
  Store store;
  ScopeId loop;
};

class CacheQueries : public QueryGroup {
 public:
  // What the answers depend on is added to `consulted`.
  CacheQueries(const Run& run, const Queries& queries, const Program& program, Dependencies& consulted)
      : QueryGroup(run, queries), program_(program), consulted_(consulted) {}

  // All of them, in order.
  std::vector<CachedCall> calls() const;
  // The global table to which the growth adds entries or keys, if it is one.
  std::optional<GlobalTable> table_of(const Growth& growth) const;
  std::vector<Regrowth> regrowths() const;
  // Code in the file of the store compares something that it takes from the attribute, such as its size.
  bool is_measured(const Store& attribute) const;

 private:
  Location request_for(const Object& cache, const Code* function) const;
  std::optional<Store> enlarging_store(const Event& enlarged) const;

  const Program& program_;
  Dependencies& consulted_;
};

}  // namespace torchleak
