// The project's own functions: closures, frames and parameters.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Functions : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  ObjectId make_closure(const Code& code, Inputs defaults);
  void capture_cells(ObjectId closure, const Code& code);
  void open_cells(Frame& frame);
  Value call_function(ObjectId function, const Arguments& arguments);
  void release_variables(const Frame& frame);

 private:
  Value follow_call(ObjectId function, const Arguments& arguments);
  bool recurs(ObjectId function) const;
  bool can_afford(const Code& code, Need need);
  std::unique_ptr<Frame> new_frame(ObjectId function);
  std::vector<Value> match_parameters(ObjectId function, const Arguments& arguments);
  void bind_parameters(std::vector<Value> values);
};

}  // namespace torchleak
