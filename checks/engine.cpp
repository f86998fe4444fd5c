#include "checks/engine.h"

#include <atomic>

#include "analysis/native/survey.h"
#include "analysis/python/schedule/demand.h"
#include "analysis/python/semantics/interpreter.h"
#include "analysis/python/summaries/relevance.h"
#include "checks/fingerprint.h"
#include "checks/merging.h"
#include "checks/other_frameworks.h"
#include "core/parallel.h"

namespace torchleak {
namespace {

StoredRun run_and_inspect(const Entry& entry, const Knowledge& knowledge, std::span<const Check> checks,
                          const RunStore& store) {
  ReadLog log;
  knowledge.program.open(*entry.code);
  const Run run = interpret(entry, knowledge);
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
  return store.store(run, std::move(dependencies), log, findings, facts);
}

std::vector<Finding> finish(std::vector<Finding> all, std::span<const Unit* const> units) {
  all = merge_runs(std::move(all));
  // A fingerprint does not depend on which other rules report the line.
  add_fingerprints(units, all);
  return merge_rules(std::move(all));
}

class Engine {
 public:
  Engine(const Program& program, const Models& models, const EngineOptions& options)
      : program_(program),
        options_(options),
        index_(program, models),
        summaries_(index_),
        knowledge_{program, models, index_, summaries_},
        store_(knowledge_),
        latest_(program) {}

  Leaks run() {
    if (options_.previews) {
      consider(functions_considered_before());
    } else {
      Demand demand(knowledge_, options_.schedule);
      for (size_t considered = 0; considered != demand.functions().size();) {
        considered = demand.functions().size();
        consider(demand.functions());
        if (!demand.is_everything()) widen(demand);
      }
    }
    Findings joined;
    for (const Check& check : options_.checks) {
      joined.set_rule(check.rule);
      if (check.join != nullptr) check.join({facts_, knowledge_.models}, joined);
    }
    std::ranges::move(joined.take(), std::back_inserter(findings_));
    Leaks leaks{.fresh_runs = fresh_runs_, .has_news = has_news_};
    for (const Code* entry : entries_) {
      if (!options_.schedule.is_named(entry->file)) continue;
      for (const auto& [limit, place] : latest_[*entry]->cuts)
        leaks.limits.insert({entry->file, locate(entry->file, place, program_), limit});
      if (latest_[*entry]->is_abandoned) leaks.abandoned.push_back(&program_.open(*entry));
    }
    drop_other_frameworks(findings_, program_.opened_units(), knowledge_.models.names());
    leaks.findings = finish(std::move(findings_), program_.opened_units());
    return leaks;
  }

 private:
  static bool is_known(const StoredFunction& record) { return record.freshness.project != 0; }

  std::vector<const Code*> functions_considered_before() const {
    std::vector<const Code*> functions;
    for (uint32_t file = 0; file < program_.files().size(); ++file) {
      if (!options_.previews(file)) continue;
      for (const Code& code : program_.codes_of(file)) {
        if (options_.schedule.is_named(file) || is_known(options_.record_of(code)))
          functions.push_back(&code);
      }
    }
    return functions;
  }

  void consider(std::span<const Code* const> functions) {
    entries_ =
        choose_entries(program_, functions, options_.schedule, std::bind_front(&Engine::run_entry, this));
    collect();
  }

  bool holds(StoredRun& run) const {
    return options_.previews ? store_.nearly_holds(run) : store_.still_holds(run);
  }

