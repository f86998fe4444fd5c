#include "analysis/python/semantics/python/skipped_calls.h"

#include "analysis/python/semantics/entries.h"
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
    const Sources parameter = is_sure ? sources::taking(*code.function, position, keyword) : sources::kParameters;
    if (keyword.empty()) ++position;
    for (const ObjectId id : value) visit(parameter, id);
  }
}

}  // namespace

const Summary& SkippedCalls::summary_of(const Code& code) const {
  return knowledge_.summaries.of(code, horizon_for(*run_.entry.code));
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

SkippedCalls::Given SkippedCalls::given_to(const Code& code, const Summary& summary, const Arguments& arguments) {
  // Any value may yet prove to be part of a graph or a model.
  const bool tracks_all = vm_.running_module() != nullptr || entries_.does(Action::Backward);
  Given given;
  for_each_argument(code, arguments, [&](Sources parameter, ObjectId id) {
    const Object& object = heap_[id];
    if (object.is_plain() || object.kind == ObjectKind::External) return;
    given.objects |= parameter;
    const bool is_receiver = parameter == sources::parameter(0) && code.is_method() && object.is_instance();
    if (object.is_tracked() ? !is_receiver || has_tracked_field(id, code, summary)
                            : tracks_all && (object.kind == ObjectKind::Unknown || vm_.running_module() != nullptr))
      given.tracked |= parameter;
    if (object.is_callable() || object.kind == ObjectKind::Class) given.callables |= parameter;
    if ((object.is_instance() || object.is_container()) && !object.traits.has_any({Trait::Assumed, Trait::Borrowed}))
      given.known |= parameter;
  });
  return given;
}

Need SkippedCalls::need_of(ObjectId function, const Arguments& arguments) {
  const Code& code = *heap_[function].code;
  if (vm_.frame == nullptr || &code == entries_.function()) return Need::Essential;
  const Summary& summary = summary_of(code);
  Given given = given_to(code, summary, arguments);
  if (heap_[function].is_tracked()) given.tracked |= sources::kOuter | sources::kParameters;
  if (heap_.has_tracked_globals()) given.tracked |= sources::kOuter;
  // A wrapper calls what it has captured.
  if (heap_[function].last_out && code.parent->function->kind > ir::FunctionKind::ClassBody) given.callables |= sources::kOuter;

  const Sources kept = summary.collected | summary.backpropagated;
  const bool empties = (summary.changed & given.tracked) != 0 && summary.stored == 0;
  if ((kept & given.tracked & ~sources::kOuter) != 0 || empties || summary.does(Action::Backward)) return Need::Essential;
  const bool is_useful = summary.uses_torch() || (summary.touched() & given.tracked) != 0 ||
                         ((summary.used | summary.stored | summary.returned.holds) & given.callables) != 0 ||
                         (summary.changed & given.known) != 0 || (summary.returned.holds & sources::kFresh) != 0 ||
                         (summary.returned.holds & given.known) != 0;
  return is_useful ? Need::Useful : Need::None;
}

bool SkippedCalls::is_needed(const Code& method, const Arguments& arguments, Need least) {
  const Summary& summary = summary_of(method);
  const Sources tracked = given_to(method, summary, arguments.behind(vm_.plain())).tracked;
  if ((summary.collected & tracked) != 0) return true;
  const bool empties = (summary.changed & sources::parameter(0)) != 0 && arguments.list.empty();
  return least == Need::Useful && (summary.uses_torch() || (summary.touched() & tracked) != 0 || empties);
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
                             (summary.returned.graph & sources::kOpaque) == 0 && !summary.does(Action::SetsGradMode);
    if (is_attached && heap_[id].is_tracked()) tensors_.derive(result, id);
    if ((summary.backpropagated & parameter) != 0) roots.push_back(id);
  });
  if (summary.does(Action::Backward)) {
    autograd_.backpropagate(roots, {.may_create_graph = summary.does(Action::MayCreateGraph),
                                    .may_retain_graph = summary.does(Action::MayRetainGraph)});
  }
  static_types_.note_result(code, result);
  return result;
}

}  // namespace torchleak
