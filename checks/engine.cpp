#include "checks/engine.h"

#include "checks/fingerprint.h"

namespace torchleak {
namespace {

struct EntryResult {
  std::vector<Finding> findings;
  std::vector<ProjectFact> facts;
  Dependencies dependencies;
};

EntryResult inspect(const Run& run, const Knowledge& knowledge, std::span<const Check> checks) {
  Findings findings;
  Inspection inspection(run, knowledge, findings);
  for (const Check& check : checks) {
    findings.set_rule(check.rule);
    if (check.inspect != nullptr) check.inspect(inspection);
  }
  EntryResult result{findings.take(), project_facts_of(inspection), run.dependencies};
  result.dependencies.add({.names = inspection.names_consulted()});
  result.dependencies.remove_duplicates();
  // How a test uses the library says nothing about the library.
  const Unit& unit = *run.entry.code->unit;
  if (unit.role == Role::Test) {
    std::erase_if(result.findings,
                  [&](const Finding& finding) { return finding.location.source != &unit.source; });
  }
  return result;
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
      Draft(merged.back()).contributors(finding.contributors);
    }
  }
  return merged;
}

std::vector<Finding> finish(std::vector<Finding> all, std::span<const Unit* const> units,
                            const EngineOptions& options) {
  all = merge(std::move(all));
  add_fingerprints(units, all);
  std::erase_if(all, [&](const Finding& finding) {
    return std::ranges::none_of(finding.contributors,
                                [&](const Source* source) { return options.is_reported(*source); });
  });
  return all;
}

}  // namespace

std::vector<Finding> find_leaks(const Program& program, const Models& models, const EngineOptions& options) {
  const NameIndex names(program, models);
  Summaries summaries(program);
  const Knowledge knowledge{program, models, names, &summaries};
  std::vector<EntryResult> results(program.codes().size());
  const Exploration exploration{
      .jobs = options.jobs,
      .wants_tests_of = [&](const Unit& unit) { return options.is_reported(unit.source); },
      .inspect =
          [&](const Run& run) { results[run.entry.code->index] = inspect(run, knowledge, options.checks); }};

  std::vector<Finding> all;
  std::vector<ProjectFact> facts;
  for (const Code* entry : explore(knowledge, exploration)) {
    std::ranges::move(results[entry->index].findings, std::back_inserter(all));
    std::ranges::move(results[entry->index].facts, std::back_inserter(facts));
  }
  Findings joined;
  for (const Check& check : options.checks) {
    joined.set_rule(check.rule);
    if (check.join != nullptr) check.join({facts, models}, joined);
  }
  std::ranges::move(joined.take(), std::back_inserter(all));

  std::vector<const Unit*> units;
  for (const auto& unit : program.units()) units.push_back(unit.get());
  return finish(std::move(all), units, options);
}

NativeLeaks find_native_leaks(const native::Program& program, const Models& models,
                              const EngineOptions& options) {
  const native::Survey survey = native::survey(program, models, options.jobs);
  Findings findings;
  for (const Check& check : options.checks) {
    findings.set_rule(check.rule);
    if (check.survey != nullptr) check.survey({program, survey}, findings);
  }
  return {finish(findings.take(), program.units(), options), survey.abandoned};
}

}  // namespace torchleak
