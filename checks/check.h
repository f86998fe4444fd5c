// What a check is given, and how it reports.
#pragma once

#include <fmt/core.h>

#include <deque>

#include "analysis/python/queries/queries.h"
#include "checks/phrasing.h"

namespace torchleak {

namespace native {
class Program;
struct Survey;
}  // namespace native

// Fills in one finding.
class FindingBuilder {
 public:
  explicit FindingBuilder(Finding& finding) : finding_(finding) {}

  template <typename... Parts>
  FindingBuilder& says(fmt::format_string<Parts...> format, Parts&&... parts) {
    finding_.message = fmt::format(format, std::forward<Parts>(parts)...);
    return *this;
  }
  template <typename... Parts>
  FindingBuilder& fix(fmt::format_string<Parts...> format, Parts&&... parts) {
    finding_.fix.description = fmt::format(format, std::forward<Parts>(parts)...);
    return *this;
  }
  // Without a holder, `verify` can judge the finding only by its fix.
  FindingBuilder& held_by(HolderKind kind);
  FindingBuilder& held_by(HolderKind kind, const Location& site);
  // With no edits, the fix stays manual.
  FindingBuilder& edits(Applicability applicability, std::vector<Edit> edits);
  // Steps past the limit, and repeats, are left out.
  FindingBuilder& step(const Location& location, std::string message);
  FindingBuilder& steps(const std::vector<TraceStep>& steps);
  FindingBuilder& contributors(std::span<const Source* const> sources);

 private:
  Finding& finding_;
};

class Findings {
 public:
  void set_rule(std::string_view rule) { rule_ = rule; }
  FindingBuilder add(const Location& location, Severity severity, Impact impact);
  std::vector<Finding> take();

 private:
  std::string_view rule_;
  std::deque<Finding> findings_;
};

// One run, with the means to report on it. A rule sees the run only through the queries.
class RuleContext : public Queries, public Phrasing {
 public:
  RuleContext(const Run& inspected, const Knowledge& knowledge, Findings& findings)
      : Queries(inspected, knowledge), Phrasing(inspected.heap, scopes, loops), findings_(findings) {}

  // What happens while an instance is set up is dropped: its constructor is judged on its own.
  FindingBuilder report(const Moment& moment, Severity severity, Impact impact);
  FindingBuilder report(const Moment& moment, const Location& location, Severity severity, Impact impact);

  // For tensors that pile up: an error where the loop is visible.
  Severity severity_of_growth(ScopeId loop) const;
  // For a cycle through C++, which lasts for ever: by how often `oldest`, its oldest part, is made.
  Severity severity_of_lasting_cycle(ObjectId oldest) const;
  // For a cycle that the collector can free.
  Severity severity_of_collectable_cycle(ObjectId owner) const;

 private:
  Findings& findings_;
  Finding discarded_;
};

struct Project {
  std::span<const ProjectFact> facts;
  const Models& models;

  std::vector<const ProjectFact*> all(FactKind kind) const;
};

struct NativeProject {
  const native::Program& program;
  const native::Survey& survey;

  // Native tests, examples, `main` and a module's set-up run once, so what they leak is a note.
  Severity severity_in(const Code& code, Severity severity) const;
};

struct Check {
  std::string_view rule;
  // Any of them may be null.
  void (*inspect)(RuleContext&) = nullptr;
  void (*join)(const Project&, Findings&) = nullptr;
  void (*survey)(const NativeProject&, Findings&) = nullptr;
};

}  // namespace torchleak
