#include "checks/stored_run.h"

#include <set>

namespace torchleak {

namespace {

// Names functions by the files that a run depends on.
class CodeNames {
 public:
  CodeNames(const Program& program, std::span<const uint32_t> files) : program_(program), files_(files) {}

  StoredRun::CodeName operator()(const Code& code) const {
    const auto place = std::ranges::lower_bound(files_, code.file) - files_.begin();
    return {static_cast<uint32_t>(place), program_.outline(code.file).parts.place_of(code.index)};
  }

  std::vector<StoredRun::CodeName> parts_with(std::span<const Code* const> codes) const {
    std::set<std::pair<uint32_t, uint32_t>> distinct;
    for (const Code* code : codes) {
      const StoredRun::CodeName name = (*this)(*code);
      distinct.emplace(name.file, name.place.part);
    }
    std::vector<StoredRun::CodeName> parts;
    parts.reserve(distinct.size());
    for (const auto& [file, part] : distinct) parts.push_back({file, {part}});
    return parts;
  }

 private:
  const Program& program_;
  std::span<const uint32_t> files_;
};

StoredRun::Fact stored_fact(const ProjectFact& fact, const CodeNames& name_of) {
  StoredRun::Fact stored{fact.kind};
  for (const Site& site : {fact.site, fact.related}) {
    if (site.instruction != nullptr) stored.sites.push_back({name_of(*site.code), site.index()});
  }
  for (const Source* source : fact.contributors) stored.contributors.emplace_back(source->path());
  return stored;
}

// A function inside another keeps its number only while that one is unchanged.
bool is_inner(const Code& code, const Program& program) {
  return program.outline(code.file).parts.place_of(code.index).offset > 0;
}

void depend_on(const Question& question, const Program& program, Dependencies& dependencies) {
  if (question.code == nullptr) return;
  dependencies.files.push_back(question.code->file);
  if (is_inner(*question.code, program)) dependencies.codes.push_back(question.code);
}

}  // namespace

StoredRun RunStore::store(const Run& run, Dependencies dependencies, ReadLog& log,
                          const std::vector<Finding>& findings, const std::vector<ProjectFact>& facts) const {
  const std::vector<CallContext> calls = torchleak::call_contexts_in(run);
  const std::vector<Question> questions = log.questions();
  StoredRun stored{.context = run.entry.context, .is_abandoned = run.is_abandoned};
  std::vector<const Code*> own{run.entry.code};
  for (const Finding& finding : findings) stored.findings.push_back(anchor(finding, program_, own));
  for (const auto& [limit, location] : run.cuts)
    stored.cuts.push_back({limit, anchor(run.entry.code->file, location.range.begin, program_, own)});
  for (const CallContext& call : calls) {
    if (call.covers || is_inner(*call.callee, program_)) own.push_back(call.callee);
  }
  for (const ProjectFact& fact : facts) {
    own.push_back(fact.site.code);
    if (fact.related.code != nullptr) own.push_back(fact.related.code);
  }
  dependencies.codes.insert(dependencies.codes.end(), own.begin(), own.end());
  for (const Question& question : questions) depend_on(question, program_, dependencies);
  for (const Code* code : dependencies.codes) dependencies.files.push_back(code->file);
  dependencies.remove_duplicates();

  const CodeNames name_of(program_, dependencies.files);
  stored.files.reserve(dependencies.files.size());
  for (const uint32_t file : dependencies.files) stored.files.push_back(program_.files()[file].path);
  stored.parts = name_of.parts_with(dependencies.codes);
  stored.own_parts = name_of.parts_with(own);
  stored.submodules = dependencies.submodules;
  stored.callees.reserve(calls.size());
  for (const auto& [callee, context, covers] : calls)
    stored.callees.push_back({name_of(*callee), context, covers});
  for (const ProjectFact& fact : facts) stored.facts.push_back(stored_fact(fact, name_of));
  stored.questions.reserve(questions.size());
  for (const auto& [kind, code, name] : questions)
    stored.questions.push_back(
        {kind, code != nullptr, code != nullptr ? name_of(*code) : StoredRun::CodeName(), name});
  stored.entered = digest_of_entered(stored);
  stored.own = digest_of_parts(stored, stored.own_parts);
  stored.answers = answers_for(stored);
  for (const uint32_t file : dependencies.files) ReadLog::note_file(file);
  stored.freshness = freshness_of(log);
  return stored;
}

Freshness RunStore::freshness_of(ReadLog& log) const {
  Freshness freshness{program_.digest(), log.reads()};
  freshness.of_reads = program_.digest_of_reads(freshness.reads);
  return freshness;
}

bool RunStore::is_fresh(Freshness& freshness) const {
  if (freshness.project != program_.digest() &&
      freshness.of_reads != program_.digest_of_reads(freshness.reads))
    return false;
  freshness.project = program_.digest();
  return true;
}

bool RunStore::still_holds(StoredRun& run) const {
  if (is_fresh(run.freshness)) return true;
  ReadLog log;
  if (digest_of_entered(run) != run.entered || answers_for(run) != run.answers) return false;
  for (const Symbol path : run.files) ReadLog::note_file(file_named(path));
  run.freshness = freshness_of(log);
  return true;
}

bool RunStore::nearly_holds(const StoredRun& run) const {
  return digest_of_parts(run, run.own_parts) == run.own;
}

Digest RunStore::answers_for(const StoredRun& run) const {
  Digest digest = 0;
  for (const auto& [kind, has_code, code, name] : run.questions) {
    const Code* asked = has_code ? &program_.open(code_named(run, code)) : nullptr;
    digest = digest_of(digest, summaries_.digest_of_answer({kind, asked, name}));
  }
  return digest;
}

// Zero if a file is gone.
Digest RunStore::digest_of_parts(const StoredRun& run, std::span<const StoredRun::CodeName> wanted) const {
  Digest digest = 0;
  auto part = wanted.begin();
  for (uint32_t number = 0; number < run.files.size(); ++number) {
    const std::optional<uint32_t> file = program_.file_named(run.files[number]);
    if (!file) return 0;
    const auto& [skeleton, surroundings, parts] = program_.outline(*file).parts;
    digest = digest_of(digest, skeleton);
    // Findings have positions, and quote the source.
    if (!run.findings.empty() || !run.cuts.empty()) digest = digest_of(digest, surroundings);
    for (; part != wanted.end() && part->file == number; ++part)
      digest = digest_of(digest, part->place.part < parts.size() ? parts[part->place.part].digest : 0);
  }
  return digest;
}

Digest RunStore::digest_of_entered(const StoredRun& run) const {
  Digest digest = digest_of_parts(run, run.parts);
  if (digest == 0) return 0;
  for (const Symbol path : run.files) digest = digest_of(digest, program_.digest_of_file(file_named(path)));
  for (const Symbol name : run.submodules) digest = digest_of(digest, program_.digest_of_import(name));
  return digest;
}

uint32_t RunStore::file_named(Symbol path) const {
  const std::optional<uint32_t> file = program_.file_named(path);
  if (!file) throw std::logic_error("a run points into a file that it does not depend on");
  return *file;
}

const Code& RunStore::code_named(const StoredRun& run, StoredRun::CodeName name) const {
  const uint32_t file = file_named(run.files[name.file]);
  return program_.codes_of(file)[program_.outline(file).parts.function_at(name.place)];
}

const Source* RunStore::source_named(Symbol path) const {
  return &program_.open(file_named(path)).unit->source;
}

std::vector<CallContext> RunStore::call_contexts_in(const StoredRun& run) const {
  std::vector<CallContext> calls;
  calls.reserve(run.callees.size());
  for (const auto& [code, context, covers] : run.callees)
    calls.push_back({&code_named(run, code), context, covers});
  return calls;
}

void RunStore::open_files(const StoredRun& run) const {
  for (const AnchoredFinding& finding : run.findings) {
    for (const Symbol path : finding.relative.contributors) source_named(path);
  }
  for (const StoredRun::Fact& fact : run.facts) {
    for (const Symbol path : fact.contributors) source_named(path);
  }
}

void RunStore::add_findings(std::span<const AnchoredFinding> stored, std::vector<Finding>& findings) const {
  for (const AnchoredFinding& anchored : stored)
    findings.push_back(restore(locate(anchored, program_), [&](Symbol path) { return source_named(path); }));
}

void RunStore::add_facts(const StoredRun& run, const Code& entry, std::vector<ProjectFact>& facts) const {
  const auto site_of = [&](const StoredRun::Instruction& stored) {
    const Code& code = program_.open(code_named(run, stored.code));
    return Site{&code, &code.function->instructions[stored.index]};
  };
  for (const auto& [kind, sites, contributors] : run.facts) {
    ProjectFact& fact =
        facts.emplace_back(ProjectFact{.kind = kind, .site = site_of(sites[0]), .entry = &entry});
    if (sites.size() > 1) fact.related = site_of(sites[1]);
    for (const Symbol path : contributors) fact.contributors.push_back(source_named(path));
  }
}

}  // namespace torchleak
