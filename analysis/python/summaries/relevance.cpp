#include "analysis/python/summaries/relevance.h"

#include "analysis/python/summaries/summarizer.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

const Code* definition_of(const Lineage& lineage, Symbol name, const Program& program) {
  for (const Code* body : lineage.classes) {
    for (const ir::Instruction& it : body->function->instructions) {
      if (it.op == ir::Op::Closure && program.nested(*body, it.index).function->name == name)
        return &program.nested(*body, it.index);
    }
  }
  return nullptr;
}

// What an instance has to do with torch, by its bases, its constructor, and the methods that set its fields.
Flags<Action> actions_of_class(const Code& body, const Knowledge& knowledge) {
  const Lineage& lineage = knowledge.index.lineage(body);
  if (inherits(lineage, Effect::Module, Effect::ModuleList) ||
      inherits(lineage, Effect::Optimizer, Effect::Trainer) ||
      body.bindings.contains(knowledge.models.names().forward))
    return {Action::UsesModules};
  Flags<Action> actions;
  if (const Code* constructor = definition_of(lineage, words::kInit, knowledge.program))
    actions = knowledge.summaries.of(*constructor, Horizon::Function).actions;
  for (const ir::Instruction& it : body.function->instructions) {
    if (it.op != ir::Op::Closure) continue;
    const Summary& method =
        knowledge.summaries.of(knowledge.program.nested(body, it.index), Horizon::Function);
    if ((method.changed & sources::parameter(0)) != 0 && (method.stored & sources::kTorch) != 0)
      actions.add(method.actions);
  }
  return actions.only({Action::UsesTensors, Action::UsesModules});
}

const Callback* callback_of(const Code& method, const Knowledge& knowledge) {
  if (!knowledge.models.is_callback_name(method.function->name)) return nullptr;
  for (const Type& base : knowledge.index.lineage(*method.parent).libraries) {
    if (const Callback* callback = knowledge.models.callback(base.name, method.function->name))
      return callback;
  }
  return nullptr;
}

bool can_leak_as_callback(const Code& method, const Summary& summary, const Knowledge& knowledge) {
  const Callback* callback = callback_of(method, knowledge);
  if (callback != nullptr && callback->takes_index) return summary.does(Action::Collects);
  // A framework gives it tensors that have a graph.
  const Sources arguments = sources::kParameters & ~sources::parameter(0);
  if ((summary.stored & (arguments | sources::kOutput)) != 0)
    return callback != nullptr || method.function->name == knowledge.models.names().forward;
  return callback != nullptr &&
         (summary.does(Action::FeedsKeeper) || (summary.collected & sources::kTorch) != 0 ||
          method.parent->bindings.contains(callback->gathered_by));
}

// A class that removes entries has tables whose keys come and go.
bool fills_a_passing_table(const Code& method, const Summary& summary, const Knowledge& knowledge) {
  if ((summary.collected & (sources::kTorch | (summary.proven & ~sources::parameter(0)))) == 0 ||
      (summary.changed & sources::parameter(0)) == 0)
    return false;
  const Code& body = *method.parent;
  return std::ranges::any_of(body.function->instructions, [&](const ir::Instruction& it) {
    return it.op == ir::Op::Closure &&
           knowledge.summaries.of(knowledge.program.nested(body, it.index), Horizon::Function)
               .does(Action::RemovesEntry);
  });
}

// A base class's `forward` or `training_step` may be a template that this class fills in.
bool fills_in_a_template(const Code& body, const Knowledge& knowledge) {
  const LibraryNames& names = knowledge.models.names();
  const Lineage& lineage = knowledge.index.lineage(body);
  for (const Symbol name : {names.training_step, names.forward}) {
    if (const Code* inherited = definition_of(lineage, name, knowledge.program))
      return inherited->parent != &body;
  }
  return false;
}

}  // namespace

bool can_leak(const Code& code, const Knowledge& knowledge) {
  if (code.function->kind == ir::FunctionKind::ClassBody) return fills_in_a_template(code, knowledge);
  const Summary& summary = knowledge.summaries.of(code, horizon_for(code));
  // A caller adds to its callee's own run by showing how often it runs, and whether with gradients.
  const bool gives_context = summary.does(Action::RepeatsWhatCanLeak) ||
                             (summary.does(Action::CallsWhatCanLeak) &&
                              (code.parent == nullptr || summary.does(Action::SetsGradMode)));
  if (summary.can_leak() || gives_context ||
      (code.parent == nullptr && summary.does(Action::Lingers) && summary.uses_torch()))
    return true;
  // A script's loop may call its step through a callback.
  if (horizon_for(code) == Horizon::Program && summary.does(Action::UsesModules) &&
      summary.does(Action::RunsModel))
    return true;
  if (!code.is_method()) return false;
  if (inherits(knowledge.index.lineage(*code.parent), Effect::FunctionClass, Effect::FunctionClass))
    return true;
  if (can_leak_as_callback(code, summary, knowledge) || fills_a_passing_table(code, summary, knowledge))
    return true;
  if (!summary.does(Action::Pins) && !summary.does(Action::Lingers) &&
      (summary.stored & sources::kOutput) == 0)
    return false;
  const Flags<Action> of_class = actions_of_class(*code.parent, knowledge);
  // A module's own loops go over layers and time steps, which are meant to build one graph.
  const bool is_module = inherits(knowledge.index.lineage(*code.parent), Effect::Module, Effect::ModuleList);
  if (summary.does(Action::Pins)) return of_class != Flags<Action>();
  return of_class.has(Action::UsesModules) && (!is_module || (summary.stored & sources::kOutput) != 0);
}

}  // namespace torchleak
