#include "runner/judge/job.h"

#include <algorithm>

#include "runner/judge/children.h"

namespace torchleak::runner {
namespace {

// Bounds what a damaged trace can ask for.
constexpr int64_t kMaxRanks = 1 << 16;

// Workers do the same, so of those of one process the worst stands for all.
bool is_outdone_worker(const Process& worker, const std::vector<Process>& all) {
  const auto standing = [](const Process& one) {
    return std::tuple(one.status == Status::Growth, one.out_of_memory.has_value(), one.growth.bytes(),
                      one.trace->file);
  };
  const auto is_notable = [](const Process& one) {
    return one.status == Status::Growth || one.out_of_memory;
  };
  return !is_notable(worker) || std::ranges::any_of(all, [&](const Process& other) {
    return other.trace->run == worker.trace->run && other.trace->worker_of == worker.trace->worker_of &&
           is_notable(other) && standing(other) > standing(worker);
  });
}

// A process that took no steps is a helper if another one speaks for its rank.
bool is_helper(const Process& process, const std::vector<Process>& all) {
  const Trace& trace = *process.trace;
  if (trace.worker_of) return is_outdone_worker(process, all);
  if (process.clock != nullptr || process.out_of_memory || trace.host.empty()) return false;
  if (!trace.problems.empty() && (process.steps > 0 || (trace.rank && !trace.is_forked))) return false;
  const auto standing = [](const Process& one) {
    const Trace& its = *one.trace;
    return std::tuple(one.clock != nullptr, its.rank.has_value(), one.steps, !its.problems.empty(),
                      its.has_named_step, !its.torch.empty(), -its.started, its.file);
  };
  return std::ranges::any_of(all, [&](const Process& other) {
    const bool speaks_for_it = other.trace->run == trace.run && !other.trace->worker_of &&
                               (!trace.rank || other.rank == process.rank);
    return speaks_for_it && standing(other) > standing(process);
  });
}

void add_missing_ranks(Job& job, Expecting expecting) {
  std::set<int64_t> missing;
  for (const Process& process : job.processes) {
    const int64_t world = std::min(process.trace->world_size.value_or(0), kMaxRanks);
    const int64_t local = process.trace->local_size.value_or(0);
    if (!process.trace->rank || (expecting == Expecting::ThisNode && local != world)) continue;
    if (process.trace->is_attached || missing.size() >= static_cast<size_t>(world)) continue;
    for (int64_t rank = 0; rank < world; ++rank) missing.insert(rank);
  }
  for (const Process& process : job.processes) {
    if (!process.trace->worker_of) missing.erase(process.rank);
  }
  for (const int64_t rank : missing)
    job.processes.push_back({.rank = rank,
                             .reason = "this rank left no trace; if it ran on another node, collect all "
                                       "traces with --trace-dir and run `torchleak report`",
                             .trace = std::make_shared<Trace>()});
}

}  // namespace

Status Job::status() const { return std::ranges::max(processes, {}, &Process::status).status; }

Job judge(std::vector<Trace> traces, Expecting expecting) {
  std::vector<Process> all;
  all.reserve(traces.size());
  std::vector<Trace> from_launchers;
  for (Trace& trace : traces) {
    if (trace.is_from_launcher) {
      from_launchers.push_back(std::move(trace));
    } else {
      all.push_back(judge(std::move(trace)));
    }
  }
  for (Process& worker : all) {
    const auto parent = std::ranges::find_if(all, [&](const Process& one) {
      return one.trace->pid == worker.trace->worker_of && one.trace->host == worker.trace->host;
    });
    if (parent != all.end()) worker.rank = parent->rank;
  }
  Job job;
  for (const Process& process : all) {
    if (is_helper(process, all)) {
      job.helpers.push_back(process.trace);
    } else {
      job.processes.push_back(process);
    }
  }
  add_missing_ranks(job, expecting);
  if (job.processes.empty()) {
    job.processes.push_back({.reason =
                                 "no trace was written: no Python process imported torch, or the command "
                                 "dropped PYTHONPATH, as `python -I` and `-E` do",
                             .trace = std::make_shared<Trace>()});
  }
  for (const Trace& trace : from_launchers) add_growing_children(trace, job);
  std::ranges::stable_sort(job.processes, {},
                           [](const Process& one) { return std::pair(one.rank, one.trace->started); });
  return job;
}

}  // namespace torchleak::runner
