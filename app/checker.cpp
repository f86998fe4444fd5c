#include "app/checker.h"

#include <thread>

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
  std::unique_ptr<Unit> unit;
  Encoding encoding;
  std::string failure;
};

LoadedFile load(const ProjectFile& file) {
  LoadedFile loaded;
  try {
    auto [text, encoding] = decode(read_file(file.absolute));
    loaded.encoding = std::move(encoding);
    loaded.unit =
        std::make_unique<Unit>(Unit{.source = Source(file.relative, std::move(text)), .role = file.role});
    loaded.unit->ir = python::lower(loaded.unit->source);
  } catch (const FileError& error) {
    loaded.failure = error.what();
  }
  return loaded;
}

const Program& load_project(const ProjectFiles& project, unsigned jobs, Report& report) {
  std::vector<LoadedFile> loaded(project.files.size());
  parallel_for(loaded.size(), jobs, [&](size_t index) { loaded[index] = load(project.files[index]); });
  std::vector<std::unique_ptr<Unit>> units;
  for (size_t index = 0; index < loaded.size(); ++index) {
    const ProjectFile& file = project.files[index];
    const std::string shown = shown_path(file.absolute);
    if (loaded[index].unit == nullptr) {
      if (file.is_named) throw UsageError(fmt::format("{}: {}", shown, loaded[index].failure));
      if (file.is_reported) report.skipped.push_back({shown, loaded[index].failure});
      continue;
    }
    const Unit& unit = *units.emplace_back(std::move(loaded[index].unit));
    report.files[&unit.source] = {file.absolute, shown, loaded[index].encoding, file.is_reported};
    if (!file.is_reported) continue;
    ++report.files_checked;
    for (const Diagnostic& diagnostic : unit.ir.diagnostics) {
      report.diagnostics.push_back({shown, unit.source.position(diagnostic.offset).line, diagnostic.message});
    }
  }
  return *report.programs.emplace_back(
      std::make_unique<Program>(std::move(units), project.root.filename().string()));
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

Report check_projects(const CheckOptions& options) {
  Report report;
  const EngineOptions engine{
      .checks = select_checks(options.select, options.ignore),
      .jobs = options.jobs != 0 ? options.jobs : std::max(1U, std::thread::hardware_concurrency()),
      .is_reported = [&](const Source& source) { return report.files.at(&source).is_reported; }};
  const std::optional<TorchVersion> requested = requested_version(options);
  report.torch_version = requested.value_or(kNewestKnownTorch);
  for (const ProjectFiles& project : discover(options, report.skipped)) {
    const Models models(requested ? *requested : torch_version_of(project.root));
    if (report.programs.empty()) report.torch_version = models.version();
    for (Finding& finding : find_leaks(load_project(project, engine.jobs, report), models, engine)) {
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
