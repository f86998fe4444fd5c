#include "runner/verify/holder_evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/judge/clocks.h"
#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

// The samples that were taken after the flagged line first ran.
Series watched(const Claim& claim, const Clock& clock, double Watched::* part) {
  Series series;
  for (const Sample& sample : clock.samples) {
    const auto found = sample.findings.find(claim.number);
    if (found != sample.findings.end()) series.push_back({sample.step, found->second.*part});
  }
  return series;
}

class HolderHistory {
 public:
  HolderHistory(const Claim& claim, const Clock& clock) : claim_(claim), clock_(clock) {}

  Series of(double Watched::* part) const { return watched(claim_, clock_, part); }

  double rise(double Watched::* part, double least) const {
    const Series series = of(part);
    return is_drained(part) ? 0 : steady_rise(series, least, noise_of(series));
  }

  // While it fills, if it is emptied now and then.
  double rise_until_drained(double Watched::* part, double least) const {
    return is_drained(part) ? unbroken_rise(until_drained(of(part)), least) : 0;
  }

  // The program's own collections take some, so the best interval is the true rate.
  double garbage_rate() const {
    const Series freed = of(&Watched::freed);
    Series rates;
    for (size_t index = 1; index < freed.size(); ++index) {
      if (freed[index].value >= kLeastGarbageRise)
        rates.push_back({0, freed[index].value / (freed[index].step - freed[index - 1].step)});
    }
    return rates.size() >= 2 ? highest(rates) : 0;
  }

  bool is_carried() const { return clock_.samples.back().findings.at(claim_.number).is_carried; }

  double kept() const { return std::max(median(of(&Watched::bytes)), median(of(&Watched::inside_step))); }

 private:
  bool is_drained(double Watched::* part) const { return runner::is_drained(of(part)); }

  const Claim& claim_;
  const Clock& clock_;
};

Evidence holder_grows(std::string reason, double bytes_per_step) {
  return {Ruling::Confirmed, std::move(reason), Tie::Holder, bytes_per_step, 0, true};
}

std::optional<Evidence> growth_evidence(const Claim& claim, const HolderHistory& history,
                                        const Growth& process) {
  // What a holder gains while the process gains nothing was only moved there, or is about to level off.
  if (const double rate = history.rise(&Watched::bytes, kLeastTensorRise);
      rate > 0 && process.leader() && !has_levelled_off(history.of(&Watched::bytes)))
    return holder_grows(fmt::format("each step adds {} that only the flagged code keeps", bytes_text(rate)),
                        rate);
  if (const double rate = history.garbage_rate(); rate > 0)
    return holder_grows(
        fmt::format("the flagged cycle leaves {} a step to the garbage collector", bytes_text(rate)), rate);
  if (const double rate = history.rise_until_drained(&Watched::bytes, kLeastTensorRise); rate > 0)
    return holder_grows(
        fmt::format("each step adds {} that only the flagged code keeps, until a later release",
                    bytes_text(rate)),
        rate);
  if (const double rate = history.rise_until_drained(&Watched::nodes, kLeastCountRise); rate > 0)
    return holder_grows(
        fmt::format("each step adds {} that only the flagged code keeps, until a later release",
                    graph_parts(rate, 0)),
        0);
  const double nodes = process.nodes > 0 ? history.rise(&Watched::nodes, kLeastCountRise) : 0;
  const double cost = process.leader() == Memory::Graph ? process.heap / (process.nodes + process.hooks) : 0;
  if (nodes > 0)
    return holder_grows(
        fmt::format("each step adds {} that only the flagged code keeps", graph_parts(nodes, 0)),
        nodes * cost);
  const double references = history.rise(&Watched::references, kLeastCountRise);
  if (references == 0 && !history.is_carried()) return std::nullopt;
  if (references > 0 && claim.holder == HolderKind::HookTable)
    return holder_grows(
        fmt::format("the flagged line adds {} a step that nothing removes", counted(references, "hook")),
        references * cost);
  if (const double rate = history.rise(&Watched::shared_bytes, kLeastTensorRise);
      rate > 0 && process.leader()) {
    return holder_grows(
        fmt::format("each step adds {} that the flagged code keeps, and something else keeps too",
                    bytes_text(rate)),
        rate);
  }
  if (const double rate = history.rise(&Watched::shared_nodes, kLeastCountRise);
      rate > 0 && process.nodes > 0) {
    return holder_grows(
        fmt::format("each step adds {} that the flagged code keeps, and something else keeps too",
                    graph_parts(rate, 0)),
        rate * cost);
  }
  return std::nullopt;
}

}  // namespace

