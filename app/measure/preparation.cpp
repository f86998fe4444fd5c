#include "app/measure/preparation.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "app/installation.h"
#include "app/output/publish.h"
#include "app/project/files.h"

namespace torchleak {
namespace {

runner::SourceLine named_step(const std::string& text) {
  const size_t colon = text.rfind(':');
  uint32_t line = 0;
  const char* end = text.data() + text.size();
  if (colon == std::string::npos || std::from_chars(text.data() + colon + 1, end, line).ptr != end ||
      line == 0)
    throw UsageError(fmt::format("--step: expected FILE:LINE, not `{}`", text));
  const std::string file = text.substr(0, colon);
  try {
    const std::string content = read_file(file);
    if (is_native_path(file)) throw FileError("only a line of Python can mark a step");
    const auto lines = std::max(std::ranges::count(content, '\n'), std::ranges::count(content, '\r')) + 1;
    if (line > lines) throw FileError(fmt::format("it has no line {}", line));
  } catch (const FileError& error) {
    throw UsageError(fmt::format("--step: {}: {}", file, error.what()));
  }
  return {std::filesystem::canonical(file).string(), line};
}

}  // namespace

runner::Setup setup_for(const RunOptions& options) {
  if (options.command.empty())
    throw UsageError("put the command to run after `--`, as in `-- python train.py`");
  runner::Setup setup{.command = options.command,
                      .libexec = libexec_folder(),
                      .trace_folder = options.trace_folder,
                      .diverts_output = is_for_programs(options.format) && options.output.empty()};
  if (!options.is_quiet) setup.show_progress = tell;
  return setup;
}

runner::Plan plan_for(const RunOptions& options) {
  return {.why_no_cupti = options.avoids_cupti ? "--no-cupti was given" : "",
          .step = options.step.empty() ? runner::SourceLine{} : named_step(options.step),
          .step_kernel = options.step_kernel,
          .step_range = options.step_range,
          .max_steps = options.max_steps,
          .tracks_extensions = options.tracks_extensions};
}

void mention_outcome(const runner::Recording& recording, const runner::Plan& plan) {
  const runner::Outcome& outcome = recording.outcome;
  const runner::Job& job = recording.job;
  if (outcome.has_failed()) tell(fmt::format("the command {}", outcome.text()));
  if (outcome.leftovers > 0)
    tell(fmt::format("the command left {} of its processes running", outcome.leftovers));
  if (std::ranges::any_of(job.processes, [](const runner::Process& one) { return one.trace->was_stopped; }))
    tell(fmt::format("stopped the job after {} steps", plan.max_steps));
  const auto lacks_agent = [](const runner::Process& one) { return one.trace->is_from_cupti; };
  if (plan.max_steps > 0 && !plan.has_gpu_step() && std::ranges::all_of(job.processes, lacks_agent))
    warn("to stop a program that does not use torch, --steps needs --step-kernel or --step-range");
}

}  // namespace torchleak
