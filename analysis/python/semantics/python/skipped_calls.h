// Decides from its summary whether a call is followed, and applies the summary where it is not.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class SkippedCalls : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Need need_of(ObjectId function, const Arguments& arguments);
  // For a method that a call only may reach. The arguments lack the receiver.
  bool is_needed(const Code& method, const Arguments& arguments, Need least);
  Value apply_summary(ObjectId function, const Arguments& arguments);
  const Summary& summary_of(const Code& code) const;

 private:
  // The callee's parameters that are given an object of some sort.
  struct Given {
    Sources objects = 0;
    Sources tensors = 0;
    // Modules, callables and containers: to use one may run a hook or bound a length.
    Sources active = 0;
    Sources tracked = 0;
    // Tracked, and not just an instance that holds a tensor somewhere.
    Sources of_torch = 0;
    Sources callables = 0;
    // Those callables that have to do with torch.
    Sources torch_callables = 0;
    // Instances and containers whose contents the run knows.
    Sources known = 0;
    // Instances of the project's classes, the receiver aside. To use one may be to call any of its methods.
    Sources instances = 0;
  };

  const Horizon horizon_ = horizon_for(*run_.entry.code);

  Given given_to(const Code& code, const Summary& summary, const Arguments& arguments);
  bool has_tracked_surroundings(ObjectId function);
  bool has_tracked_field(ObjectId receiver, const Code& method, const Summary& summary);
};

}  // namespace torchleak
