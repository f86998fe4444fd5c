#include "app/measure/run_command.h"

#include <fmt/core.h>

#include "app/advice/advise.h"
#include "app/measure/preparation.h"
#include "app/output/early_warnings.h"
#include "app/output/job_formats.h"
#include "app/output/publish.h"
#include "runner/trace/symbols.h"
#include "runner/trace/trace_reader.h"

namespace torchleak {
namespace {

ExitStatus present(JobReport report, const RunOptions& options) {
  advise(report.job);
  const Palette palette(options.output.empty() && wants_colour());
  publish(options.format == Format::Json ? format_json(report)
                                         : format_text(report, palette, options.format == Format::Text),
          options.output);
  if (!options.html.empty()) publish(format_html(report), options.html);
  const runner::Status status = report.job.status();
  if (status == runner::Status::Growth) return ExitStatus::Findings;
  return status == runner::Status::Inconclusive || report.has_failed ? ExitStatus::Failure
                                                                     : ExitStatus::Clean;
}

}  // namespace

ExitStatus run_and_judge(const RunOptions& options) {
  runner::Setup setup = setup_for(options);
  setup.watches_children = true;
  if (!options.is_quiet) setup.show_growth = [](const runner::EarlyWarning& one) { warn(warning_text(one)); };
  runner::Plan plan = plan_for(options);
  // Not in `verify`, since no finding lies inside torch.
  plan.tracks_torch = plan.tracks_extensions;
  plan.explains_peak = options.explains_peak;
  const runner::Recording recording = runner::record(setup, plan);
  mention_outcome(recording, plan);
  return present(
      {recording.job, options.command, recording.outcome, recording.has_failed(), recording.early_warnings},
      options);
}

runner::Job judge_folder(const std::string& folder) {
  auto [traces, other_files] = runner::read_traces(folder);
  for (const std::string& file : other_files) warn(fmt::format("skipped {}: not a torchleak trace", file));
  if (traces.empty())
    throw UsageError(fmt::format("{} holds no traces; `run --trace-dir` writes them", folder));
  runner::resolve_native_frames(traces);
  return runner::judge(std::move(traces), runner::Expecting::AllNodes);
}

ExitStatus judge_traces(const RunOptions& options) {
  return present({judge_folder(options.trace_folder)}, options);
}

}  // namespace torchleak
