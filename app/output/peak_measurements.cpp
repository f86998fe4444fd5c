#include "app/output/peak_measurements.h"

#include <fmt/core.h>

#include "app/output/release_advice.h"
#include "runner/judge/phrases.h"

namespace torchleak {
namespace {

using runner::bytes_text;
using runner::FailureCause;

constexpr size_t kMaxRows = 6;
constexpr double kLeastShareShown = 0.01;

std::string_view side_text(bool is_on_device) { return is_on_device ? "on the GPU" : "on the host"; }

std::string step_text(double step) { return step > 0 ? fmt::format(" in step {}", step) : ""; }

std::vector<Row> holder_rows(const std::vector<runner::LiveHolder>& holders, double whole) {
  std::vector<Row> rows;
  for (const auto& [chain, bytes] : holders) {
    if (rows.size() < kMaxRows && bytes >= kLeastShareShown * whole)
      rows.push_back({bytes_text(bytes), chain.text, origin_of(chain)});
  }
  return rows;
}

std::string live_sentence(const runner::FailedAllocation& failure) {
  if (failure.gpu_site) return fmt::format("{} of CUDA memory were live.", bytes_text(failure.direct));
  std::string text = fmt::format("{} of tensors were live there", bytes_text(failure.live));
  if (!failure.is_on_device)
    return text + fmt::format(", and the process had {} in all.", bytes_text(failure.private_bytes));
  if (failure.reserved > 0)
    text += fmt::format(", in {} that torch had reserved", bytes_text(failure.reserved));
  return text + (failure.direct > 0
                     ? fmt::format(", beside {} of other CUDA memory.", bytes_text(failure.direct))
                     : ".");
}

std::string cause_sentence(const runner::OutOfMemory& seen, bool has_peak) {
  if (seen.cause == FailureCause::Growth)
    return fmt::format("The cause is growth: earlier steps left {} that was never freed.",
                       bytes_text(seen.grown));
  if (seen.cause == FailureCause::Fragmentation) {
    return fmt::format(
        "The cause is fragmentation: {} that torch had reserved were free, but in pieces too small for this "
        "request. Try `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`, or batches of fewer sizes.",
        bytes_text(seen.spare));
  }
  const runner::FailedAllocation& failure = *seen.failure;
  if (failure.requested > std::max(failure.all_live(), failure.is_on_device ? 0 : failure.private_bytes))
    return "The cause is one peak: this request alone is larger than all the memory in use. Check the shape "
           "of the tensor that this line makes.";
  std::string text =
      "The cause is one peak: too much is needed at once, and no growth was seen that would explain it.";
  if (failure.gpu_site) return text;
  return text + " Try a smaller batch, or activation checkpointing." +
         (has_peak ? "" : " Run with `--peak` to see what could be freed earlier.");
}

std::vector<Row> unused_rows(const std::vector<runner::Unused>& list, bool is_at_peak) {
  std::vector<Row> rows;
  for (const runner::Unused& unused : list) {
    const runner::SeenHolder& holder = *unused.retainer.holder;
    const runner::LiveLine& line = unused.lines.front();
    const std::string saving =
        unused.saving >= runner::kLeastKept
            ? fmt::format(" Freeing it lowers the peak by {}.", bytes_text(unused.saving))
            : " Freeing it alone does not lower the peak: memory is as high at another moment.";
    rows.push_back(
        {bytes_text(unused.bytes), unused.expression,
         fmt::format("{}; made at {}", origin_of(holder.chain), shown_line(line.place, line.caller)),
         advice_for(unused) + (is_at_peak ? saving : "")});
  }
  return rows;
}

}  // namespace

std::string kind_text(std::string_view name) {
  if (name == "activations") return "activations saved for backward";
  if (name == "other") return "the rest";
  return name == "optimizer_state" ? "optimizer state" : std::string(name);
}

std::vector<Row> live_rows(const std::vector<runner::LiveLine>& lines, double whole) {
  std::vector<Row> rows;
  for (const auto& [place, caller, bytes] : lines) {
    if (rows.size() < kMaxRows && bytes >= kLeastShareShown * whole)
      rows.push_back({bytes_text(bytes), shown_line(place, caller), code_at(place)});
  }
  return rows;
}

Explanation explanation_of(const runner::OutOfMemory& seen, bool has_peak) {
  const runner::FailedAllocation& failure = *seen.failure;
  Explanation explanation{
      .label = fmt::format("out-of-memory[{}]", name_of(seen.cause)),
      .headline =
          fmt::format("{} asked for {} {}{}", shown_line(seen.request.place, seen.request.caller),
                      bytes_text(failure.requested), side_text(failure.is_on_device), step_text(seen.step)),
      .sentences = {live_sentence(failure), cause_sentence(seen, has_peak)},
      .tables = {{"Live at the failure, by line", live_rows(seen.lines, failure.live)},
                 {"Live at the failure, by what keeps it", holder_rows(seen.holders, failure.live)}}};
  if (failure.count > 1)
    explanation.remarks.push_back(fmt::format("{} had failed by then; this is the last.",
                                              runner::counted(failure.count, "allocation")));
  if (!failure.holders && !failure.gpu_site)
    explanation.remarks.emplace_back(
        "What keeps this memory is unknown: Python's objects could not be searched when the allocation "
        "failed.");
  return explanation;
}

Explanation explanation_of(const runner::Peak& peak) {
  Explanation explanation{.label = "peak",
                          .headline = fmt::format("{} of tensors {}{}, at {}", bytes_text(peak.bytes),
                                                  side_text(peak.is_on_device), step_text(peak.step),
                                                  shown_line(peak.reached_at.place, peak.reached_at.caller))};
  std::vector<Row> kinds;
  for (size_t kind = 0; kind < runner::kKinds; ++kind) {
    if (peak.kinds.at(kind) > 0)
      kinds.push_back({bytes_text(peak.kinds.at(kind)), kind_text(name_of(static_cast<runner::Kind>(kind)))});
  }
  explanation.tables = {
      {"At the peak, by kind", kinds},
      {"At the peak, by line", live_rows(peak.lines, peak.bytes)},
      {"At the peak, by what keeps it", holder_rows(peak.holders, peak.bytes)},
      {"Live at the peak, and never read again", unused_rows(peak.unused.at_peak, true)},
      {"Kept after its last use, at other times than the peak", unused_rows(peak.unused.elsewhere, false)}};
  if (!peak.why_no_uses.empty()) {
    explanation.remarks.push_back(
        fmt::format("Tensors that are kept after their last use were not looked for: {}.", peak.why_no_uses));
  } else if (peak.unused.at_peak.empty()) {
    explanation.remarks.emplace_back("At the peak, no large tensor was found to be kept after its last use.");
  } else if (peak.unused.at_peak.size() > 1) {
    explanation.remarks.push_back(
        fmt::format("Releasing all that is unused at the peak takes it from {} to {}.",
                    bytes_text(peak.bytes), bytes_text(peak.bytes - peak.unused.saving)));
  }
  return explanation;
}

}  // namespace torchleak
