// The base of the interpreter's parts. Each owns its state, and reaches the machine and the other parts from
// here.
#pragma once

#include <functional>

#include "analysis/python/machine/machine.h"
#include "analysis/python/summaries/summaries.h"
#include "analysis/python/words.h"

namespace torchleak {

struct Interpreter;
class ControlFlow;
class Entries;
class Effects;
class Attributes;
class Builtins;
class Calls;
class Classes;
class Conditions;
class ContainerCalls;
class Containers;
class MethodCalls;
class Functions;
class Instructions;
class Iteration;
class Keepers;
class Releases;
class Managers;
class Namespaces;
class Records;
class SkippedCalls;
class StaticTypes;
class Autograd;
class CustomFunctions;
class Hooks;
class Modules;
class TensorCalls;
class Tensors;
class Training;

// A call of a modelled function. A method's receiver is its first argument.
struct LibraryCall {
  const Api& api;
  const Arguments& arguments;
  bool is_method = false;
  // An attribute is read, and nothing is called.
  bool is_attribute = false;
  Symbol name;

  Value subject() const { return arguments.at(api.argument, api.keyword); }
  // By its keyword, or at the position that the model gives it.
  Value option(Symbol keyword) const { return arguments.at(api.position_of(keyword), keyword); }
};

class SemanticsPart {
 public:
  explicit SemanticsPart(Interpreter& whole);

 protected:
  const Knowledge& knowledge_;
  const LibraryNames& names_;
  Run& run_;
  Heap& heap_;
  Timeline& timeline_;
  Machine& vm_;
  ControlFlow& control_;
  Entries& entries_;
  Effects& effects_;
  Attributes& attributes_;
  Builtins& builtins_;
  Calls& calls_;
  Classes& classes_;
  Conditions& conditions_;
  ContainerCalls& container_calls_;
  Containers& containers_;
  MethodCalls& dispatch_;
  Functions& functions_;
  Instructions& instructions_;
  Iteration& iteration_;
  Keepers& keepers_;
  Releases& releases_;
  Managers& managers_;
  Namespaces& namespaces_;
  Records& records_;
  SkippedCalls& skipped_calls_;
  StaticTypes& static_types_;
  Autograd& autograd_;
  CustomFunctions& custom_functions_;
  Hooks& hooks_;
  Modules& modules_;
  TensorCalls& tensor_calls_;
  Tensors& tensors_;
  Training& training_;
};

}  // namespace torchleak
