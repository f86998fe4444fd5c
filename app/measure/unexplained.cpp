#include "app/measure/unexplained.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/judge/advice.h"
#include "runner/judge/phrases.h"

namespace torchleak {
namespace {

using runner::GrowingHolder;
using runner::Process;

// Findings that account for this share of the growth leave nothing to report.
constexpr double kMostOfIt = 0.9;
// Beside a confirmed finding, a holder with no statement is reported only if it has this share.
constexpr double kLargeShare = 0.5;

bool is_at(const Report& report, const Finding& finding, const runner::Advice& advice) {
  const auto is_there = [&](const Location& statement) {
    const auto overlaps = [&](const Location& own) {
      std::error_code ignored;
      return own.source != nullptr && own.range.begin < statement.range.end &&
             statement.range.begin < own.range.end &&
             std::filesystem::equivalent(report.files.at(own.source).absolute, statement.source->path(),
                                         ignored);
    };
    return overlaps(finding.location) || overlaps(finding.holder.site);
  };
  return std::ranges::any_of(advice.statements, is_there) || (advice.call && is_there(*advice.call));
}

// The findings that were confirmed to grow in one process.
struct Confirmed {
  std::vector<const Finding*> findings;
  double bytes_per_step = 0;
  bool has_a_cure = false;
};

Confirmed confirmed_in(const Report& report, const Process& process) {
  Confirmed confirmed;
  for (size_t index = 0; index < report.verdicts.size(); ++index) {
    for (const runner::RankVerdict& rank : report.verdicts[index].ranks) {
      if (rank.trace != process.trace || rank.evidence.ruling != runner::Ruling::Confirmed) continue;
      if (rank.evidence.is_growth || rank.evidence.bytes_per_step > 0 || process.stretch)
        confirmed.findings.push_back(&report.findings[index]);
      confirmed.bytes_per_step += rank.evidence.bytes_per_step;
      confirmed.has_a_cure |=
          rank.effect && rank.effect->growth_before.leader() && !rank.effect->growth_after.leader();
    }
  }
  return confirmed;
}

std::vector<UnexplainedGrowth> left_in(const Report& report, const Process& process) {
  const Confirmed confirmed = confirmed_in(report, process);
  const bool has_findings = !confirmed.findings.empty();
  const double share = confirmed.bytes_per_step / std::max(process.growth.bytes(), 1.0);
  if (has_findings && (confirmed.has_a_cure || share >= kMostOfIt)) return {};
  // A finding about graphs or handles is measured in counts.
  const bool may_have_another = !has_findings || (process.growth.impact() == Impact::Unbounded &&
                                                  !process.stretch && share > 0 && share < 1 - kLargeShare);
  std::vector<UnexplainedGrowth> left;
  bool is_any_flagged = false;
  for (const GrowingHolder& holder : process.causes.holders) {
    const auto flags_it = [&](const Finding* finding) { return is_at(report, *finding, *holder.advice); };
    const bool is_flagged = holder.advice && std::ranges::any_of(confirmed.findings, flags_it);
    is_any_flagged |= is_flagged;
    const bool is_largest = &holder == &process.causes.holders.front();
    if (!is_flagged &&
        (holder.advice ? holder.advice->is_certain || may_have_another : is_largest && may_have_another))
      left.push_back({&process, &holder});
  }
  if (left.empty() && may_have_another && !is_any_flagged) left.push_back({&process});
  return left;
}

void note_silenced_finding(const Report& report, UnexplainedGrowth& growth) {
  static constexpr std::array<std::string_view, 4> kCauses{"comment", "settings", "baseline", "severity"};
  if (growth.holder == nullptr || !growth.holder->advice) return;
  for (const auto& [finding, why] : report.silenced) {
    if (!is_at(report, finding, *growth.holder->advice)) continue;
    growth.silenced_rule = finding.rule;
    growth.silenced_by = kCauses.at(static_cast<size_t>(why));
  }
}

bool are_alike(const UnexplainedGrowth& one, const UnexplainedGrowth& other) {
  if (one.holder == nullptr || other.holder == nullptr)
    return one.holder == other.holder && one.process->growth.leader() == other.process->growth.leader();
  return one.holder->advice ? one.holder->advice == other.holder->advice
                            : one.holder->chain == other.holder->chain;
}

}  // namespace

std::vector<UnexplainedGrowth> find_unexplained_growth(const Report& report) {
  std::vector<const Process*> growing;
  if (!report.baseline) return {};
  for (const Process& process : report.baseline->job.processes) {
    if (process.status == runner::Status::Growth) growing.push_back(&process);
  }
  std::ranges::stable_sort(growing, std::greater(), [](const Process* it) { return it->growth.bytes(); });
  std::vector<UnexplainedGrowth> all;
  for (const Process* process : growing) {
    for (UnexplainedGrowth& growth : left_in(report, *process)) {
      note_silenced_finding(report, growth);
      if (std::ranges::none_of(all, std::bind_front(are_alike, std::cref(growth))))
        all.push_back(std::move(growth));
    }
  }
  return all;
}

void confirm_by_holders(Report& report) {
  for (const UnexplainedGrowth& growth : report.growths) {
    const GrowingHolder* holder = growth.holder;
    if (holder == nullptr || !holder->advice || !holder->advice->is_certain) continue;
    const double bytes = held_bytes(*holder, growth.process->growth);
    for (size_t index = 0; index < report.verdicts.size(); ++index) {
      const Finding& finding = report.findings[index];
      if (bytes <= 0 || finding.impact == Impact::Bounded || !is_at(report, finding, *holder->advice))
        continue;
      for (runner::RankVerdict& rank : report.verdicts[index].ranks) {
        if (rank.trace != growth.process->trace || rank.evidence.ruling != runner::Ruling::Inconclusive ||
            rank.evidence.tie != runner::Tie::None)
          continue;
        rank.evidence = {.ruling = runner::Ruling::Confirmed,
                         .reason = fmt::format("`{}` gains {} a step through this statement",
                                               holder->chain.text, runner::bytes_text(bytes)),
                         .tie = runner::Tie::Holder,
                         .bytes_per_step = bytes,
                         .is_growth = true};
      }
    }
  }
}

}  // namespace torchleak
