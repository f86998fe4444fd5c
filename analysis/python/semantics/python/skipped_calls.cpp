#include "analysis/python/semantics/python/skipped_calls.h"

#include "analysis/python/semantics/entries.h"
#include "analysis/python/semantics/python/builtins.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/keepers.h"
#include "analysis/python/semantics/python/namespaces.h"
#include "analysis/python/semantics/python/releases.h"
#include "analysis/python/semantics/python/static_types.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {
namespace {

template <typename Visit>
void for_each_argument(const Code& code, const Arguments& arguments, Visit visit) {
  size_t position = 0;
  for (const auto& [value, keyword] : arguments.list) {
    const bool is_sure = !keyword.empty() || position < arguments.sure_positions;
    const Sources parameter =
        is_sure ? sources::taking(*code.function, position, keyword) : sources::kParameters;
    if (keyword.empty()) ++position;
    for (const ObjectId id : value) visit(parameter, id);
  }
}

}  // namespace

const Summary& SkippedCalls::summary_of(const Code& code) const {
  return knowledge_.summaries.of(code, horizon_);
}

bool SkippedCalls::has_tracked_field(ObjectId receiver, const Code& method, const Summary& summary) {
  // A subclass may override what the method calls.
  const ObjectId type = heap_[receiver].type;
  if (!type || heap_[type].code != method.parent || summary.does(Action::UsesWholeReceiver)) return true;
  return std::ranges::any_of(summary.receiver_fields, [&](Symbol field) {
    const Value stored = vm_.read(receiver, EdgeKind::Field, {field});
    return heap_.any(stored, [](const Object& it) { return it.is_tracked() || it.is_callable(); }) ||
           (heap_[receiver].kind == ObjectKind::Module && !heap_.any(stored, &Object::is_plain));
  });
}

SkippedCalls::Given SkippedCalls::given_to(const Code& code, const Summary& summary,
                                           const Arguments& arguments) {
  const bool tracks_all = vm_.tracks_all;
  Given given;
  for_each_argument(code, arguments, [&](Sources parameter, ObjectId id) {
    const Object& object = heap_[id];
    if (object.is_plain() || object.kind == ObjectKind::External) return;
    given.objects |= parameter;
    if (object.kind == ObjectKind::Tensor) given.tensors |= parameter;
    if (object.kind == ObjectKind::Module || object.is_callable() || object.is_container())
      given.active |= parameter;
    const bool is_receiver = parameter == sources::parameter(0) && code.is_method() && object.is_instance();
    if (object.is_tracked()
            ? !is_receiver || has_tracked_field(id, code, summary)
            : tracks_all && (object.kind == ObjectKind::Unknown || vm_.running_module() != nullptr))
      given.tracked |= parameter;
    if (tracks_all ? (given.tracked & parameter) != 0 : object.is_tracked() && !object.is_instance())
      given.of_torch |= parameter;
    if (object.is_callable() || object.kind == ObjectKind::Class) given.callables |= parameter;
    const Value function =
        object.kind == ObjectKind::Method ? vm_.read(id, EdgeKind::Capture, {words::kFunction}) : id;
    const Code* callable = (summary.used & parameter) != 0 ? calls_.code_behind(function) : nullptr;
    if (callable != nullptr && (callable == entries_.function() || summary_of(*callable).can_leak()))
      given.torch_callables |= parameter;
    if ((object.is_instance() || object.is_container()) &&
        !object.traits.has_any({Trait::Assumed, Trait::Borrowed}))
      given.known |= parameter;
    if (object.is_instance() && object.type && !is_receiver) given.instances |= parameter;
  });
  return given;
}

// What it has captured, or the globals that it can reach.
bool SkippedCalls::has_tracked_surroundings(ObjectId function) {
  if (heap_[function].is_tracked()) return true;
  if (!heap_.has_tracked_globals()) return false;
  return vm_.running_module() != nullptr ||
         heap_[namespaces_.namespace_of(*heap_[function].code->package)].is_tracked();
}

