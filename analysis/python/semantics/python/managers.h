// Context managers and exceptions.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Managers : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  // The next generator function that is called makes a context manager.
  bool wants_manager = false;

  // Keeps the frame of such a call until it is entered.
  ObjectId suspend(std::unique_ptr<Frame> frame);
  Value enter(const Value& managers);
  // The managers are left when `stack` is.
  Value enter_on_stack(const Value& stack, const Value& managers);
  void exit(const Value& managers);
  ObjectId catch_exception(Inputs types);

 private:
  Value resume(ObjectId generator);

  std::unordered_map<ObjectId, std::unique_ptr<Frame>> generators_;
};

}  // namespace torchleak
