// collection-never-read: a loop fills a list with tensors that nothing reads.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {
namespace {

std::string_view phrase_for(ListReads reads) {
  if (reads == ListReads::LengthAndLastEntry) return "only its length and its last entry are read";
  if (reads == ListReads::LastEntry) return "only its last entry is read";
  return reads == ListReads::Length ? "only its length is read" : "nothing reads it";
}

std::string_view advice_for(ListReads reads) {
  if (reads == ListReads::LengthAndLastEntry) return "keep only the last value, and count the steps";
  if (reads == ListReads::LastEntry) return "keep only the last value";
  return reads == ListReads::Length ? "count the steps instead" : "remove the list";
}

bool gains_activations(const RuleContext& it, const FilledList& list) {
  return it.retention
      .find_own(list.addition.value, [&](ObjectId id) { return it.payloads.is_activation(id); })
      .has_value();
}

bool gains_tensors(const RuleContext& it, const FilledList& list) {
  const ObjectId added = list.addition.value;
  // With its graph attached, it is reported as a graph.
  const auto is_new = [&](ObjectId id) {
    return it.values.is_born_in(id, list.loop) && it.payloads.is_batch_sized(id) && !it.graphs.has_graph(id);
  };
  return it.retention.find_own(added, is_new) ||
         (it.values.is_unknown(added) && !it.values.is_small(added) && !it.graphs.has_graph(added) &&
          it.values.is_born_in(added, list.loop) && it.collections.adds_what_is_moved(list));
}

FindingBuilder report(RuleContext& it, const FilledList& list, Severity severity, std::string_view fate) {
  FindingBuilder draft = it.report(list.addition.moment, severity, Impact::Unbounded);
  draft.held_by(HolderKind::Slot)
      .says("{} gains a tensor on every step, and {}", it.holder(list.addition), fate)
      .step(list.variable.location(), "the list is made here")
      .steps(it.steps_to_loop(list.addition.moment.scope, list.loop));
  return draft;
}

void report_unread(RuleContext& it, const FilledList& list, ListReads reads) {
  // A later cell may read it.
  const Severity severity = it.stores.is_notebook_global(list.variable) ? Severity::Note : Severity::Warning;
  FindingBuilder draft = report(it, list, severity, phrase_for(reads));
  draft.fix("{}", advice_for(reads));
  if (!it.collections.can_be_cleared(list)) return;
  draft.edits(Applicability::Unsafe,
              line_before(*list.addition.moment.site.code, list.addition.location().range,
                          fmt::format("{}.clear()", list.variable.name.text())));
}

// Without the deletion, nothing shows that the other mode is ever used.
void report_mode(RuleContext& it, const FilledList& list, const UnreadMode& mode) {
  const bool is_deleted = mode.deletion.source != nullptr;
  FindingBuilder draft =
      report(it, list, is_deleted ? Severity::Warning : Severity::Note,
             is_deleted ? "one branch deletes it unread" : "it is read only under a condition");
  draft.step(mode.test, "this test decides whether it is read")
      .fix("add to it only under the condition in which it is read");
  if (is_deleted) draft.step(mode.deletion, "it is deleted here");
}

}  // namespace

void inspect_collection_never_read(RuleContext& it) {
  for (const FilledList& list : it.collections.filled_lists()) {
    if (!gains_tensors(it, list)) continue;
    // Outside a job's steps, such a list is there to keep buffers alive, or to take up memory.
    const bool is_per_step = it.loops.is_step_loop(list.loop) && gains_activations(it, list);
    const ListReads reads = it.collections.reads_of(list);
    if (reads != ListReads::Contents) {
      if (is_per_step) report_unread(it, list, reads);
    } else if (const std::optional<UnreadMode> mode = it.collections.unread_mode_of(list)) {
      if (is_per_step || mode->deletion.source != nullptr) report_mode(it, list, *mode);
    }
  }
}

}  // namespace torchleak
