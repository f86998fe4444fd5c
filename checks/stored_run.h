// What is kept of a run: its results, and what they were computed from. It points into no program.
#pragma once

#include "analysis/python/index/parts.h"
#include "analysis/python/queries/project_facts.h"
#include "analysis/python/schedule/schedule.h"
#include "analysis/python/summaries/summaries.h"
#include "checks/anchored_finding.h"

namespace torchleak {

// Tells cheaply that nothing which a result was computed from has changed at all.
struct Freshness {
  // Of the whole project when it was last seen to hold.
  Digest project = 0;
  Reads reads;
  Digest of_reads = 0;
};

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
  struct Asked {
    QuestionKind kind = QuestionKind::Summary;
    bool has_code = false;
    CodeName code;
    Symbol name;
  };
  struct Cut {
    Limit limit = Limit::Steps;
    AnchoredOffset place;
  };
  struct Fact {
    FactKind kind = FactKind::GradientMadeWithGraph;
    // Its site, and any related one.
    std::vector<Instruction> sites;
    std::vector<Symbol> contributors;
  };

  CallerContext context;
  std::vector<Symbol> files;
  // The first function of each. `own_parts` has those of the entry, the callees that it covers, and its
  // results.
  std::vector<CodeName> parts;
  std::vector<CodeName> own_parts;
  std::vector<Symbol> submodules;
  // Of what the project has for the files, the parts and the submodules; and for the skeletons and its own
  // parts.
  Digest entered = 0;
  Digest own = 0;
  std::vector<Asked> questions;
  Digest answers = 0;
  Freshness freshness;
  std::vector<Callee> callees;
  std::vector<AnchoredFinding> findings;
  // In the entry's file.
  std::vector<Cut> cuts;
  std::vector<Fact> facts;
  bool is_abandoned = false;
};

struct StoredFunction {
  bool can_leak = false;
  Freshness freshness;
  // One for each context that it was run in.
  std::vector<StoredRun> runs;
};

// Safe from any thread.
class RunStore {
 public:
  explicit RunStore(const Knowledge& knowledge)
      : program_(knowledge.program), summaries_(knowledge.summaries) {}

  // Both may bring the record up to date.
  bool is_fresh(Freshness& freshness) const;
  // The same run on this program would give the same results. The rest is only for those that do.
  bool still_holds(StoredRun& run) const;
  // Only what set its objects up, or what it asked about, may have changed. It is good enough for a preview.
  bool nearly_holds(const StoredRun& run) const;
  Freshness freshness_of(ReadLog& log) const;
  // `log` has seen the run and its checks.
  StoredRun store(const Run& run, Dependencies dependencies, ReadLog& log,
                  const std::vector<Finding>& findings, const std::vector<ProjectFact>& facts) const;
  std::vector<CallContext> call_contexts_in(const StoredRun& run) const;
  // Does the slow part of the next two ahead of them.
  void open_files(const StoredRun& run) const;
  void add_findings(std::span<const AnchoredFinding> stored, std::vector<Finding>& findings) const;
  void add_facts(const StoredRun& run, const Code& entry, std::vector<ProjectFact>& facts) const;

 private:
  Digest digest_of_parts(const StoredRun& run, std::span<const StoredRun::CodeName> parts) const;
  Digest digest_of_entered(const StoredRun& run) const;
  Digest answers_for(const StoredRun& run) const;
  uint32_t file_named(Symbol path) const;
  const Code& code_named(const StoredRun& run, StoredRun::CodeName name) const;
  const Source* source_named(Symbol path) const;

  const Program& program_;
  Summaries& summaries_;
};

}  // namespace torchleak
