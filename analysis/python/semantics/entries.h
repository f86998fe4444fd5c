// Plays the part of an entry point's unseen callers.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Entries : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  void run_entry();
  // The function that unseen callers call: the entry, or a method that the entry's class inherits.
  const Code* function() const { return entry_function_; }
  // According to its summary.
  bool does(Action action) const { return actions_.has(action); }
  // A library will run it on each step.
  void add_step_callback(const Value& callback) { step_callbacks_.push_back(callback); }
  // The model of the method, if a framework calls it on instances of the class.
  const Callback* callback_for(ObjectId type, Symbol method);
  void drive(RepeatReason reason, const std::function<void()>& body);

 private:
  void set_budget();
  void run_function_entry(const Code& code);
  void run_inherited_entry(const Code& body);
  void run_method_entry(const Code& code, ObjectId type);
  void run_autograd_entry(ObjectId function_class);
  void run_constructor_entry(ObjectId type);
  void run_manager_entry(ObjectId type);
  ObjectId set_up_instance(const Code& method, ObjectId type);
  void call_as_entry(const Code& code, const Value& callee, const Arguments& arguments);
  void run_leftovers();

  const Code* entry_function_ = nullptr;
  Flags<Action> actions_;
  std::vector<Value> step_callbacks_;
};

}  // namespace torchleak
