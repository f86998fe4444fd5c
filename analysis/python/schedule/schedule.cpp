#include "analysis/python/schedule/schedule.h"

#include "core/parallel.h"

namespace torchleak {
namespace {

// Only functions that call each other in a circle keep the choice from settling.
constexpr int kMaxRevisions = 6;

CallerContext either(CallerContext one, CallerContext other) {
  return {.repeats = one.repeats || other.repeats, .gradients = one.gradients || other.gradients};
}

CallContext call_context_of(const Run& run, const Visit& visit) {
  const Timeline& timeline = run.timeline;
  CallContext call{.callee = visit.code, .context = {.repeats = false, .gradients = visit.gradients}};
  bool repeats_on_one_instance = false;
  for (ScopeId loop = timeline[visit.scope].loop; loop; loop = timeline[loop].loop) {
    if (timeline[loop].reason == RepeatReason::Structure) continue;
    call.context.repeats = true;
    repeats_on_one_instance |=
        visit.receiver && !timeline.is_inside(run.heap[visit.receiver].born.scope, loop);
  }
  // What a method does to its instance over many calls shows only on one that lasts.
  const bool needs_lasting_instance =
      visit.code->is_method() && !visit.is_internal && run.entry.code->parent != nullptr;
  call.covers =
      visit.is_complete && !visit.needs_own_run && (!needs_lasting_instance || repeats_on_one_instance);
  return call;
}

class Scheduler {
 public:
  Scheduler(const Program& program, std::span<const Code* const> functions, const ScheduleOptions& options,
            const EntryRunner& run)
      : program_(program), options_(options), run_(run) {
    for (const Code* code : functions) {
      const Round round = program.outline(code->file).functions[code->index].round;
      if (round != Round::Never)
        candidates_.push_back({.place = place_of(*code), .code = code, .round = round});
    }
    if (!std::ranges::is_sorted(candidates_, {}, &Candidate::place))
      std::ranges::sort(candidates_, {}, &Candidate::place);
  }

  std::vector<const Code*> choose() {
    for (auto round = Round::TopLevels; round != Round::Never;
         round = static_cast<Round>(static_cast<int>(round) + 1)) {
      std::vector<Candidate*> due;
      for (Candidate& candidate : candidates_) {
        if (candidate.round != round) continue;
        candidate.is_entry = candidate.covered_by.empty();
        if (candidate.is_entry) due.push_back(&candidate);
        passed_ += candidate.is_entry ? 0 : 1;
      }
      run_all(due);
      for (const Candidate* entry : due) note_calls_of(*entry);
    }
    for (int revisions = 0; revisions < kMaxRevisions && revise(); ++revisions) {
    }
    std::vector<const Code*> entries;
    for (const Candidate& candidate : candidates_) {
      if (candidate.is_entry) entries.push_back(candidate.code);
    }
    return entries;
  }

 private:
  struct Candidate {
    uint64_t place = 0;
    const Code* code = nullptr;
    Round round = Round::Never;
    bool can_leak = true;
    bool is_entry = false;
    // Of its latest run.
    std::optional<CallerContext> run_in;
    std::vector<CallContext> calls;
    // What the entries' runs say of it.
    std::optional<CallerContext> context;
    std::vector<const Candidate*> covered_by;
  };

  static uint64_t place_of(const Code& code) { return (uint64_t{code.file} << 32U) | code.index; }

  CallerContext context_of(const Candidate& candidate) const {
    return candidate.context.value_or(
        CallerContext{.repeats = program_.files()[candidate.code->file].role != Role::Test});
  }

  void run_all(const std::vector<Candidate*>& due) {
    parallel_for(due.size(), options_.jobs, [&](size_t index) {
      options_.progress("analysing functions", std::min(passed_ + index, candidates_.size() - 1),
                        candidates_.size());
      Candidate& candidate = *due[index];
      candidate.run_in = context_of(candidate);
      std::optional<std::vector<CallContext>> calls = run_({candidate.code, *candidate.run_in});
      candidate.is_entry = candidate.can_leak = calls.has_value();
      if (calls) candidate.calls = std::move(*calls);
    });
    passed_ += due.size();
  }

  void note_calls_of(const Candidate& entry) {
    for (const CallContext& call : entry.calls) {
      const auto callee =
          std::ranges::lower_bound(candidates_, place_of(*call.callee), {}, &Candidate::place);
      if (callee == candidates_.end() || callee->code != call.callee) continue;
      callee->context = either(callee->context.value_or(call.context), call.context);
      if (call.covers) callee->covered_by.push_back(&entry);
    }
  }

  // A caller may have come to light after its callee ran. Then only the caller's run counts, so that the
  // order of the rounds decides nothing. Returns whether anything changed.
  bool revise() {
    for (Candidate& candidate : candidates_) {
      candidate.context.reset();
      candidate.covered_by.clear();
    }
    for (const Candidate& candidate : candidates_) {
      if (candidate.is_entry) note_calls_of(candidate);
    }
    bool has_changed = false;
    std::vector<Candidate*> due;
    for (Candidate& candidate : candidates_) {
      const auto supersedes = [&](const Candidate* caller) {
        return std::ranges::count(caller->covered_by, &candidate) == 0;
      };
      const bool is_entry = candidate.can_leak && std::ranges::none_of(candidate.covered_by, supersedes);
      has_changed |= std::exchange(candidate.is_entry, is_entry) != is_entry;
      if (is_entry && candidate.run_in != context_of(candidate)) due.push_back(&candidate);
    }
    run_all(due);
    return has_changed || !due.empty();
  }

  const Program& program_;
  const ScheduleOptions& options_;
  const EntryRunner& run_;
  std::vector<Candidate> candidates_;
  size_t passed_ = 0;
};

}  // namespace

std::vector<CallContext> call_contexts_in(const Run& run) {
  std::vector<CallContext> all;
  const Role role = run.entry.code->unit->role;
  for (const Visit& visit : run.visits) {
    if (visit.code != run.entry.code && visit.code->unit->role == role &&
        !run.timeline.enclosing(visit.scope, ScopeKind::Setup))
      all.push_back(call_context_of(run, visit));
  }
  std::ranges::sort(all, {}, &CallContext::callee);
  std::vector<CallContext> merged;
  for (const CallContext& next : all) {
    if (merged.empty() || merged.back().callee != next.callee) merged.push_back(next);
    merged.back() = {next.callee, either(merged.back().context, next.context),
                     merged.back().covers || next.covers};
  }
  return merged;
}

std::vector<const Code*> choose_entries(const Program& program, std::span<const Code* const> functions,
                                        const ScheduleOptions& options, const EntryRunner& run) {
  return Scheduler(program, functions, options, run).choose();
}

}  // namespace torchleak
