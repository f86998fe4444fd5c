#include "app/checker.h"

#include <thread>

#include "app/native/loader.h"
#include "app/project/discovery.h"
#include "app/project/files.h"
#include "app/project/torch_requirement.h"
#include "app/rule_pages.h"
#include "checks/engine.h"
#include "core/parallel.h"
#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

struct LoadedFile {
  const ProjectFile* file = nullptr;
  std::unique_ptr<Unit> unit;
  Encoding encoding;
  std::string failure;
};

void load(LoadedFile& loaded) {
  const ProjectFile& file = *loaded.file;
  try {
    auto [text, encoding] = (file.is_native ? decode_native : decode)(read_file(file.absolute));
    loaded.encoding = std::move(encoding);
    loaded.unit =
        std::make_unique<Unit>(Unit{.source = Source(file.relative, std::move(text)), .role = file.role});
    if (!file.is_native) loaded.unit->ir = python::lower(loaded.unit->source);
  } catch (const FileError& error) {
    loaded.failure = error.what();
  }
}

// The readable files of one language. They matter only as the context of one that is reported on.
std::vector<LoadedFile> load_files(const ProjectFiles& project, bool native, unsigned jobs, Report& report) {
  std::vector<LoadedFile> loaded;
  for (const ProjectFile& file : project.files) {
    if (file.is_native == native) loaded.push_back({.file = &file});
  }
  if (std::ranges::none_of(loaded, [](const LoadedFile& one) { return one.file->is_reported; })) return {};
  parallel_for(loaded.size(), jobs, [&](size_t index) { load(loaded[index]); });
  for (const auto& [file, unit, encoding, failure] : loaded) {
    const std::string shown = shown_path(file->absolute);
    if (unit != nullptr) {
      report.files[&unit->source] = {file->absolute, shown, encoding, file->is_reported};
    } else if (file->is_named) {
      throw UsageError(fmt::format("{}: {}", shown, failure));
    } else if (file->is_reported) {
      report.skipped.push_back({shown, failure});
    }
  }
  std::erase_if(loaded, [](const LoadedFile& one) { return one.unit == nullptr; });
  return loaded;
}

void mention(const Source& source, const Diagnostic& diagnostic, Report& report) {
  const FileInfo& file = report.files.at(&source);
  if (file.is_reported)
    report.diagnostics.push_back({file.shown, source.position(diagnostic.offset).line, diagnostic.message});
}

void count_as_checked(const Unit& unit, Report& report) {
  if (report.files.at(&unit.source).is_reported) ++report.files_checked;
  for (const Diagnostic& diagnostic : unit.ir.diagnostics) mention(unit.source, diagnostic, report);
}

std::vector<Finding> check_python(const ProjectFiles& project, const Models& models,
                                  const EngineOptions& engine, Report& report) {
  std::vector<std::unique_ptr<Unit>> units;
  for (LoadedFile& loaded : load_files(project, false, engine.jobs, report))
    count_as_checked(*units.emplace_back(std::move(loaded.unit)), report);
  report.programs.push_back(std::make_unique<Program>(std::move(units), project.root.filename().string()));
  return find_leaks(*report.programs.back(), models, engine);
}

std::vector<Finding> check_native(const ProjectFiles& project, const Models& models,
                                  const EngineOptions& engine, const CheckOptions& options, Report& report) {
  std::vector<NativeFile> files;
  for (LoadedFile& loaded : load_files(project, true, engine.jobs, report)) {
    files.push_back(
        {.file = loaded.file, .unit = report.native_units.emplace_back(std::move(loaded.unit)).get()});
  }
  if (files.empty()) return {};
  const native::Program program(lower_native_files(files, project.root, options, models.native(), report),
                                models.native());
  for (const auto& [file, unit, failure] : files) {
    if (failure.empty()) count_as_checked(*unit, report);
    if (!failure.empty() && file->is_reported)
      report.skipped.push_back({shown_path(file->absolute), failure});
  }
  NativeLeaks leaks = find_native_leaks(program, models, engine);
  for (const Code* code : leaks.abandoned) {
    const ir::Function& function = *code->function;
    mention(
        code->unit->source,
        {function.name_range.begin, fmt::format("`{}` has too many paths to follow", function.name.text())},
        report);
  }
  return std::move(leaks.findings);
}

void add_user_models(Models& models, const CheckOptions& options) {
  for (const std::string& path : options.models) {
    try {
      models.add(path, read_file(path));
    } catch (const FileError& error) {
      throw UsageError(fmt::format("{}: {}", path, error.what()));
    }
  }
}

std::optional<TorchVersion> requested_version(const CheckOptions& options) {
  if (options.torch_version.empty()) return std::nullopt;
  const std::optional<TorchVersion> version = TorchVersion::parse(options.torch_version);
  if (!version)
    throw UsageError(
        fmt::format("--torch-version: expected a release such as 2.4, not `{}`", options.torch_version));
  return version;
}

}  // namespace

Report check_projects(CheckOptions options) {
  if (options.jobs == 0) options.jobs = std::max(1U, std::thread::hardware_concurrency());
  Report report;
  const EngineOptions engine{
      .checks = select_checks(options.select, options.ignore),
      .jobs = options.jobs,
      .is_reported = [&](const Source& source) { return report.files.at(&source).is_reported; }};
  const std::optional<TorchVersion> requested = requested_version(options);
  report.torch_version = requested.value_or(kNewestKnownTorch);
  for (const ProjectFiles& project : discover(options, report.skipped)) {
    Models models(requested ? *requested : torch_version_of(project.root));
    add_user_models(models, options);
    if (report.programs.empty()) report.torch_version = models.version();
    std::vector<Finding> findings = check_python(project, models, engine, report);
    std::ranges::move(check_native(project, models, engine, options, report), std::back_inserter(findings));
    for (Finding& finding : findings) {
      if (finding.severity < options.least_severity) {
        ++report.hidden_findings;
      } else {
        report.findings.push_back(std::move(finding));
      }
    }
  }
  std::ranges::stable_sort(report.findings, {}, [&](const Finding& finding) -> const std::string& {
    return report.path_of(finding.location);
  });
  std::ranges::stable_sort(report.skipped, {}, &SkippedFile::path);
  std::ranges::stable_sort(report.diagnostics, {}, &FileDiagnostic::path);
  return report;
}

}  // namespace torchleak
