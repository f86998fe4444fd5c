// closure-kept-exception: an exception's traceback keeps the tensors of the frames that it passed through.
#include "checks/rules.h"

namespace torchleak {

namespace {

void inspect_collected(RuleContext& it, ObjectId exception, ObjectId tensor) {
  for (const Growth& growth : it.growths()) {
    if (it.heap[growth.first].kind != EdgeKind::Element || !it.is_step_loop(growth.loop) ||
        it.may_be_drained(growth))
      continue;
    if (!it.holds(growth.kept, [&](ObjectId id) { return id == exception; })) continue;
    const Moment& stored = it.heap[growth.first].added;
    it.report(stored, it.severity_of_growth(growth.loop), Impact::Unbounded)
        .held_by(HolderKind::Exception)
        .says("{} collects exceptions, and each one's traceback keeps the failed step's tensors",
              it.holder(growth.first))
        .step(it.heap[tensor].born.site.location(), "this runs in a frame that the traceback holds")
        .step(it.heap[exception].born.site.location(), "the exception is caught here")
        .repeated(it.timeline, stored.scope, growth.loop)
        .fix("store `str(error)` or `traceback.format_exc()` instead of the exception");
  }
}

// The handler around the site ends by raising.
bool is_raised_again(const Site& site) {
  const ir::Function& function = *site.code->function;
  return std::ranges::any_of(function.blocks, [&](const ir::Block& block) {
    const ir::Region& region = function.regions[block.region.index()];
    const bool holds_site = function.blocks[region.first_block.index()].first_instruction <= site.index() &&
                            site.index() < block.end_instruction;
    return region.kind == ir::RegionKind::Handler && holds_site &&
           function.instructions[block.end_instruction - 1].op == ir::Op::Raise;
  });
}

void inspect_stored(RuleContext& it, const Event& caught, ObjectId tensor) {
  const ScopeId call = it.timeline.enclosing(caught.moment.scope, ScopeKind::Call);
  for (const EdgeId id : it.heap.into(caught.subject)) {
    const Edge& store = it.heap[id];
    const Moment* dropped = it.heap.first_drop(id);
    const bool is_cycle = store.from == it.timeline[call].subject && dropped != nullptr &&
                          dropped->time > it.timeline[call].end;
    const bool is_attribute =
        store.kind == EdgeKind::Field && it.heap[store.from].is_instance() && dropped == nullptr;
    if ((!is_cycle && !is_attribute) || store.added.site.location() == caught.moment.site.location())
      continue;
    // Whoever catches it next decides how long the frames last.
    if (is_cycle && is_raised_again(store.added.site)) continue;
    const ScopeId loop = it.repetition_of(call);
    // With no visible driver, nothing says that the failure happens more than once.
    it.report(store.added,
              is_cycle && loop && it.timeline[loop].reason != RepeatReason::Assumed ? Severity::Warning
                                                                                    : Severity::Note,
              is_cycle ? Impact::UntilGc : Impact::Bounded)
        .held_by(HolderKind::Exception)
        .says("{} keeps the exception, whose traceback holds the failed call's tensors{}", it.holder(id),
              is_cycle ? " and this frame: they stay until the garbage collector runs" : "")
        .step(it.heap[tensor].born.site.location(), "this runs in a frame that the traceback holds")
        .step(caught.moment.site.location(), "the exception is caught here")
        .repeated(it.timeline, store.added.scope, loop)
        .fix("store `str(error)` instead, or set {} to `None` in a `finally`", it.holder(id));
  }
}

// A call in the handler of something that the guarded code called too.
const Event* find_retry(const RuleContext& it, ScopeId handler, bool needs_model) {
  std::vector<ObjectId> tried;
  for (const Event& call : it.run.events) {
    if (call.kind != EventKind::ModuleCall ||
        (needs_model && it.heap[call.subject].kind != ObjectKind::Module))
      continue;
    if (it.timeline.is_inside(call.moment.scope, it.timeline[handler].partner)) tried.push_back(call.subject);
    if (it.timeline.is_inside(call.moment.scope, handler) && std::ranges::count(tried, call.subject) > 0)
      return &call;
  }
  return nullptr;
}

void inspect_retry(RuleContext& it, const Event& caught) {
  const Api* type = it.heap[caught.subject].api;
  const ScopeId handler = it.timeline.enclosing(caught.moment.scope, ScopeKind::Handler);
  // Whatever ran out of memory was using it, model or not.
  const Event* retry = type != nullptr && handler ? find_retry(it, handler, !type->proves_receiver) : nullptr;
  if (retry == nullptr) return;
  Location place = retry->moment.site.location();
  for (ScopeId scope = retry->moment.scope; scope != handler; scope = it.timeline[scope].parent) {
    if (it.timeline[scope].kind == ScopeKind::Call) place = it.timeline[scope].location;
  }
  it.report(retry->moment, place, type->proves_receiver ? Severity::Warning : Severity::Note, Impact::Bounded)
      .held_by(HolderKind::Exception)
      .says(
          "this retry runs inside the handler, where the traceback still holds the failed attempt's tensors")
      .step(it.timeline[it.timeline[handler].partner].location, "the first attempt fails in here")
      .step(caught.moment.site.location(), "the exception lives until the handler ends")
      .fix("set a flag in the handler, and retry after the `try` statement");
}

}  // namespace

void inspect_closure_kept_exception(RuleContext& it) {
  for (const Event& caught : it.run.events) {
    if (caught.kind != EventKind::Caught) continue;
    inspect_retry(it, caught);
    const ObjectId tensor = it.heap.target(caught.subject, EdgeKind::Traceback);
    if (it.heap[tensor].kind != ObjectKind::Tensor) continue;
    inspect_collected(it, caught.subject, tensor);
    inspect_stored(it, caught, tensor);
  }
}

}  // namespace torchleak
