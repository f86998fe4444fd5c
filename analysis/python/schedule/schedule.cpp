#include "analysis/python/schedule/schedule.h"

#include "analysis/python/index/outline.h"
#include "core/parallel.h"

namespace torchleak {
namespace {

struct Callers {
  std::optional<CallerContext> context;
  std::vector<const Code*> covered_by;
};

bool is_private(const Code& code) { return code.function->name.text().starts_with('_'); }

Round round_of(const Code& code, const Knowledge& knowledge) {
  const Program& program = knowledge.program;
  const Outline::Function& function =
      program.files()[code.file].outline->functions[program.index_in_file(code)];
  const bool is_unmentioned = function.round == Round::Public && !knowledge.names.is_mentioned(code) &&
                              !knowledge.models.is_callback_name(function.name);
  return is_unmentioned ? Round::Unmentioned : function.round;
}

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
  // What a public method does to its instance over many calls shows only on one that lasts.
  const bool needs_lasting_instance =
      visit.code->is_method() && !is_private(*visit.code) && run.entry.code->parent != nullptr;
  call.covers = visit.is_complete && (!needs_lasting_instance || repeats_on_one_instance);
  return call;
}

class Scheduler {
 public:
  Scheduler(const Knowledge& knowledge, const ScheduleOptions& schedule, const EntryRunner& run)
      : knowledge_(knowledge), options_(schedule), run_(run), callers_(knowledge.program.codes().size()) {}

  std::vector<const Code*> explore() {
    std::array<std::vector<const Code*>, static_cast<size_t>(Round::Never) + 1> rounds;
    for (const Code& code : knowledge_.program.codes()) {
      if (is_test(code) && !options_.wants_tests_of(code.file)) continue;
      rounds[static_cast<size_t>(round_of(code, knowledge_))].push_back(&code);
      ++candidates_;
    }
    candidates_ -= rounds.back().size();
    std::vector<Entry> done;
    for (const auto& round : std::span(rounds).first(rounds.size() - 1)) {
      std::vector<Entry> entries;
      for (const Code* code : round) {
        if (callers_[code->index].covered_by.empty()) entries.push_back({code, context_of(*code)});
      }
      passed_ += round.size() - entries.size();
      run_all(entries);
      done.insert(done.end(), entries.begin(), entries.end());
    }
    return settle(done);
  }

 private:
  bool is_test(const Code& code) const { return knowledge_.program.files()[code.file].role == Role::Test; }

  CallerContext context_of(const Code& code) const {
    return callers_[code.index].context.value_or(CallerContext{.repeats = !is_test(code)});
  }

  void run_all(const std::vector<Entry>& entries) {
    std::vector<std::vector<CallContext>> seen(entries.size());
    parallel_for(entries.size(), options_.jobs, [&](size_t index) {
      options_.progress("analysing functions", std::min(passed_ + index, candidates_ - 1), candidates_);
      seen[index] = run_(entries[index]);
    });
    passed_ += entries.size();
    for (size_t index = 0; index < entries.size(); ++index) {
      for (const CallContext& call : seen[index]) note(*entries[index].code, call);
    }
  }

  void note(const Code& entry, const CallContext& call) {
    Callers& callers = callers_[call.callee->index];
    callers.context = either(callers.context.value_or(call.context), call.context);
    if (call.covers && (callers.covered_by.empty() || callers.covered_by.back() != &entry)) {
      callers.covered_by.push_back(&entry);
    }
  }

  // Callers may have come to light after an entry ran.
  std::vector<const Code*> settle(const std::vector<Entry>& done) {
    std::vector<const Code*> kept;
    std::vector<Entry> outdated;
    for (const Entry& entry : done) {
      const auto supersedes = [&](const Code* caller) {
        return std::ranges::count(callers_[caller->index].covered_by, entry.code) == 0;
      };
      if (std::ranges::any_of(callers_[entry.code->index].covered_by, supersedes)) continue;
      kept.push_back(entry.code);
      if (context_of(*entry.code) != entry.context) outdated.push_back({entry.code, context_of(*entry.code)});
    }
    run_all(outdated);
    std::ranges::sort(kept, {}, &Code::index);
    return kept;
  }

  const Knowledge& knowledge_;
  const ScheduleOptions& options_;
  const EntryRunner& run_;
  std::vector<Callers> callers_;
  size_t candidates_ = 0;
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

std::vector<const Code*> explore(const Knowledge& knowledge, const ScheduleOptions& schedule,
                                 const EntryRunner& run) {
  return Scheduler(knowledge, schedule, run).explore();
}

}  // namespace torchleak
