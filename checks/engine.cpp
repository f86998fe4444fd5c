#include "checks/engine.h"

#include <atomic>

#include "analysis/python/semantics/interpret.h"
#include "checks/fingerprint.h"
#include "core/parallel.h"

namespace torchleak {
namespace {

StoredRun inspect(const Run& run, const Knowledge& knowledge, std::span<const Check> checks,
                  const RunStore& store) {
  Findings drafts;
  RuleContext context(run, knowledge, drafts);
  for (const Check& check : checks) {
    drafts.set_rule(check.rule);
    if (check.inspect != nullptr) check.inspect(context);
  }
  std::vector<Finding> findings = drafts.take();
  // How a test uses the library says nothing about the library.
  const Unit& unit = *run.entry.code->unit;
  if (unit.role == Role::Test)
    std::erase_if(findings, [&](const Finding& finding) { return finding.location.source != &unit.source; });
  const std::vector<ProjectFact> facts = project_facts_of(context);
  Dependencies dependencies = run.dependencies;
  dependencies.add(context.consulted());
  return store.store(run, std::move(dependencies), findings, facts);
}

bool is_same_leak(const Finding& left, const Finding& right) {
  return left.location == right.location && left.rule == right.rule;
}

// Many runs can come upon one leak. The gravest account of it stands for all.
std::vector<Finding> merge(std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, [](const Finding& left, const Finding& right) {
    if (left.location != right.location) return comes_before(left.location, right.location);
    return std::tie(left.rule, right.severity, right.impact) <
           std::tie(right.rule, left.severity, left.impact);
  });
  std::vector<Finding> merged;
  for (Finding& finding : findings) {
    if (merged.empty() || !is_same_leak(merged.back(), finding)) {
      merged.push_back(std::move(finding));
    } else {
      FindingBuilder(merged.back()).contributors(finding.contributors);
      // A fix is safe only if it is for every caller.
      Applicability& grade = merged.back().fix.applicability;
      if (grade == Applicability::Safe && finding.fix.applicability != grade) grade = Applicability::Unsafe;
    }
  }
  return merged;
}

std::vector<Finding> finish(std::vector<Finding> all, std::span<const Unit* const> units) {
  all = merge(std::move(all));
  add_fingerprints(units, all);
  return all;
}

}  // namespace

Leaks find_leaks(const Program& program, const Models& models, const EngineOptions& options) {
  const NameIndex names(program);
  Summaries summaries(program);
  const Knowledge knowledge{program, models, names, &summaries};
  const RunStore store(program, names);
  std::vector<const StoredRun*> results(program.codes().size());
  std::atomic<size_t> fresh_runs = 0;
  const auto run_entry = [&](const Entry& entry) {
    std::vector<StoredRun>& runs = options.runs_of(*entry.code);
    auto known = std::ranges::find(runs, entry.context, &StoredRun::context);
    if (known == runs.end() || !store.still_holds(*known)) {
      ++fresh_runs;
      program.open(*entry.code);
      StoredRun fresh = inspect(interpret(entry, knowledge), knowledge, options.checks, store);
      if (known == runs.end()) known = runs.emplace(known);
      *known = std::move(fresh);
    }
    results[entry.code->index] = &*known;
    return store.call_contexts_in(*known);
  };

  std::vector<Finding> all;
  std::vector<ProjectFact> facts;
  std::vector<const Code*> abandoned;
  const std::vector<const Code*> entries = explore(knowledge, options.schedule, run_entry);
  parallel_for(entries.size(), options.schedule.jobs,
               [&](size_t next) { store.open_files(*results[entries[next]->index]); });
  for (const Code* entry : entries) {
    store.add_findings(*results[entry->index], all);
    store.add_facts(*results[entry->index], *entry, facts);
    if (results[entry->index]->is_abandoned) abandoned.push_back(&program.open(*entry));
  }
  Findings joined;
  for (const Check& check : options.checks) {
    joined.set_rule(check.rule);
    if (check.join != nullptr) check.join({facts, models}, joined);
  }
  std::ranges::move(joined.take(), std::back_inserter(all));
  return {finish(std::move(all), program.opened_units()), fresh_runs, std::move(abandoned)};
}

Leaks find_native_leaks(const native::Program& program, const Models& models, const EngineOptions& options) {
  const native::Survey survey = native::survey(program, models, options.schedule.jobs);
  Findings findings;
  for (const Check& check : options.checks) {
    findings.set_rule(check.rule);
    if (check.survey != nullptr) check.survey({program, survey}, findings);
  }
  return {.findings = finish(findings.take(), program.units()), .abandoned = survey.abandoned};
}

}  // namespace torchleak