Need SkippedCalls::need_of(ObjectId function, const Arguments& arguments) {
  using namespace sources;
  const Code& code = *heap_[function].code;
  if (vm_.frame == nullptr || &code == entries_.function()) return Need::Essential;
  const Summary& summary = summary_of(code);
  const Given given = given_to(code, summary, arguments);
  const bool makes_a_hook =
      summary.does(Action::RegistersHook) ||
      (entries_.does(Action::RegistersHook) && (summary.returned.whole & given.tracked) != 0);
  const bool empties = (summary.changed & given.tracked) != 0 && summary.stored == 0 && !summary.uses_torch();
  if (((summary.does(Action::Pins) ? summary.touched() : summary.collected) & given.of_torch) != 0 ||
      empties || makes_a_hook || (summary.does(Action::Unbinds) && summary.does(Action::Reclaims)) ||
      summary.does(Action::Backward))
    return Need::Essential;

  // A default may be tracked as well.
  const Sources tracked = given.tracked | (has_tracked_surroundings(function) ? kOuter : 0) |
                          (heap_[function].is_tracked() ? kParameters : 0);
  const bool wraps = heap_[function].last_out && code.parent->function->kind > ir::FunctionKind::ClassBody &&
                     (summary.used & kOuter) != 0;
  const bool gives_torch =
      ((summary.returned.all() | (summary.changed != 0 ? summary.stored : 0)) & kTorch) != 0;
  // Run on its own, it would be taken to repeat with gradients on, and under no top level.
  const bool context_matters = vm_.running_module() != nullptr || !vm_.gradients ||
                               !run_.entry.context.repeats ||
                               std::ranges::any_of(vm_.loops, [&](const LoopState& loop) {
                                 return timeline_[loop.scope].reason != RepeatReason::Assumed;
                               });
  const bool makes_a_closure_that_matters = (summary.returned.holds & kFresh) != 0 &&
                                            summary.actions.has_any({Action::Collects, Action::SetsGradMode});
  // What only looks at a tensor, or at an object that holds one, changes nothing.
  const Sources affected = vm_.tracks_all ? summary.touched()
                                          : summary.stored | summary.changed | summary.passed |
                                                summary.returned.all() | (summary.used & given.active);
  if ((affected & tracked) != 0 || (summary.touched() & given.torch_callables) != 0 ||
      (summary.proven & given.objects & ~given.tensors) != 0 || gives_torch || wraps ||
      makes_a_closure_that_matters ||
      (summary.does(Action::Collects) && run_.callback != nullptr && run_.callback->takes_index) ||
      (summary.does(Action::FeedsKeeper) && !vm_.loops.empty()) ||
      (context_matters && (summary.can_leak() || summary.does(Action::CallsWhatCanLeak))) ||
      (summary.does(Action::SetsGradMode) && summary.touched() == 0))
    return Need::Useful;
  const bool shapes_objects = (summary.touched() & (given.callables | tracked)) != 0 ||
                              ((summary.changed | summary.returned.holds) & given.known) != 0 ||
                              (summary.used & given.known & given.instances) != 0 ||
                              (summary.returned.all() & (kFresh | kOutput)) != 0 || summary.uses_torch();
  return shapes_objects ? Need::Optional : Need::None;
}

bool SkippedCalls::is_needed(const Code& method, const Arguments& arguments, Need least) {
  const Summary& summary = summary_of(method);
  const Sources tracked = given_to(method, summary, arguments.behind(vm_.plain())).tracked;
  if ((summary.collected & tracked) != 0) return true;
  const bool empties = (summary.changed & sources::parameter(0)) != 0 && arguments.list.empty();
  return least == Need::Useful && (summary.does(Action::Notable) ||
                                   (summary.returned.all() & (sources::kTorch | sources::kOutput)) != 0 ||
                                   (summary.touched() & tracked) != 0 || empties);
}

Value SkippedCalls::apply_summary(ObjectId function, const Arguments& arguments) {
  const Code& code = *heap_[function].code;
  const Summary& summary = summary_of(code);
  const bool returns_plain = summary.returned == Flow() && !summary.does_nothing();
  const ObjectId result = returns_plain ? vm_.plain() : vm_.unknown();
  ObjectId elsewhere;
  std::vector<ObjectId> roots;
  for_each_argument(code, arguments, [&](Sources parameter, ObjectId id) {
    if (heap_[id].is_plain()) return;
    if (((summary.stored | summary.changed | summary.used) & parameter) != 0) {
      if (!elsewhere) elsewhere = vm_.unknown();
      vm_.link(elsewhere, EdgeKind::Feeds, id);
    }
    if ((summary.returned.all() & parameter) != 0) vm_.link(result, EdgeKind::Feeds, id);
    // Through code that is not understood, a graph may or may not survive.
    const bool is_attached = (summary.returned.graph & parameter) != 0 &&
                             (summary.returned.all() & (sources::kOpaque | sources::kOutput)) == 0 &&
                             !summary.does(Action::SetsGradMode);
    if (is_attached && heap_[id].is_tracked()) tensors_.derive(result, id);
    if ((summary.backpropagated & parameter) != 0) roots.push_back(id);
  });
  if (summary.does(Action::Backward)) {
    autograd_.backpropagate(roots, {.may_create_graph = summary.does(Action::MayCreateGraph),
                                    .may_retain_graph = summary.does(Action::MayRetainGraph)});
  }
  if (summary.does(Action::DeletesAttribute) && elsewhere) vm_.record(EventKind::MemberDeleted, elsewhere);
  if (summary.does(Action::EmptiesKeeper)) keepers_.note_unseen_release();
  // A helper that only frees memory.
  if (summary.does(Action::Reclaims) && !summary.actions.has_any({Action::UsesModules, Action::Backward}))
    summary.does(Action::RunsCollector) ? builtins_.collect() : releases_.empty_cache();
  static_types_.note_result(code, result);
  return result;
}

}  // namespace torchleak
