// What every group of queries is built on: the run, which only the groups may read, and each other.
#pragma once

#include <functional>
#include <optional>

#include "analysis/python/machine/run.h"

namespace torchleak {

class Queries;

using ObjectTest = std::function<bool(ObjectId)>;

class QueryGroup {
 public:
  QueryGroup(const Run& run, const Queries& queries)
      : run_(run), heap_(run.heap), timeline_(run.timeline), queries_(queries) {}
  QueryGroup(const QueryGroup&) = delete;
  QueryGroup& operator=(const QueryGroup&) = delete;

 protected:
  const Run& run_;
  const Heap& heap_;
  const Timeline& timeline_;
  const Queries& queries_;
};

}  // namespace torchleak
