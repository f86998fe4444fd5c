#include "checks/stored_run.h"

namespace torchleak {

StoredRun RunStore::store(const Run& run, Dependencies dependencies, ReadLog& log, const std::vector<Finding>& findings,
                          const std::vector<ProjectFact>& facts) const {
  const std::vector<CallContext> calls = torchleak::call_contexts_in(run);
  dependencies.codes.push_back(run.entry.code);
  std::vector<AnchoredFinding> anchored;
  anchored.reserve(findings.size());
  for (const Finding& finding : findings) anchored.push_back(anchor(finding, program_, dependencies.codes));
  std::vector<StoredRun::Cut> cuts;
  cuts.reserve(run.cuts.size());
  for (const auto& [limit, location] : run.cuts)
    cuts.push_back({limit, anchor(run.entry.code->file, location.range.begin, program_, dependencies.codes)});
  const std::vector<Question> questions = log.questions();
  for (const Question& question : questions) {
    if (question.code == nullptr) continue;
    dependencies.files.push_back(question.code->file);
    // A function inside another keeps its number only while that one is unchanged.
    if (program_.outline(question.code->file).parts.place_of(question.code->index).offset > 0)
      dependencies.codes.push_back(question.code);
  }
  for (const Code* code : dependencies.codes) dependencies.files.push_back(code->file);
  dependencies.remove_duplicates();
  const auto code_name = [&](const Code& code) {
    const auto place = std::ranges::lower_bound(dependencies.files, code.file) - dependencies.files.begin();
    return StoredRun::CodeName{
        static_cast<uint32_t>(place),
        program_.outline(code.file).parts.place_of(code.index)};
  };

  StoredRun stored{.context = run.entry.context,
                   .submodules = dependencies.submodules,
                   .findings = std::move(anchored),
.cuts = std::move(cuts),
                   .is_abandoned = run.is_abandoned};
  stored.files.reserve(dependencies.files.size());
  for (const uint32_t file : dependencies.files) stored.files.push_back(program_.files()[file].path);
  for (const Code* code : dependencies.codes) {
    if (const StoredRun::CodeName name = code_name(*code); stored.parts.empty() ||
                                                         stored.parts.back().file != name.file ||
                                                         stored.parts.back().place.part != name.place.part)
      stored.parts.push_back({name.file, {name.place.part}});
  }
  stored.parts.shrink_to_fit();
  stored.callees.reserve(calls.size());
  for (const auto& [callee, context, covers] : calls)
    stored.callees.push_back({code_name(*callee), context, covers});
  for (const ProjectFact& fact : facts) {
    StoredRun::Fact& kept = stored.facts.emplace_back(StoredRun::Fact{fact.kind});
    for (const Site& site : {fact.site, fact.related}) {
      if (site.instruction != nullptr) kept.sites.push_back({code_name(*site.code), site.index()});
    }
    for (const Source* source : fact.contributors) kept.contributors.emplace_back(source->path());
  }
  stored.questions.reserve(questions.size());
  for (const auto& [kind, code, name] : questions)
    stored.questions.push_back({kind, code != nullptr, code != nullptr ? code_name(*code) : StoredRun::CodeName(), name});
  stored.entered = digest_of_entered(stored);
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
  if (freshness.project != program_.digest() && freshness.of_reads != program_.digest_of_reads(freshness.reads)) return false;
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

Digest RunStore::answers_for(const StoredRun& run) const {
  Digest digest = 0;
  for (const auto& [kind, has_code, code, name] : run.questions) {
    const Code* asked = has_code ? &program_.open(code_named(run, code)) : nullptr;
    digest = digest_of(digest, summaries_.digest_of_answer({kind, asked, name}));
  }
  return digest;
}

Digest RunStore::digest_of_entered(const StoredRun& run) const {
  Digest digest = 0;
  auto part = run.parts.begin();
  for (uint32_t number = 0; number < run.files.size(); ++number) {
    const std::optional<uint32_t> file = program_.file_named(run.files[number]);
    if (!file) return 0;
    digest = digest_of(digest, program_.digest_of_file(*file));
    const auto& [skeleton, surroundings, parts] = program_.outline(*file).parts;
    // Findings have positions, and quote the source.
    if (!run.findings.empty() || !run.cuts.empty()) digest = digest_of(digest, surroundings);
    for (; part != run.parts.end() && part->file == number; ++part)
      digest = digest_of(digest, part->place.part < parts.size() ? parts[part->place.part].digest : 0);
  }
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
