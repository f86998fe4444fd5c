#include "runner/judge/phrases.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace torchleak::runner {
namespace {

std::string besides(std::string_view what_grows, double rate) {
  return rate > 0 ? fmt::format("; besides, {} by {}", what_grows, bytes_text(rate)) : "";
}

}  // namespace

std::string bytes_text(double bytes) {
  static constexpr std::array<std::string_view, 5> kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; std::abs(bytes) >= 1023.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 || std::abs(bytes) >= 99.95 ? 0 : 1, kUnits.at(unit));
}

std::string counted(double count, std::string_view noun) {
  const double scale = count < 0.1 ? 1000 : 10;
  const double shown = count < 10 ? std::round(scale * count) / scale : std::round(count);
  return fmt::format("{} {}{}", shown, noun, shown == 1 ? "" : "s");
}

std::string graph_parts(double nodes, double hooks) {
  if (hooks <= 0) return counted(nodes, "graph node");
  return (nodes > 0 ? counted(nodes, "graph node") + " and " : "") + counted(hooks, "hook");
}

std::string resource_name(const GpuSite& site) {
  if (site.is_memory()) return (site.is_torch ? "torch's " : "") + site.kind + " memory";
  return site.kind == "executable-graph" ? "executable graph" : site.kind;
}

std::string_view step_marker(const Trace& trace) {
  return trace.is_attached ? "torchleak.step()" : "--step FILE:LINE";
}

std::string describe(const Growth& growth) {
  const std::optional<Memory> memory = growth.leader();
  if (!memory) return "memory does not grow";
  const std::string bytes = bytes_text(growth.bytes());
  const double rest = growth.tensors + growth.extensions;
  const double on_device = growth.gpu_memory - growth.pinned;
  const std::string also_pinned = besides("pinned memory on the host grows", growth.pinned);
  const std::string also_on_gpu = besides("other CUDA memory grows", on_device) + also_pinned;
  const std::string also_in_torch = besides("tensors grow", growth.tensors) +
                                    besides("the heap of native extensions grows", growth.extensions);
  switch (*memory) {
    case Memory::Tensors:
      return fmt::format("tensors grow by {} a step, and the garbage collector does not free them{}",
                         bytes_text(rest), also_on_gpu);
    case Memory::Extensions:
      return fmt::format("memory from native code grows by {} a step{}", bytes_text(rest), also_on_gpu);
    case Memory::GpuMemory:
      return fmt::format("live CUDA memory grows by {} a step{}{}", bytes_text(on_device), also_pinned,
                         also_in_torch);
    case Memory::Pinned:
      return fmt::format("pinned memory on the host grows by {} a step{}{}", bytes_text(growth.pinned),
                         besides("live CUDA memory grows", on_device), also_in_torch);
    case Memory::GpuHandles:
      return fmt::format("each step leaves {} undestroyed", counted(growth.gpu_handles, "CUDA handle"));
    case Memory::PendingFrees:
      return fmt::format(
          "live memory is level, but frees that are pending on another stream grow by {} a step", bytes);
    case Memory::Garbage:
      return fmt::format("tensors in reference cycles grow by {} a step, until the garbage collector runs",
                         bytes);
    case Memory::Graph:
      return fmt::format("each step adds {}{}", graph_parts(growth.nodes, growth.hooks),
                         growth.heap >= kLeastTensorRise ? ", about " + bytes : "");
    case Memory::PythonObjects: return fmt::format("Python's own objects grow by about {} a step", bytes);
    case Memory::Rest:
      return fmt::format(
          "host memory that is not in tensors, Python objects or the malloc heap grows by {} a step", bytes);
    default: return fmt::format("the heap outside torch's tensors grows by {} a step", bytes);
  }
}

}  // namespace torchleak::runner