const Clock& clock_for(const Claim& claim, const Process& process) {
  const auto merit = [&](const Clock& clock) {
    const Series hits = watched(claim, clock, &Watched::hits);
    const bool is_usable = has_enough_steps(clock) && !is_setup(clock, *process.trace);
    // Such a loop may lie inside a step, where nothing that it piles up is left at the step's end.
    const bool repeats_it = hits.size() >= 3 && hits.back().value - hits.front().value >= 2;
    const bool is_named_by_it = repeats_it && std::ranges::count(claim.trace, clock.place) > 0;
    return std::tuple(is_named_by_it, repeats_it, is_usable && !hits.empty(), &clock == process.clock,
                      work_of(clock));
  };
  return *std::ranges::max_element(process.trace->clocks, {}, merit);
}

Evidence holder_evidence(const Claim& claim, const Clock& clock, const Trace& trace) {
  const auto last = clock.samples.back().findings.find(claim.number);
  if (last == clock.samples.back().findings.end())
    return {.reason =
                "it ran only after memory was last measured; run more steps, or mark its loop with --step"};
  if (!last->second.is_tied)
    return {.reason =
                "it ran, but what it keeps is in no variable, container or hook that can be measured; look "
                "for it with `torchleak run --peak`"};
  const HolderHistory history(claim, clock);
  const Growth process = growth_of(clock, trace);
  if (std::optional<Evidence> evidence = growth_evidence(claim, history, process)) return *evidence;

  const double kept = history.kept();
  const auto found = [&](Ruling ruling, std::string reason) {
    return Evidence{ruling, std::move(reason), Tie::Holder, 0, kept};
  };
  if (kept >= kLeastKept && claim.impact == Impact::Bounded)
    return found(Ruling::Confirmed,
                 fmt::format("the flagged code alone keeps {} past its last use", bytes_text(kept)));
  if (history.of(&Watched::hits).size() < 3)
    return found(Ruling::Inconclusive, "memory was measured too few times after it ran; run more steps");
  if (history.rise(&Watched::shared_bytes, kLeastTensorRise) > 0 ||
      history.rise(&Watched::shared_nodes, kLeastCountRise) > 0)
    return found(
        Ruling::Inconclusive,
        "what it refers to grows, but something else keeps that too; fix that first, and verify again");
  if (claim.impact == Impact::UntilGc && highest(history.of(&Watched::freed)) >= kLeastKept)
    return found(Ruling::Inconclusive,
                 "its reference cycle left tensors to the garbage collector, but too rarely to give a rate; "
                 "run more steps");
  if (kept < kLeastKept)
    return found(Ruling::Refuted,
                 "the flagged code keeps nothing that would otherwise be freed, and nothing that grows");
  if (last->second.hits < kLeastSteps) {
    return found(
        Ruling::Inconclusive,
        fmt::format("the flagged code keeps {}, but ran only {}, too few to show growth; run more steps",
                    bytes_text(kept), counted(last->second.hits, "time")));
  }
  return found(Ruling::Refuted,
               fmt::format("the flagged code keeps a steady {}, which does not grow", bytes_text(kept)));
}

}  // namespace torchleak::runner
