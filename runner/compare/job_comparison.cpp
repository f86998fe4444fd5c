#include "runner/compare/job_comparison.h"

#include <fmt/core.h>

#include "runner/compare/growth_rates.h"
#include "runner/judge/clocks.h"

namespace torchleak::runner {
namespace {

// What stays the same of a process from one run to the next.
struct Role {
  enum class Kind : uint8_t { Rank, WithoutAgent, Worker, Child, Unreadable };

  int64_t rank = 0;
  Kind kind = Kind::Rank;
  std::string name;

  auto operator<=>(const Role&) const = default;
  // Such a process is listed only if it grows or runs out of memory.
  bool is_helper() const { return kind == Kind::Worker || kind == Kind::Child; }
};

Role role_of(const Process& process) {
  const Trace& trace = *process.trace;
  if (trace.host.empty() && !trace.file.empty()) return {process.rank, Role::Kind::Unreadable, trace.file};
  if (trace.worker_of) return {process.rank, Role::Kind::Worker};
  if (trace.child_name) return {process.rank, Role::Kind::Child, *trace.child_name};
  return {process.rank, trace.is_from_cupti ? Role::Kind::WithoutAgent : Role::Kind::Rank};
}

// In the order in which they started.
struct Sides {
  std::vector<const Process*> before;
  std::vector<const Process*> after;
};

// The steps of the rank that a worker or a child belongs to; 0 if they were not judged.
double steps_of_rank(const Job& job, int64_t rank) {
  double steps = 0;
  for (const Process& process : job.processes) {
    if (process.rank == rank && process.clock != nullptr && !role_of(process).is_helper())
      steps = std::max(steps, main_clock(*process.trace)->step_count);
  }
  return steps;
}

// A child is judged only from an age on, and release 0.1 looked at neither children nor workers.
bool would_have_shown(const Process& helper, const Job& its_job, const Job& other) {
  const auto is_recent = [](const Process& one) {
    return one.clock != nullptr && one.clock->has_sites_in_steps;
  };
  const auto is_damaged = [](const auto& trace) { return trace->worker_of && !trace->problems.empty(); };
  const double steps = steps_of_rank(other, helper.rank);
  return steps > 0 && steps >= 0.9 * steps_of_rank(its_job, helper.rank) &&
         std::ranges::any_of(other.processes, is_recent) && std::ranges::none_of(other.helpers, is_damaged);
}

// It may have stayed just under the judge's limits in the other run.
bool is_near_the_limit(const Process& helper, const Job& other) {
  if (helper.status != Status::Growth) return false;
  if (helper.trace->child_name)
    return helper.growth.rest * (helper.steps - helper.growth.onset) < 2 * kLeastChildRise;
  return std::ranges::any_of(other.helpers, [&](const auto& trace) {
    if (!trace->worker_of) return false;
    const Process worker = judge(*trace);
    return worker.clock != nullptr &&
           std::ranges::count(compare_rates(worker, helper), Change::Worse, &Figure::change) == 0;
  });
}

ExplainedChange change_of_lone_helper(const Process& helper, bool is_later, const Job& its_job,
                                      const Job& other) {
  const std::string what = helper.status == Status::Growth ? helper.reason : "an allocation fails";
  if (!would_have_shown(helper, its_job, other)) {
    return {Change::Inconclusive, fmt::format("in the {} run {}, and the other run did not measure this "
                                              "process for as long; run both equally long",
                                              is_later ? "later" : "earlier", what)};
  }
  if (is_near_the_limit(helper, other)) {
    return {
        Change::Inconclusive,
        fmt::format("in the {} run {}, which is too close to the threshold for growth to count as a change",
                    is_later ? "later" : "earlier", what)};
  }
  if (is_later) return {Change::Worse, "this is new: " + what};
  return {Change::Better, "this is gone: " + what};
}

ExplainedChange change_of_lone_rank(const Process& process, bool is_later, const Job& its_job,
                                    const Job& other) {
  const std::string_view which = is_later ? "later" : "earlier";
  if (role_of(process).kind == Role::Kind::Unreadable)
    return {Change::Inconclusive, fmt::format("in the {} run, {}", which, process.reason)};
  const auto is_as_long = [&](const Process& one) {
    return steps_of_rank(other, one.rank) >= steps_of_rank(its_job, process.rank);
  };
  if (is_later && process.status == Status::Growth && other.status() == Status::NoGrowth &&
      std::ranges::all_of(other.processes, is_as_long))
    return {Change::Worse, "no process grew before, and now " + process.reason};
  return {Change::Inconclusive,
          fmt::format("this process is only in the {} run; start both runs with the same processes", which)};
}

ProcessComparison lone(const Process& process, bool is_later, const Job& its_job, const Job& other) {
  ProcessComparison pair;
  (is_later ? pair.after : pair.before) = &process;
  const bool is_only_here = std::ranges::count(other.processes, role_of(process), role_of) == 0;
  const auto explain =
      role_of(process).is_helper() && is_only_here ? change_of_lone_helper : change_of_lone_rank;
  const auto [change, reason] = explain(process, is_later, its_job, other);
  pair.change = change;
  pair.reason = reason;
  if (change != Change::Inconclusive) pair.holders = compare_growing_holders(pair.before, pair.after);
  return pair;
}

}  // namespace

Change JobComparison::change() const {
  return std::ranges::max_element(processes, {}, &ProcessComparison::change)->change;
}

bool holds_several_runs(const Job& job) {
  std::map<int64_t, std::string> runs;
  return std::ranges::any_of(job.processes, [&](const Process& one) {
    const Trace& trace = *one.trace;
    return !trace.host.empty() && runs.try_emplace(one.rank, trace.run).first->second != trace.run;
  });
}

JobComparison compare(const Job& before, const Job& after) {
  std::map<Role, Sides> roles;
  for (const Process& process : before.processes) roles[role_of(process)].before.push_back(&process);
  for (const Process& process : after.processes) roles[role_of(process)].after.push_back(&process);
  JobComparison comparison;
  for (const auto& [role, sides] : roles) {
    // With one process more or less, the order no longer says which is which.
    if (sides.before.size() == sides.after.size()) {
      for (size_t index = 0; index < sides.after.size(); ++index)
        comparison.processes.push_back(compare(*sides.before[index], *sides.after[index]));
      continue;
    }
    for (const Process* process : sides.after)
      comparison.processes.push_back(lone(*process, true, after, before));
    for (const Process* process : sides.before)
      comparison.processes.push_back(lone(*process, false, before, after));
  }
  return comparison;
}

}  // namespace torchleak::runner
