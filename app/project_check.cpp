#include "app/project_check.h"

#include "app/native/native_check.h"
#include "checks/rules.h"
#include "core/parallel.h"

namespace torchleak {
namespace {

Diagnostic abandonment_of(const Code& code) {
  const std::string subject =
      code.parent == nullptr ? "the top level" : fmt::format("`{}`", code.function->name.text());
  return {code.function->name_range.begin, subject + " is too complex to check to its end"};
}

}  // namespace

ProjectCheck::ProjectCheck(const ProjectFiles& project, ProjectCache& cache, const Models& models,
                           ScheduleOptions schedule, Report& report)
    : project_(project),
      cache_(cache),
      models_(models),
      engine_{.schedule = std::move(schedule)},
      report_(report),
      has_gaps_(project.files.size()) {
  std::ranges::copy_if(kChecks, std::back_inserter(engine_.checks),
                       [&](const Check& check) { return project.settings.rules.contains(check.rule); });
}

void ProjectCheck::run(Filter& filter, bool is_preview) {
  if (report_.files_checked == 0) report_.torch_version = models_.version();
  report_.projects.push_back({project_.root, project_.top, project_.origin, project_.settings.rules,
                              project_.settings.least_severity});
  check_python(is_preview);
  check_native();
  std::erase_if(findings_, [&](const Finding& finding) {
    bool is_reported = false;
    for (const Source* source : finding.contributors)
      is_reported |= report_.files.at(source_of(index_of(source->path()))).is_reported;
    return !is_reported;
  });
  std::vector<const Source*> commented;
  for (const size_t index : checked_) {
    const ProjectFile& file = project_.files[index];
    if (!file.is_reported) continue;
    ++report_.files_checked;
    if (cache_.record(index).names_torchleak) commented.push_back(source_of(index));
    if (!has_gaps_[index]) report_.projects.back().understood.insert(file.absolute);
  }
  filter.admit(std::move(findings_), commented, project_.settings);
}

// Of one language. They matter only as the context of one that is reported on.
std::vector<size_t> ProjectCheck::readable_files(bool native) {
  std::vector<size_t> files;
  for (size_t index = 0; index < project_.files.size(); ++index) {
    if (project_.files[index].is_native == native) files.push_back(index);
  }
  if (std::ranges::none_of(files, [&](size_t index) { return project_.files[index].is_reported; })) return {};
  parallel_for(files.size(), engine_.schedule.jobs, [&](size_t next) {
    engine_.schedule.progress("reading files", next, files.size());
    const size_t index = files[next];
    cache_.refresh(index);
    if (!native && project_.files[index].is_reported && cache_.record(index).failure.empty())
      cache_.outline(index);
  });
  std::erase_if(files, [&](size_t index) {
    const ProjectFile& file = project_.files[index];
    const FileRecord& record = cache_.record(index);
    if (record.failure.empty()) return false;
    if (file.is_named && !record.is_foreign)
      throw UsageError(fmt::format("{}: {}", shown_path(file.absolute), record.failure));
    if (file.is_reported) report_.skipped.push_back({shown_path(file.absolute), record.failure});
    return true;
  });
  return files;
}

void ProjectCheck::check_python(bool is_preview) {
  const std::vector<size_t> readable = readable_files(false);
  std::vector<ProgramFile> files;
  for (const size_t index : readable) {
    const FileRecord& record = cache_.record(index);
    files.push_back({record.path, project_.files[index].role, record.content, &record.words});
    if (!project_.files[index].is_reported) continue;
    for (const Diagnostic& diagnostic : record.diagnostics) mention(index, diagnostic);
    checked_.push_back(index);
  }
  const Program program(
      std::move(files),
      {.outline = [&](uint32_t file) -> const Outline& { return cache_.outline(readable[file]); },
       .unit = [&](uint32_t file) -> const Unit& { return *cache_.unit(readable[file]); }},
      project_.root.filename().string());
  EngineOptions engine = engine_;
  engine.schedule.is_named = [&](uint32_t file) { return project_.files[readable[file]].is_reported; };
  engine.record_of = [&](const Code& code) -> StoredFunction& {
    return cache_.record(readable[code.file]).functions[code.index];
  };
  if (is_preview)
    engine.previews = [&](uint32_t file) { return cache_.record(readable[file]).is_outlined(); };
  Leaks leaks = find_leaks(program, models_, engine);
  if (leaks.has_news) cache_.note_change();
  report_.limit_count += leaks.limits.size();
  for (const auto& [file, offset, limit] : leaks.limits) {
    if (!report_.lists_every_limit && !report_.limits.empty()) break;
    report_.limits.push_back({{source_of(readable[file]), {offset, offset}}, name_of(limit)});
  }
  for (const Code* code : leaks.abandoned) mention(readable[code->file], abandonment_of(*code));
  findings_ = std::move(leaks.findings);
}

void ProjectCheck::check_native() {
  std::vector<size_t> readable = readable_files(true);
  if (readable.empty()) return;
  const NativeOutcome& outcome =
      check_native_files(readable, project_, cache_, models_, engine_, report_.skipped);
  for (const auto& [path, failure] : outcome.failures) {
    const size_t index = index_of(path.text());
    const ProjectFile& file = project_.files[index];
    if (file.is_named) throw UsageError(fmt::format("{}: {}", shown_path(file.absolute), failure.message));
    if (file.is_reported) report_.skipped.push_back({shown_path(file.absolute), failure.message});
    std::erase(readable, index);
  }
  checked_.insert(checked_.end(), readable.begin(), readable.end());
  for (const auto& [path, diagnostic] : outcome.diagnostics) mention(index_of(path.text()), diagnostic);
  for (const StoredFinding& stored : outcome.findings)
    findings_.push_back(restore(stored, [&](Symbol path) { return source_of(index_of(path.text())); }));
}

size_t ProjectCheck::index_of(std::string_view path) const {
  return static_cast<size_t>(
      std::ranges::lower_bound(project_.files, path, std::less(), &ProjectFile::relative) -
      project_.files.begin());
}

// Makes it known to the report.
const Source* ProjectCheck::source_of(size_t index) {
  const std::shared_ptr<const Unit>& unit = cache_.unit(index);
  const ProjectFile& file = project_.files[index];
  if (!report_.files.contains(&unit->source)) {
    report_.files[&unit->source] = {unit,
                                    file.absolute,
                                    shown_path(file.absolute),
                                    cache_.record(index).encoding,
                                    report_.projects.size() - 1,
                                    file.is_reported};
  }
  return &unit->source;
}

void ProjectCheck::mention(size_t index, const Diagnostic& diagnostic) {
  has_gaps_[index] = true;
  if (!project_.files[index].is_reported) return;
  report_.diagnostics.push_back(
      {{source_of(index), {diagnostic.offset, diagnostic.offset}}, Gap::NotUnderstood, diagnostic.message});
}

}  // namespace torchleak
