// Values that stay bound through long work after their last use.
#pragma once

#include "analysis/python/queries/stores.h"

namespace torchleak {

// A variable that stays bound through a training loop that never uses its value.
struct Overstay {
  Store variable;
  ScopeId loop;
  // The loop, or the call that leads to it, in the variable's own function.
  Location work;
};

class OverstayQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // Those whose value passes the test and has no other holder.
  std::vector<Overstay> through_training(const ObjectTest& matters) const;
  // The function's other variables that overstay too, with a table of the same tensors.
  std::vector<Overstay> sharing(const Overstay& overstay) const;
  // Those that one pass of a visible loop binds, and only the next unbinds. Their work is the loop.
  std::vector<Overstay> until_replaced(const ObjectTest& matters) const;
  // The run made the model and ran it, and nothing but one variable has it or any part of it.
  bool is_model_on_its_own(ObjectId model) const;
  bool is_left_on_device(ObjectId model) const;

 private:
  bool is_variable(const Edge& edge) const;
  bool is_held_elsewhere(ObjectId value) const;
};

}  // namespace torchleak
