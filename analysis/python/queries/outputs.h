// A language model's outputs that are still bound when the next step makes its own.
#pragma once

#include "analysis/python/queries/stores.h"

namespace torchleak {

struct LingeringLogits {
  // Of the function with the loop, in the order in which they are bound.
  std::vector<Store> variables;
  ScopeId loop;
  // Where that function backpropagates.
  Location backward;
  // More than its loss is.
  bool is_read_after_backward = false;
};

class OutputQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  std::vector<LingeringLogits> lingering_logits() const;

 private:
  bool holds_logits_of(ObjectId value, ObjectId output) const;
  std::vector<Store> variables_through(ObjectId output, ScopeId loop, uint32_t time) const;
  bool takes_logits_after(ObjectId output, uint32_t time) const;
  Location place_in_loop(const Moment& moment, ScopeId loop) const;
};

}  // namespace torchleak