  std::optional<std::vector<CallContext>> run_entry(const Entry& entry) {
    StoredFunction& record = options_.record_of(*entry.code);
    if (!(options_.previews ? is_known(record) : store_.is_fresh(record.freshness))) {
      ReadLog log;
      record.can_leak = can_leak(program_.open(*entry.code), knowledge_);
      record.freshness = store_.freshness_of(log);
      has_news_ = true;
    }
    if (!record.can_leak) return std::nullopt;
    auto known = std::ranges::find(record.runs, entry.context, &StoredRun::context);
    if (known == record.runs.end() || !holds(*known)) {
      ++fresh_runs_;
      has_news_ = true;
      StoredRun fresh = run_and_inspect(entry, knowledge_, options_.checks, store_);
      if (known == record.runs.end()) known = record.runs.emplace(known);
      *known = std::move(fresh);
    }
    latest_[*entry.code] = &*known;
    return store_.call_contexts_in(*known);
  }

  void collect() {
    parallel_for(entries_.size(), options_.schedule.jobs,
                 [&](size_t next) { store_.open_files(*latest_[*entries_[next]]); });
    findings_.clear();
    finders_.clear();
    facts_.clear();
    for (const Code* entry : entries_) {
      store_.add_findings(latest_[*entry]->findings, findings_);
      finders_.resize(findings_.size(), entry);
      store_.add_facts(*latest_[*entry], *entry, facts_);
    }
  }

  uint32_t file_of(const Source* source) const {
    return program_.file_named(Symbol(source->path())).value_or(0);
  }

  bool is_wanted(std::span<const Source* const> contributors) const {
    return std::ranges::any_of(
        contributors, [&](const Source* source) { return options_.schedule.is_named(file_of(source)); });
  }

  const Code& code_at(const Location& location) const {
    const Code& top = program_.open(file_of(location.source));
    const ir::File& file = top.unit->ir;
    return program_.nested(top,
                           static_cast<uint32_t>(&file.function_at(location.range) - file.functions.data()));
  }

  // A finding that will be shown must be the one that a check of everything gives. So all callers that come
  // upon it are considered, however far away.
  void widen(Demand& demand) {
    const auto needs_all = [&](const ProjectFact& fact) {
      return is_wanted(fact.contributors) && can_be_joined(fact.kind, knowledge_.models);
    };
    if (std::ranges::any_of(facts_, needs_all)) demand.add_everything();
    for (const ProjectFact& fact : facts_) {
      if (is_wanted(fact.contributors) && is_reported_alone(fact.kind))
        involved_.insert({fact.entry, fact.site.code});
    }
    for (size_t index = 0; index < findings_.size(); ++index) {
      if (is_wanted(findings_[index].contributors))
        involved_.insert({finders_[index], &code_at(findings_[index].location)});
    }
    const auto is_involved = [&](const CallContext& call) { return involved_.contains(call.callee); };
    for (const Code* entry : entries_) {
      if (std::ranges::any_of(store_.call_contexts_in(*latest_[*entry]), is_involved))
        demand.add_users_of(*entry);
    }
    for (const Code* code : involved_) demand.add_users_of(*code);
  }

  const Program& program_;
  const EngineOptions& options_;
  Index index_;
  Summaries summaries_;
  Knowledge knowledge_;
  RunStore store_;
  PerFunction<const StoredRun*> latest_;
  std::atomic<size_t> fresh_runs_ = 0;
  std::atomic<bool> has_news_ = false;

  std::vector<const Code*> entries_;
  std::vector<Finding> findings_;
  // For each finding, its entry.
  std::vector<const Code*> finders_;
  std::vector<ProjectFact> facts_;
  // The functions that wanted findings lie in or start from.
  std::unordered_set<const Code*> involved_;
};

}  // namespace

Leaks find_leaks(const Program& program, const Models& models, const EngineOptions& options) {
  return Engine(program, models, options).run();
}

Leaks find_native_leaks(const NativeProject& project, const EngineOptions& options) {
  Findings findings;
  for (const Check& check : options.checks) {
    findings.set_rule(check.rule);
    if (check.survey != nullptr) check.survey(project, findings);
  }
  return {.findings = finish(findings.take(), project.program.units()),
          .abandoned = project.survey.abandoned};
}

}  // namespace torchleak
