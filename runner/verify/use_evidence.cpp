#include "runner/verify/use_evidence.h"

#include <fmt/core.h>

#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

// Of what the flagged holder alone kept at the samples.
struct Fates {
  bool is_known = false;
  double most_unread = 0;
  std::set<Time> births;
};

Fates fates_of(const Claim& claim, const Clock& clock, const Journal& journal, const Peak& peak) {
  Fates fates;
  for (const Sample& sample : clock.samples) {
    const auto found = sample.findings.find(claim.number);
    if (found == sample.findings.end() || found->second.blocks.empty()) continue;
    const Watched& watched = found->second;
    // After the last step nothing is read again.
    if (sample.step >= clock.step_count ||
        !std::ranges::all_of(watched.blocks, [&](Time birth) { return journal.born_at(birth) != nullptr; }))
      continue;
    double read_again = 0;
    for (const Time birth : watched.blocks) {
      const Lifetime& life = *journal.born_at(birth);
      const auto waste = peak.needed_until.find(birth);
      if ((waste == peak.needed_until.end() ? life.last_use : waste->second) > watched.time)
        read_again += life.size;
    }
    fates.is_known = true;
    fates.births.insert(watched.blocks.begin(), watched.blocks.end());
    fates.most_unread = std::max({fates.most_unread, watched.bytes - read_again, watched.inside_step});
  }
  return fates;
}

const Unused* find_unused(const Peak& peak, const auto& matches) {
  for (const auto* list : {&peak.unused.at_peak, &peak.unused.elsewhere}) {
    if (const auto found = std::ranges::find_if(*list, matches); found != list->end()) return &*found;
  }
  return nullptr;
}

std::string saving_text(const Unused* unused) {
  if (unused == nullptr || unused->saving < kLeastKept) return "";
  return fmt::format("; releasing it would lower the peak by {}", bytes_text(unused->saving));
}

bool is_made_by(const Unused& unused, const Claim& claim) {
  const SourceLine& place = unused.lines.front().own();
  return place == claim.place.first_line() || place == claim.site.first_line() ||
         std::ranges::count(claim.trace, place) > 0;
}

}  // namespace

Evidence with_uses(Evidence evidence, const Claim& claim, const Clock* clock, const Process& process) {
  const std::optional<Journal>& journal = process.trace->journal;
  if (claim.impact != Impact::Bounded || evidence.is_growth || !journal || !process.peak ||
      !process.peak->why_no_uses.empty())
    return evidence;
  const Peak& peak = *process.peak;
  if (evidence.ruling == Ruling::Inconclusive) {
    const Unused* unused =
        find_unused(peak, [&](const Unused& one) { return !one.was_cut_short && is_made_by(one, claim); });
    if (unused == nullptr) return evidence;
    return {Ruling::Confirmed,
            fmt::format("`{}` keeps {} from the flagged code that is never read again{}", unused->expression,
                        bytes_text(unused->bytes), saving_text(unused)),
            Tie::AllocationSite, 0, unused->bytes};
  }
  if (evidence.ruling != Ruling::Confirmed || clock == nullptr) return evidence;
  const Fates fates = fates_of(claim, *clock, *journal, peak);
  if (fates.is_known && fates.most_unread < kLeastKept) {
    return {Ruling::Refuted,
            fmt::format("the flagged code keeps {}, but the program reads that again",
                        bytes_text(evidence.bytes_kept)),
            Tie::Holder};
  }
  evidence.reason += saving_text(find_unused(peak, [&](const Unused& one) {
    return std::ranges::any_of(one.births, [&](Time birth) { return fates.births.contains(birth); });
  }));
  return evidence;
}

}  // namespace torchleak::runner
