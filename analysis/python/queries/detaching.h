// Where a graph can be cut off without breaking the program.
#pragma once

#include "analysis/python/queries/growth.h"
#include "analysis/python/queries/query_group.h"

namespace torchleak {

// A tensor with a graph that is written as an element of a tuple, a list or a dict.
struct DisplayedTensor {
  Site display;
  size_t operand = 0;
  ObjectId tensor;
};

// A loop, and the function in whose source it stands.
struct SourceLoop {
  const Code* code = nullptr;
  Range header;
};

class DetachQueries : public QueryGroup {
 public:
  DetachQueries(const Run& run, const Queries& queries, const Models& models)
      : QueryGroup(run, queries), models_(models) {}

  // It has a tensor's methods: it is no tuple of outputs, no number and not `None`.
  bool is_surely_tensor(ObjectId id) const;
  // The same, for every value of the expression that is stored; in `a += b`, of `b`.
  bool stores_a_tensor(const Store& store) const;
  // The graphs in the display that the statement wraps around `tensor`. None unless all can be detached.
  std::vector<DisplayedTensor> displayed_with(ObjectId tensor, const Store& store) const;
  // The loop, if nothing in it or after it asks for a gradient of what it computes.
  std::optional<SourceLoop> needing_no_gradients(ScopeId loop) const;

 private:
  bool is_used_as_tensor(ObjectId id) const;
  bool came_through_a_default(ObjectId id, const Store& store) const;
  bool is_earlier_value(ObjectId id, const Store& store) const;
  bool is_up_to_the_caller(ObjectId id, const Store& store) const;
  // On every path and for every caller, not only those of this run.
  bool is_always_tensor(ObjectId id, const Store& store) const;
  bool is_only_for_evaluation(const Code& code) const;

  const Models& models_;
};

}  // namespace torchleak
