#include "checks/check.h"

namespace torchleak {

FindingBuilder& FindingBuilder::held_by(HolderKind kind) { return held_by(kind, finding_.location); }

FindingBuilder& FindingBuilder::held_by(HolderKind kind, const Location& site) {
  finding_.holder = {kind, site};
  return *this;
}

FindingBuilder& FindingBuilder::edits(Applicability applicability, std::vector<Edit> edits) {
  const auto spans_cells = [](const Edit& edit) {
    const auto& [source, range] = edit.location;
    const NotebookCell* cell = source->cell_at(range.begin);
    return cell != nullptr && !cell->range.contains(range);
  };
  if (applicability == Applicability::Manual || std::ranges::any_of(edits, spans_cells)) return *this;
  if (!edits.empty()) finding_.fix.applicability = applicability;
  finding_.fix.edits = std::move(edits);
  return *this;
}

FindingBuilder& FindingBuilder::step(const Location& location, std::string message) {
  std::vector<TraceStep>& trace = finding_.trace;
  if (location.source == nullptr || std::ranges::count(trace, location, &TraceStep::location) > 0)
    return *this;
  if (trace.size() < kMaxTraceSteps) trace.push_back({location, std::move(message)});
  return contributors({&location.source, 1});
}

FindingBuilder& FindingBuilder::steps(const std::vector<TraceStep>& steps) {
  for (const TraceStep& next : steps) step(next.location, next.message);
  return *this;
}

FindingBuilder& FindingBuilder::contributors(std::span<const Source* const> sources) {
  for (const Source* source : sources) {
    if (std::ranges::count(finding_.contributors, source) == 0) finding_.contributors.push_back(source);
  }
  return *this;
}

FindingBuilder Findings::add(const Location& location, Severity severity, Impact impact) {
  return FindingBuilder(findings_.emplace_back(Finding{.rule = rule_,
                                                       .severity = severity,
                                                       .impact = impact,
                                                       .location = location,
                                                       .holder = {.site = location},
                                                       .contributors = {location.source}}));
}

std::vector<Finding> Findings::take() {
  std::vector<Finding> all(std::make_move_iterator(findings_.begin()),
                           std::make_move_iterator(findings_.end()));
  findings_.clear();
  return all;
}

FindingBuilder RuleContext::report(const Moment& moment, Severity severity, Impact impact) {
  return report(moment, moment.site.location(), severity, impact);
}

FindingBuilder RuleContext::report(const Moment& moment, const Location& location, Severity severity,
                                   Impact impact) {
  if (location.source == nullptr || scopes.is_in_setup(moment.scope)) return FindingBuilder(discarded_);
  // With no top level in sight, how often the code runs is an assumption; a test runs it a few times.
  if (!entry.is_program) severity = std::min(severity, entry.is_test ? Severity::Note : Severity::Warning);
  if (scopes.guess_around(moment.scope)) severity = std::min(severity, Severity::Warning);
  FindingBuilder draft = findings_.add(location, severity, impact);
  draft.contributors(scopes.sources_around(moment.scope));
  return draft;
}

std::vector<const ProjectFact*> Project::all(FactKind kind) const {
  std::vector<const ProjectFact*> found;
  for (const ProjectFact& fact : facts) {
    if (fact.kind == kind) found.push_back(&fact);
  }
  return found;
}

}  // namespace torchleak
