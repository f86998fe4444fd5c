// What is kept of a run: its results, and what they were computed from. It points into no program.
#pragma once

#include "analysis/python/index/parts.h"
#include "analysis/python/queries/project_facts.h"
#include "analysis/python/schedule/schedule.h"
#include "checks/anchored_finding.h"

namespace torchleak {

struct StoredRun {
  struct CodeName {
    // Among `files`.
    uint32_t file = 0;
    PlaceInPart place;
  };
  struct Callee {
    CodeName code;
    CallerContext context;
    bool covers = false;
  };
  struct Instruction {
    CodeName code;
    uint32_t index = 0;
  };
  struct Fact {
    FactKind kind = FactKind::GradientMadeWithGraph;
    // Its site, and any related one.
    std::vector<Instruction> sites;
    std::vector<Symbol> contributors;
  };

  CallerContext context;
  std::vector<Symbol> files;
  // The first function of each.
  std::vector<CodeName> parts;
  std::vector<Symbol> submodules;
  std::vector<Symbol> methods;
  std::vector<Symbol> resets;
  // Of the project's answers for those lists.
  Digest answers = 0;
  std::vector<Callee> callees;
  std::vector<AnchoredFinding> findings;
  std::vector<Fact> facts;
  bool is_abandoned = false;
};

// Safe from any thread.
class RunStore {
 public:
  RunStore(const Program& program, const NameIndex& names) : program_(program), names_(names) {}

  StoredRun store(const Run& run, Dependencies dependencies, const std::vector<Finding>& findings,
                  const std::vector<ProjectFact>& facts) const;
  // The same run on this program would give the same results. The rest is only for those that do.
  bool still_holds(const StoredRun& run) const { return answers_for(run) == run.answers; }
  std::vector<CallContext> call_contexts_in(const StoredRun& run) const;
  // Does the slow part of the next two ahead of them.
  void open_files(const StoredRun& run) const;
  void add_findings(const StoredRun& run, std::vector<Finding>& findings) const;
  void add_facts(const StoredRun& run, const Code& entry, std::vector<ProjectFact>& facts) const;

 private:
  Digest answers_for(const StoredRun& run) const;
  uint32_t file_named(Symbol path) const;
  const Code& code_named(const StoredRun& run, StoredRun::CodeName name) const;
  const Source* source_named(Symbol path) const;

  const Program& program_;
  const NameIndex& names_;
};

}  // namespace torchleak
