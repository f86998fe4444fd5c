#include "app/output/measurements.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/output/gpu_measurements.h"
#include "runner/judge/phrases.h"
#include "runner/judge/remedies.h"

namespace torchleak {
namespace {

using runner::bytes_text;
using runner::Memory;

// A CUDA call can have neither a frame of the program's own code nor one of Python.
std::string shown_gpu_site(const runner::SourceLine& place) {
  return place.path.empty() ? "an unknown place" : shown_line(place);
}

// What the judgement leaves out, and a reader of the chart would ask about.
void add_remarks_on_shape(const runner::Process& process, std::vector<std::string>& remarks) {
  constexpr double kNoticeable = 1 << 20;
  const runner::Clock& clock = *process.clock;
  const runner::Series live = history_of(clock, Memory::Tensors);
  const double rise = live.empty() ? 0 : live.back().value - live.front().value;
  if (!process.growth.leader() && has_levelled_off(live) && rise > std::max(kNoticeable, live.front().value))
    remarks.push_back(
        fmt::format("Tensors rose by {} and then stayed level, as when a buffer fills. If an evaluation or a "
                    "save did that, run until it has happened twice.",
                    bytes_text(rise)));
  if (process.growth.tensors > 0 && !process.trace->is_from_cupti && !process.stretch &&
      std::ranges::none_of(process.growth.sites, [](const auto& site) { return site.second.gains_blocks; }) &&
      slope(runner::series_of(clock.samples, &runner::Sample::blocks)) == 0 &&
      slope(runner::series_of(clock.samples, &runner::Sample::shared)) == 0)
    remarks.emplace_back(
        "Tensors get larger, not more numerous. Batches or models that grow on purpose look the same.");
  if (clock.peak_after_last_record > 2 * peak_of(clock) + kNoticeable && process.other_loops.empty() &&
      !process.growth.leader()) {
    remarks.push_back(fmt::format(
        "After the last step tensors peaked at {}. If a loop runs there, mark a line in it with {}.",
        bytes_text(clock.peak_after_last_record), step_marker(*process.trace)));
  }
}

Plot plot_of_memory(Memory memory, const runner::Clock& clock, const runner::Trace& trace) {
  static constexpr std::array<std::string_view, 11> kTitles{"live tensors",
                                                            "rise of the heap outside tensors",
                                                            "tensors, if the garbage collector never ran",
                                                            "graph nodes and hooks",
                                                            "rise of the heap outside tensors",
                                                            "live CUDA memory",
                                                            "live CUDA handles",
                                                            "pending frees",
                                                            "rise of Python's objects and the heap",
                                                            "rise of other host memory",
                                                            "pinned memory on the host"};
  return {std::string(kTitles.at(static_cast<size_t>(memory))),
          memory != Memory::Graph && memory != Memory::GpuHandles, history_of(clock, trace, memory)};
}

Memory usual_memory(const runner::Clock& clock, const runner::Trace& trace) {
  return trace.is_from_cupti && peak_of(clock) == 0 ? Memory::GpuMemory : Memory::Tensors;
}

}  // namespace

std::string Plot::label(double value) const {
  return is_in_bytes ? bytes_text(value) : fmt::format("{:.0f}", value);
}

std::string title_of(const runner::Process& process, const runner::Job& job) {
  const runner::Trace& trace = *process.trace;
  if (trace.host.empty() && !trace.file.empty()) return trace.file;
  if (trace.worker_of) return fmt::format("a DataLoader worker of rank {}", process.rank);
  if (trace.child_name)
    return fmt::format("process {} ({}) beside rank {}", trace.pid, *trace.child_name, process.rank);
  const bool is_unique = std::ranges::count_if(job.processes, [&](const runner::Process& one) {
                           return one.rank == process.rank && !one.trace->worker_of && !one.trace->child_name;
                         }) == 1;
  if (is_unique) return fmt::format("rank {}", process.rank);
  return fmt::format("rank {} (process {} on {})", process.rank, trace.pid, trace.host);
}

std::string status_text(const runner::Process& process) {
  const std::optional<Impact> impact = process.growth.impact();
  const std::string status(name_of(process.status));
  return impact ? fmt::format("{}[{}]", status, name_of(*impact)) : status;
}

std::string steps_text(const runner::Process& process) {
  const runner::Clock& clock = *process.clock;
  static constexpr std::array<std::string_view, 9> kCounters{"at ",
                                                             "by the optimizer",
                                                             "by backward passes",
                                                             "by the loop at ",
                                                             "by the kernel ",
                                                             "by the NVTX range ",
                                                             "by the allocation at ",
                                                             "by its batches",
                                                             "by pytest's tests"};
  const runner::SourceLine place = place_of(clock, *process.trace);
  const bool has_place = !place.path.empty() || clock.kind == runner::ClockKind::Allocation;
  const bool has_tensors = !process.trace->is_from_cupti && !process.trace->child_name;
  return fmt::format("{}, counted {}{}{}", runner::counted(clock.step_count, "step"),
                     kCounters.at(static_cast<size_t>(clock.kind)),
                     has_place ? shown_gpu_site(place) : clock.name,
                     has_tensors ? "; tensors peak at " + bytes_text(peak_of(clock)) : "");
}

std::vector<Row> line_rows(const runner::Process& process) {
  std::vector<Row> rows;
  for (const auto& [place, caller, rate, resource, handles] : process.causes.lines) {
    const std::string from = caller.path.empty() ? "" : ", from " + shown_line(caller);
    const std::string kind = resource.empty() || handles > 0 ? "" : fmt::format(" ({})", resource);
    rows.push_back(
        {handles > 0 ? runner::counted(handles, resource) : bytes_text(rate),
         fmt::format("{}{}{}", resource.empty() ? shown_line(place) : shown_gpu_site(place), from, kind),
         code_at(place)});
  }
  return rows;
}

std::vector<Row> holder_rows(const runner::Process& process) {
  std::vector<Row> rows;
  for (const runner::GrowingHolder& holder : process.causes.holders) {
    const runner::Amounts& rates = holder.per_step;
    std::string amount = process.growth.leader() == Memory::Graph
                             ? runner::graph_parts(rates.nodes, rates.hooks)
                             : bytes_text(held_bytes(holder, process.growth));
    if (!holder.native_type.empty()) amount = runner::counted(rates.natives, holder.native_type + " object");
    rows.push_back({amount, holder.chain.text, origin_of(holder.chain)});
  }
  return rows;
}

std::vector<std::string> remarks_on(const runner::Process& process) {
  const runner::Growth& growth = process.growth;
  std::vector<std::string> remarks = gpu_remarks(process);
  if (process.causes.is_held_by_graph_only)
    remarks.emplace_back(
        "Most of it is not reachable from any Python object: only the autograd graph or native code holds "
        "it.");
  if (growth.garbage > 0 && growth.leader() != Memory::Garbage)
    remarks.push_back(
        fmt::format("Each step also leaves {} in reference cycles, which only the garbage collector frees.",
                    bytes_text(growth.garbage)));
  if (growth.leader() != Memory::GpuHandles &&
      std::ranges::any_of(process.causes.holders, [](const auto& one) { return !one.native_type.empty(); }))
    remarks.emplace_back(
        "The size of those native objects is unknown, but their number grows with the memory.");
  remarks.insert(remarks.end(), process.excuses.begin(), process.excuses.end());
  for (const auto& [place, rate] : process.other_loops) {
    const std::string marker = process.trace->is_attached
                                   ? "call `torchleak.step()` in it"
                                   : fmt::format("pass `--step {}:{}`", shown_source(place.path), place.line);
    remarks.push_back(fmt::format(
        "Memory rose by {} an iteration in the loop at {}. That is harmless if it is freed afterwards, and "
        "still fits when the loop is full-size. To judge that loop alone, {}.",
        bytes_text(rate), shown_line(place), marker));
  }
  if (process.clock != nullptr) add_remarks_on_shape(process, remarks);
  if (process.clock != nullptr && !process.trace->has_end && !process.trace->is_forked)
    remarks.emplace_back(
        "The trace was cut short, as when a process is killed; this report covers the steps until then.");
  // The advice on the largest holder is the remedy, and is shown with its edits.
  if (growth.leader() && (process.causes.holders.empty() || !process.causes.holders.front().advice))
    remarks.push_back("Remedy: " + remedy_for(process));
  return remarks;
}

Plot plot_of(const runner::Process& process) {
  const runner::Clock& clock = *process.clock;
  if (!process.growth.leader() && process.gpu && process.gpu->rising() == runner::Rising::Reserve) {
    if (process.gpu->pool_reserve.per_step >= process.gpu->cache_reserve.per_step)
      return {"unused in stream-ordered pools", true, pool_reserve_series(clock, *process.trace)};
    return {"unused in torch's cache", true, cache_reserve_series(clock, *process.trace)};
  }
  return plot_of_memory(process.growth.leader().value_or(usual_memory(clock, *process.trace)), clock,
                        *process.trace);
}

std::string fix_text(const runner::RankVerdict& verdict) {
  if (!verdict.effect) return verdict.untested.empty() ? "" : "not tested: " + verdict.untested;
  const runner::FixEffect& effect = *verdict.effect;
  return fmt::format("growth {} → {} a step, peak {} → {}; {}", bytes_text(effect.growth_before.bytes()),
                     bytes_text(effect.growth_after.bytes()), bytes_text(effect.peak_before),
                     bytes_text(effect.peak_after), describe_results(effect.losses, effect.parameters));
}

Plot plot_of(const runner::RankVerdict& verdict) {
  const std::optional<Memory> memory = growth_of(*verdict.before, *verdict.trace).leader();
  if (verdict.after != nullptr)
    return plot_of(memory, *verdict.before, *verdict.trace, *verdict.after, *verdict.fixed_trace);
  return plot_of_memory(memory.value_or(usual_memory(*verdict.before, *verdict.trace)), *verdict.before,
                        *verdict.trace);
}

Plot plot_of(std::optional<Memory> memory, const runner::Clock& before, const runner::Trace& before_trace,
             const runner::Clock& after, const runner::Trace& after_trace) {
  if (!memory) {
    return {"peak of tensors in each step", true, runner::series_of(before.steps, &runner::Step::peak),
            runner::series_of(after.steps, &runner::Step::peak)};
  }
  Plot plot = plot_of_memory(*memory, before, before_trace);
  plot.fixed = history_of(after, after_trace, *memory);
  return plot;
}

}  // namespace torchleak
