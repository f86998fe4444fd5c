#include "app/output/growth_output.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/output/advice_output.h"
#include "app/output/measurements.h"
#include "runner/judge/remedies.h"

namespace torchleak {
namespace {

std::string silence_text(const UnexplainedGrowth& growth) {
  const std::string_view cause = growth.silenced_by;
  const std::string_view why = cause == "comment"    ? "a comment suppresses"
                               : cause == "settings" ? "the settings ignore"
                               : cause == "baseline" ? "the baseline accepts"
                                                     : "--severity hides";
  return fmt::format("`check` has a finding of {} there, which {}", growth.silenced_rule, why);
}

bool is_cured(const UnexplainedGrowth& growth) {
  return growth.fix.effect && !growth.fix.effect->growth_after.leader();
}

}  // namespace

const runner::Advice* advice_of(const UnexplainedGrowth& growth) {
  return growth.holder != nullptr ? growth.holder->advice.get() : nullptr;
}

runner::SourceLine place_of(const UnexplainedGrowth& growth) {
  if (const runner::Advice* advice = advice_of(growth))
    return runner::first_line_of(advice->call.value_or(advice->statements.front()));
  for (const runner::GrowingLine& line : growth.process->causes.lines) {
    const runner::SourceLine& own = line.own_line();
    if (own.line > 0 && own.path.starts_with('/')) return own;
  }
  return {};
}

std::string headline_of(const UnexplainedGrowth& growth, const Report& report) {
  const runner::Process& process = *growth.process;
  std::string text =
      fmt::format("{}: {}", report.baseline ? title_of(process, report.baseline->job) : "", process.reason);
  if (growth.holder == nullptr) return text;
  const Row row = holder_rows(process).at(static_cast<size_t>(growth.holder - process.causes.holders.data()));
  const bool is_a_part = process.causes.holders.size() > 1;
  return fmt::format("{}; {}`{}` gains {} a step", text, is_a_part ? "of that, " : "", row.subject,
                     row.amount);
}

std::string remedy_of(const UnexplainedGrowth& growth) {
  const runner::Advice* advice = advice_of(growth);
  return advice != nullptr ? advice->text : remedy_for(*growth.process);
}

std::vector<std::string> remarks_on(const UnexplainedGrowth& growth) {
  std::vector<std::string> remarks;
  if (!growth.silenced_rule.empty()) remarks.push_back("note: " + silence_text(growth));
  if (const std::string fix = fix_text(growth.fix); !fix.empty()) {
    const std::string_view outcome = !growth.fix.effect ? ""
                                     : is_cured(growth) ? "no growth is left: "
                                                        : "it still grows: ";
    remarks.push_back(fmt::format("with the fix: {}{}", outcome, fix));
  } else {
    remarks.emplace_back("there is no edit to test: make the change yourself, and run this command again");
  }
  return remarks;
}

Json to_json(const UnexplainedGrowth& growth, const Report& report) {
  const runner::Process& process = *growth.process;
  Json json{{"message", headline_of(growth, report)}};
  json.update(line_json(place_of(growth)));
  const Json silenced{{"rule", growth.silenced_rule}, {"by", growth.silenced_by}};
  json.update({{"rank", process.rank},
               {"process", report.baseline ? &process - report.baseline->job.processes.data() : 0},
               {"holder", growth.holder != nullptr ? Json(growth.holder->chain.text) : Json()},
               {"remedy", remedy_of(growth)},
               {"advice", advice_json(advice_of(growth))},
               {"silenced", growth.silenced_rule.empty() ? Json() : silenced},
               {"fix", growth.fix.effect ? effect_json(*growth.fix.effect) : Json()},
               {"fix_removes_growth", growth.fix.effect ? Json(is_cured(growth)) : Json()},
               {"fix_untested", growth.fix.untested.empty() ? Json() : Json(growth.fix.untested)}});
  return json;
}

std::string growth_summary(const Report& report) {
  if (!report.baseline) return "";
  const runner::Job& job = report.baseline->job;
  if (!report.growths.empty())
    return fmt::format("The job grows: see the {}measured-growth error above.",
                       report.growths.size() == 1 ? "" : "first ");
  const auto unjudged =
      std::ranges::find(job.processes, runner::Status::Inconclusive, &runner::Process::status);
  if (job.status() == runner::Status::Inconclusive)
    return fmt::format("Growth could not be judged: {}.", unjudged->reason);
  return job.status() == runner::Status::NoGrowth && report.findings.empty() ? "The job does not grow." : "";
}

}  // namespace torchleak
