#include "app/output/gpu_measurements.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/judge/phrases.h"
#include "runner/trace/symbols.h"

namespace torchleak {
namespace {

std::string count_text(double count) { return fmt::format("{:.6g}", count); }

void add(std::vector<Row>& rows, const runner::Level& level, const std::string& subject,
         std::string (*text)(double) = runner::bytes_text) {
  if (level.amount > 0 || level.per_step > 0)
    rows.push_back(
        {text(level.amount), subject, level.per_step > 0 ? "+" + text(level.per_step) + " a step" : ""});
}

}  // namespace

std::vector<Row> gpu_rows(const runner::Process& process) {
  if (!process.gpu) return {};
  const runner::GpuUsage& usage = *process.gpu;
  std::vector<Row> rows;
  if (usage.devices.size() > 1) {
    for (const auto& [index, device] : usage.devices) {
      add(rows, device.tensors, fmt::format("tensors on cuda:{}", index));
      add(rows, device.cache_reserve, fmt::format("unused in torch's cache on cuda:{}", index));
    }
  } else {
    add(rows, usage.tensors, "tensors");
    add(rows, usage.cache_reserve, "unused in torch's cache");
  }
  add(rows, usage.direct, "allocated outside torch's cache");
  add(rows, usage.pending_frees, "freed on another stream, and pending");
  add(rows, usage.pool_reserve, "unused in stream-ordered pools");
  add(rows, usage.torch_handles, "Event, Stream and CUDAGraph objects of torch", count_text);
  add(rows, usage.handles,
      usage.torch_handles.amount > 0 ? "handles outside torch" : "events, streams and other handles",
      count_text);
  return rows;
}

std::vector<Row> pinned_rows(const runner::Process& process) {
  std::vector<Row> rows;
  if (process.gpu) add(rows, process.gpu->pinned, "pinned memory");
  return rows;
}

std::vector<std::string> gpu_remarks(const runner::Process& process) {
  if (!process.gpu) return {};
  const runner::GpuUsage& usage = *process.gpu;
  std::vector<std::string> remarks;
  if (process.status == runner::Status::Growth && !process.gpu_doubt.empty())
    remarks.push_back(
        fmt::format("Part of the GPU's memory was not measured, and may grow too: {}.", process.gpu_doubt));
  if (usage.rising() == runner::Rising::Reserve) {
    remarks.emplace_back(
        usage.pool_reserve.per_step > 0
            ? "That is no leak: `cudaMemPoolTrimTo`, or a lower release threshold for the pool, gives it "
              "back."
            : "That is no leak: torch.cuda.empty_cache() gives back what is not fragmented.");
  }
  if (usage.direct.per_step + usage.pinned.per_step > 0 &&
      slope(judged_series(*process.clock, *process.trace, &runner::GpuUse::count)) == 0)
    remarks.emplace_back("Blocks get larger, not more numerous. Batches that grow on purpose look the same.");
  if (process.trace->is_from_cupti && usage.tensors.per_step > 0)
    remarks.emplace_back(
        "To see which lines allocate the tensors and what keeps them, mark a step in Python with --step "
        "FILE:LINE.");
  const auto lacks_line = [](const runner::GrowingLine& line) {
    return !line.resource.empty() && !line.place.path.empty() && line.place.line == 0;
  };
  if (std::ranges::any_of(process.causes.lines, lacks_line))
    remarks.emplace_back(
        runner::can_resolve_frames()
            ? "To see line numbers in native code, build it with debug information (-g)."
            : "To see line numbers in native code, use a torchleak that was built with libdw.");
  return remarks;
}

}  // namespace torchleak
