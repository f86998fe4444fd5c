#include "app/output/gpu_measurements.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/judge/phrases.h"
#include "runner/trace/symbols.h"

namespace torchleak {

using runner::bytes_text;

std::vector<Row> gpu_rows(const runner::Process& process) {
  if (!process.gpu) return {};
  const runner::GpuUsage& usage = *process.gpu;
  std::vector<Row> rows;
  const auto add = [&](const runner::Level& level, const char* subject, auto text) {
    if (level.amount > 0 || level.per_step > 0)
      rows.push_back(
          {text(level.amount), subject, level.per_step > 0 ? "+" + text(level.per_step) + " a step" : ""});
  };
  add(usage.tensors, "tensors", bytes_text);
  add(usage.cache_reserve, "unused in torch's cache", bytes_text);
  add(usage.direct, "allocated directly", bytes_text);
  add(usage.pending_frees, "freed on another stream, and pending", bytes_text);
  add(usage.pool_reserve, "unused in stream-ordered pools", bytes_text);
  add(usage.handles, "events, streams and other handles",
      [](double count) { return fmt::format("{:.6g}", count); });
  return rows;
}

std::vector<std::string> gpu_remarks(const runner::Process& process) {
  if (!process.gpu) return {};
  const runner::GpuUsage& usage = *process.gpu;
  std::vector<std::string> remarks;
  if (process.status == runner::Status::Growth && !process.gpu_doubt.empty())
    remarks.push_back(fmt::format("More may grow on the GPU, unseen: {}.", process.gpu_doubt));
  if (usage.rising() == runner::Rising::Reserve) {
    remarks.emplace_back(
        usage.pool_reserve.per_step > 0
            ? "That is no leak: a lower release threshold, or a trim, gives it back."
            : "That is no leak: torch.cuda.empty_cache() gives back what is not fragmented.");
  }
  if (usage.direct.per_step > 0 &&
      slope(judged_series(*process.clock, *process.trace, &runner::GpuUse::count)) == 0)
    remarks.emplace_back("Blocks get larger, not more numerous. Batches that grow on purpose look the same.");
  if (process.trace->is_from_cupti && usage.tensors.per_step > 0)
    remarks.emplace_back(
        "Lines and holders of tensors take steps that Python counts, as with --step FILE:LINE.");
  const auto lacks_line = [](const runner::GrowingLine& line) {
    return !line.resource.empty() && !line.place.path.empty() && line.place.line == 0;
  };
  if (std::ranges::any_of(process.causes.lines, lacks_line))
    remarks.emplace_back(runner::can_resolve_frames()
                             ? "Lines of native code take a build with debug information (-g)."
                             : "Lines of native code take a torchleak built with libdw.");
  return remarks;
}

}  // namespace torchleak
