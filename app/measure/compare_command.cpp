#include "app/measure/compare_command.h"

#include <fmt/core.h>

#include "app/advice/advise.h"
#include "app/measure/run_command.h"
#include "app/output/comparison_formats.h"
#include "app/output/publish.h"

namespace torchleak {
namespace {

runner::Job single_run_in(const std::string& folder) {
  runner::Job job = judge_folder(folder);
  if (holds_several_runs(job)) {
    throw UsageError(
        fmt::format("{} holds the traces of several runs; give each run a --trace-dir of its own", folder));
  }
  return job;
}

}  // namespace

ExitStatus compare_traces(const RunOptions& options, const std::string& before_folder) {
  runner::Job after = single_run_in(options.trace_folder);
  const runner::Job before = single_run_in(before_folder);
  // That passes whatever the job does.
  if (std::filesystem::equivalent(options.trace_folder, before_folder))
    warn(fmt::format("{} is compared with itself", before_folder));
  advise(after);
  const ComparisonReport report{before, after, before_folder, compare(before, after)};
  const Palette palette(options.output.empty() && wants_colour());
  publish(options.format == Format::Json ? format_json(report)
                                         : format_text(report, palette, options.format == Format::Text),
          options.output);
  if (!options.html.empty()) publish(format_html(report), options.html);
  const runner::Change change = report.comparison.change();
  if (change == runner::Change::Worse) return ExitStatus::Findings;
  return change == runner::Change::Inconclusive ? ExitStatus::Failure : ExitStatus::Clean;
}

}  // namespace torchleak
