// A comparison of two runs as JSON. Its keys are a contract.
#include "app/output/comparison_formats.h"
#include "app/output/measured_json.h"

namespace torchleak {
namespace {

Json count_json(double count) { return std::round(1000 * count) / 1000; }

Json figures_json(const std::vector<runner::Figure>& figures) {
  Json json = Json::array();
  for (const runner::Figure& figure : figures) {
    const auto value = [&](double one) { return figure.is_in_bytes ? Json(whole(one)) : count_json(one); };
    json.push_back({{"memory", figure.key},
                    {"change", name_of(figure.change)},
                    {"before", value(figure.before)},
                    {"after", value(figure.after)}});
  }
  return json;
}

Json holders_json(const std::vector<runner::HolderChange>& holders) {
  Json json = Json::array();
  for (const auto& [chain, fate, before, after] : holders) {
    json.push_back({{"chain", chain.text},
                    {"root", chain.root},
                    {"function", chain.function},
                    {"path", shown_source(chain.path)},
                    {"change", name_of(fate)},
                    {"bytes_before", whole(before.bytes)},
                    {"bytes_after", whole(after.bytes)},
                    {"objects_before", count_json(before.count)},
                    {"objects_after", count_json(after.count)}});
  }
  return json;
}

Json index_json(const runner::Process* process, const runner::Job& job) {
  return process == nullptr ? Json() : Json(process - job.processes.data());
}

}  // namespace

std::string format_json(const ComparisonReport& report) {
  Json pairs = Json::array();
  for (const runner::ProcessComparison& pair : report.comparison.processes) {
    pairs.push_back({{"rank", pair.either().rank},
                     {"change", name_of(pair.change)},
                     {"reason", pair.reason},
                     {"before", index_json(pair.before, report.before)},
                     {"after", index_json(pair.after, report.after)},
                     {"common_steps", pair.steps ? Json(whole(pair.steps->count())) : Json()},
                     {"growth", figures_json(pair.rates)},
                     {"peaks", figures_json(pair.peaks)},
                     {"holders", holders_json(pair.holders)},
                     {"holders_at_peak", holders_json(pair.holders_at_peak)}});
  }
  Json json = to_json(JobReport{report.after});
  json["comparison"] = {{"change", name_of(report.comparison.change())},
                        {"processes", pairs},
                        {"before", to_json(JobReport{report.before})}};
  return versioned_text(json);
}

}  // namespace torchleak
