#include "runner/judge/gpu_doubts.h"

#include <fmt/core.h>

#include "runner/judge/gpu_growth.h"
#include "runner/judge/growth.h"
#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

constexpr std::string_view kUnannounced =
    "CUPTI recorded allocations without telling torchleak of their calls, so their growth is unknown";

}  // namespace

bool uses_gpu(const Trace& trace) {
  return trace.uses_device || trace.is_from_cupti || !trace.gpu.sites.empty();
}

std::string gpu_problem(const Trace& trace) {
  const GpuTrace& gpu = trace.gpu;
  if (!gpu.problems.empty()) return gpu.problems.front();
  if (gpu.cupti_version == 0) return "CUPTI did not start in this process";
  if (!gpu.end) return "";
  if (gpu.end->dropped > 0) return fmt::format("CUPTI dropped {}", counted(gpu.end->dropped, "record"));
  if (gpu.end->missing > 0) {
    return fmt::format(
        "CUPTI's records of {} of {} are missing; a profiler in the program may have taken them",
        gpu.end->missing, counted(gpu.end->expected, "allocation"));
  }
  return gpu.end->expected == 0 && gpu.end->unannounced > 0 ? std::string(kUnannounced) : "";
}

std::string unseen_tensors(const Clock& clock, const Trace& trace) {
  if (clock.samples.empty()) return "";
  const Sample& last = clock.samples.back();
  if (!last.allocator) return "";
  const auto& [backend, allocated, reserved, devices] = *last.allocator;
  if (backend != "native" && backend != "cudaMallocAsync")
    return "torch has another allocator plugged in, which hides its tensors; run with torch's default "
           "allocator";
  // Without torch's cache, it is CUPTI that sees each tensor.
  if (backend != "native" || reserved == 0) {
    if (std::string problem = gpu_problem(trace); !problem.empty()) return problem;
  }
  const double taken = highest(torch_series(clock, trace));
  // Other threads allocate between the two readings.
  const bool is_short =
      backend == "native" && (allocated > 2 * last.device || (taken > 0 && reserved + last.device == 0));
  return is_short ? "this torch's allocator does not report its tensors on the GPU" : "";
}

std::string gpu_doubt(const Clock& clock, const Trace& trace) {
  if (!uses_gpu(trace)) return "";
  if (std::string problem = gpu_problem(trace); !problem.empty()) return problem;
  if (std::string unseen = unseen_tensors(clock, trace); !unseen.empty()) return unseen;
  if (static_cast<double>(clock.gpu_samples.size()) + 1 < kLeastSteps)
    return "CUDA started too late to be measured three times; run more steps";
  if (!trace.gpu.end && !clock.gpu_samples.back().pools)
    return "the process ended before CUPTI had handed over its records; let it exit normally, as with "
           "--steps";
  const Series unannounced = series_of(clock.gpu_samples, &GpuSample::unannounced);
  return lasting_rise(unannounced, kLeastCountRise) > 0 ? std::string(kUnannounced) : "";
}

}  // namespace torchleak::runner
