#include "analysis/python/semantics/interpreter.h"

#include "analysis/python/machine/control_flow.h"
#include "analysis/python/semantics/effects.h"
#include "analysis/python/semantics/entries.h"
#include "analysis/python/semantics/python/attributes.h"
#include "analysis/python/semantics/python/builtins.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/container_calls.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/dispatch.h"
#include "analysis/python/semantics/python/functions.h"
#include "analysis/python/semantics/python/instructions.h"
#include "analysis/python/semantics/python/iteration.h"
#include "analysis/python/semantics/python/keepers.h"
#include "analysis/python/semantics/python/managers.h"
#include "analysis/python/semantics/python/namespaces.h"
#include "analysis/python/semantics/python/records.h"
#include "analysis/python/semantics/python/releases.h"
#include "analysis/python/semantics/python/skipped_calls.h"
#include "analysis/python/semantics/python/static_types.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/custom_functions.h"
#include "analysis/python/semantics/torch/hooks.h"
#include "analysis/python/semantics/torch/modules.h"
#include "analysis/python/semantics/torch/tensor_calls.h"
#include "analysis/python/semantics/torch/tensors.h"
#include "analysis/python/semantics/torch/training.h"

namespace torchleak {

struct Interpreter {
  const Knowledge& knowledge;
  Run& run;
  Machine machine{run};
  Entries entries{*this};
  Effects effects{*this};
  Attributes attributes{*this};
  Builtins builtins{*this};
  Calls calls{*this};
  Classes classes{*this};
  Conditions conditions{*this};
  ContainerCalls container_calls{*this};
  Containers containers{*this};
  MethodCalls dispatch{*this};
  Functions functions{*this};
  Instructions instructions{*this};
  Iteration iteration{*this};
  Keepers keepers{*this};
  Releases releases{*this};
  Managers managers{*this};
  Namespaces namespaces{*this};
  Records records{*this};
  SkippedCalls skipped_calls{*this};
  StaticTypes static_types{*this};
  Autograd autograd{*this};
  CustomFunctions custom_functions{*this};
  Hooks hooks{*this};
  Modules modules{*this};
  TensorCalls tensor_calls{*this};
  Tensors tensors{*this};
  Training training{*this};
  ControlFlow control{run, machine, instructions};
};

SemanticsPart::SemanticsPart(Interpreter& whole)
    : knowledge_(whole.knowledge),
      names_(whole.knowledge.models.names()),
      run_(whole.run),
      heap_(whole.run.heap),
      timeline_(whole.run.timeline),
      vm_(whole.machine),
      control_(whole.control),
      entries_(whole.entries),
      effects_(whole.effects),
      attributes_(whole.attributes),
      builtins_(whole.builtins),
      calls_(whole.calls),
      classes_(whole.classes),
      conditions_(whole.conditions),
      container_calls_(whole.container_calls),
      containers_(whole.containers),
      dispatch_(whole.dispatch),
      functions_(whole.functions),
      instructions_(whole.instructions),
      iteration_(whole.iteration),
      keepers_(whole.keepers),
      releases_(whole.releases),
      managers_(whole.managers),
      namespaces_(whole.namespaces),
      records_(whole.records),
      skipped_calls_(whole.skipped_calls),
      static_types_(whole.static_types),
      autograd_(whole.autograd),
      custom_functions_(whole.custom_functions),
      hooks_(whole.hooks),
      modules_(whole.modules),
      tensor_calls_(whole.tensor_calls),
      tensors_(whole.tensors),
      training_(whole.training) {}

Run interpret(const Entry& entry, const Knowledge& knowledge) {
  Run run{.entry = entry};
  Interpreter{knowledge, run}.entries.run_entry();
  return run;
}

}  // namespace torchleak
