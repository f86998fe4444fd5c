// release-frees-nothing: a name is deleted to free memory, while something else still holds the value.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {
namespace {

// A model is deleted only to be freed. For anything else, it takes a collection or `empty_cache` to show
// that.
bool is_meant_to_free(const RuleContext& it, const Release& release) {
  if (it.values.is_model(release.value)) return release.reclaimed || !release.owner;
  const bool is_large =
      it.values.is_optimizer(release.value) || it.weights.is_checkpoint(release.value) ||
      (it.values.is_tensor(release.value) && it.values.is_bulky(release.value) &&
       !it.values.is_guessed_tensor(release.value) && !it.weights.is_shared_with_model(release.value));
  return is_large && release.reclaimed;
}

std::string_view what_is_held(const RuleContext& it, const FailedRelease& failure) {
  switch (failure.holders.front().way) {
    case HoldsBy::Parameters: return "holds the model's parameters";
    case HoldsBy::Graph: return "holds the model's parameters and gradients, through its graph";
    case HoldsBy::View: return "is a view of the tensor, and holds all of it";
    case HoldsBy::Reference: break;
  }
  return it.values.is_model(failure.release.value) ? "holds the model" : "holds the value";
}

std::string name_of(const RuleContext& it, const NamedHolder& holder, const Release& release) {
  const bool is_the_callers =
      holder.name.kind == StoreKind::Variable && holder.name.moment.site.code != release.moment.site.code;
  return (is_the_callers ? "the caller's " : "") + it.holder(holder.name);
}

Severity severity_of(const RuleContext& it, const FailedRelease& failure) {
  const Release& release = failure.release;
  const Store& holder = failure.holders.front().name;
  // Another method may be called to clear the other attribute.
  if (it.values.is_instance(holder.holder) && release.reclaimed)
    return it.resets.is_cleared_elsewhere(holder) ? Severity::Note : Severity::Warning;
  if (it.releases.is_on_host(release)) return Severity::Note;
  if (it.values.is_tensor(release.value) && failure.holders.front().way != HoldsBy::View)
    return it.values.is_heavy(release.value) || it.payloads.is_activation(release.value) ? Severity::Warning
                                                                                         : Severity::Note;
  return release.reclaimed ? Severity::Warning : Severity::Note;
}

void add_fix(RuleContext& it, FindingBuilder& draft, const FailedRelease& failure) {
  std::vector<std::string> shown;
  std::vector<std::string_view> names;
  const Site& place = failure.release.moment.site;
  Applicability grade = Applicability::Unsafe;
  for (const NamedHolder& holder : failure.holders) {
    if (std::ranges::count(shown, name_of(it, holder, failure.release)) > 0) continue;
    shown.push_back(name_of(it, holder, failure.release));
    names.push_back(holder.name.name.text());
    grade = std::min(grade, applicability_of_clearing(it.liveness.before(holder.name, place)));
  }
  if (failure.holders.front().way == HoldsBy::View) {
    draft.fix("make {} a copy, with `.clone()`", shown.front());
    return;
  }
  draft.fix("also clear {}", fmt::to_string(fmt::join(shown, " and ")))
      .edits(grade, line_before(*place.code, place.location().range,
                                fmt::format("{} = None", fmt::join(names, " = "))));
}

void report_failure(RuleContext& it, const FailedRelease& failure) {
  const Release& release = failure.release;
  const NamedHolder& holder = failure.holders.front();
  FindingBuilder draft = it.report(release.moment, severity_of(it, failure), Impact::Bounded);
  draft.held_by(HolderKind::Slot, holder.name.location())
      .says("releasing {} frees nothing: {} {}", it.target(release.moment.site), name_of(it, holder, release),
            what_is_held(it, failure))
      .step(holder.name.location(), fmt::format("{} is bound here", it.holder(holder.name)));
  if (holder.way == HoldsBy::Reference) draft.steps(it.steps(holder.path));
  if (failure.work.source != nullptr)
    draft.step(failure.work, "the work goes on here, with the memory still held");
  add_fix(it, draft, failure);
}

void report_work_list(RuleContext& it, const Release& release, const NamedHolder& list) {
  it.report(release.moment, Severity::Warning, Impact::Bounded)
      .held_by(HolderKind::Slot, list.name.location())
      .says("releasing {} frees nothing: {} holds every replaced layer until the loop ends",
            it.target(release.moment.site), it.holder(list.name))
      .steps(it.steps(list.path))
      .step(it.scopes.location_of(it.loops.around(release.moment.scope)), "this loop goes over it")
      .fix("list only the names of the layers, and look each one up in the loop");
}

void report_borrowed_name(RuleContext& it, const Release& release, const Moment& reclaimed) {
  it.report(release.moment, Severity::Warning, Impact::Bounded)
      .says(
          "releasing {} frees nothing: it is only this function's name for the value, and the caller keeps "
          "its own",
          it.target(release.moment.site))
      .step(reclaimed.site.location(), "the value is still held here")
      .fix("delete the caller's names in the caller, and leave only `gc.collect()` or `empty_cache()` here");
}

void report_cycle(RuleContext& it, const Release& release) {
  it.report(release.moment, Severity::Warning, Impact::UntilGc)
      .says("releasing {} frees nothing until the garbage collector runs, if the model spans several devices",
            it.target(release.moment.site))
      .step(it.values.birthplace(release.value),
            "this device map adds hooks that put each layer in a reference cycle")
      .fix("call `gc.collect()` after it");
}

void report_keeper(RuleContext& it, const Release& release, const LibraryGrowth& alive) {
  it.report(release.moment, Severity::Warning, Impact::Unbounded)
      .says("releasing {} frees nothing: {} keeps {}", it.target(release.moment.site),
            callee_of(alive.moment.site), alive.keeper->what)
      .step(alive.moment.site.location(), "it is made here")
      .fix("{}", alive.keeper->advice);
}

void inspect_unbindings(RuleContext& it) {
  // One clean-up may drop several names that the same thing holds.
  std::vector<ObjectId> reported;
  bool is_keeper_reported = false;
  for (const Release& release : it.releases.unbindings()) {
    if (release.reclaimed && it.releases.unbinds_only_a_borrowed_name(release)) {
      report_borrowed_name(it, release, *release.reclaimed);
      continue;
    }
    if (const std::optional<LibraryGrowth> alive =
            release.reclaimed ? it.keepers.left_alive_by(release) : std::nullopt) {
      if (!std::exchange(is_keeper_reported, true)) report_keeper(it, release, *alive);
      continue;
    }
    if (!is_meant_to_free(it, release)) continue;
    if (const std::optional<NamedHolder> list = it.releases.work_list_of(release)) {
      report_work_list(it, release, *list);
    } else if (const std::optional<FailedRelease> failure = it.releases.failure_of(release)) {
      const auto is_reported = [&](const NamedHolder& holder) {
        return std::ranges::count(reported, holder.name.value) > 0;
      };
      if (std::ranges::any_of(failure->holders, is_reported)) continue;
      for (const NamedHolder& holder : failure->holders) reported.push_back(holder.name.value);
      report_failure(it, *failure);
    } else if (it.releases.waits_for_the_collector(release)) {
      report_cycle(it, release);
    }
  }
}

void inspect_moves(RuleContext& it) {
  for (const Release& move : it.releases.dropped_copies()) {
    // Without a clean-up around it, the copy is as likely there to wait for the device.
    if (!move.reclaimed || it.values.is_small(move.value) || it.values.is_on_cpu(move.value)) continue;
    it.report(move.moment, Severity::Warning, Impact::Bounded)
        .says("this frees nothing: moving a tensor returns a copy, so {} stays on the device",
              quoted(operand_location(move.moment.site, 0)))
        .step(move.reclaimed->site.location(), "the tensor is still held here")
        .fix("assign the result to whatever holds the tensor, or to a parameter's `.data`");
  }
}

}  // namespace

void inspect_release_frees_nothing(RuleContext& it) {
  inspect_unbindings(it);
  inspect_moves(it);
}

}  // namespace torchleak
