#include "app/checker.h"

#include <thread>

#include "app/filter/filter.h"
#include "app/native/loader.h"
#include "app/project/discovery.h"
#include "app/project/stored_file.h"
#include "app/project/torch_requirement.h"
#include "checks/engine.h"
#include "checks/rules.h"
#include "core/parallel.h"
#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

struct LoadedFile {
  const ProjectFile* file = nullptr;
  std::unique_ptr<Unit> unit;
  Encoding encoding;
  std::string failure;
  bool is_foreign = false;
};

void load(LoadedFile& loaded) {
  const ProjectFile& file = *loaded.file;
  try {
    auto [source, encoding] = decode_source(file.relative, read_source_bytes(file.absolute));
    loaded.encoding = std::move(encoding);
    loaded.unit = std::make_unique<Unit>(Unit{.source = std::move(source), .role = file.role});
    if (!file.is_native) loaded.unit->ir = python::lower(loaded.unit->source);
  } catch (const FileError& error) {
    loaded.failure = error.what();
    loaded.is_foreign = dynamic_cast<const ForeignFile*>(&error) != nullptr;
  }
}

TorchVersion torch_version_for(const ProjectFiles& project, const CheckOptions& options) {
  if (project.settings.torch_version) return *project.settings.torch_version;
  return options.running_torch ? *options.running_torch : torch_version_of(project.root);
}

void add_user_models(Models& models, const Settings& settings) {
  for (const std::filesystem::path& path : settings.models) {
    const std::string shown = shown_path(std::filesystem::absolute(path));
    try {
      models.add(shown, read_file(path));
    } catch (const FileError& error) {
      throw UsageError(fmt::format("{}: {}", shown, error.what()));
    }
  }
}

class ProjectChecker {
 public:
  ProjectChecker(const ProjectFiles& project, const CheckOptions& options, Report& report)
      : project_(project), options_(options), report_(report), models_(torch_version_for(project, options)) {
    add_user_models(models_, project.settings);
    std::ranges::copy_if(kChecks, std::back_inserter(engine_.checks),
                         [&](const Check& check) { return project.settings.rules.contains(check.rule); });
    engine_.jobs = options.jobs;
    engine_.is_reported = [&](const Source& source) { return report.files.at(&source).is_reported; };
  }

  void check(Filter& filter) {
    if (report_.files_checked == 0) report_.torch_version = models_.version();
    report_.projects.push_back({project_.top, project_.settings.rules});
    std::vector<Finding> findings = check_python();
    std::ranges::move(check_native(), std::back_inserter(findings));
    report_.files_checked += checked_.size();
    filter.admit(std::move(findings), checked_, project_.settings);
  }

 private:
  // The readable files of one language. They matter only as the context of one that is reported on.
  std::vector<LoadedFile> load_files(bool native) {
    std::vector<LoadedFile> loaded;
    for (const ProjectFile& file : project_.files) {
      if (file.is_native == native) loaded.push_back({.file = &file});
    }
    if (std::ranges::none_of(loaded, [](const LoadedFile& one) { return one.file->is_reported; })) return {};
    parallel_for(loaded.size(), options_.jobs, [&](size_t index) { load(loaded[index]); });
    for (const auto& [file, unit, encoding, failure, is_foreign] : loaded) {
      const std::string shown = shown_path(file->absolute);
      if (unit != nullptr) {
        report_.files[&unit->source] = {file->absolute, shown, encoding, report_.projects.size() - 1,
                                        file->is_reported};
      } else if (file->is_named && !is_foreign) {
        throw UsageError(fmt::format("{}: {}", shown, failure));
      } else if (file->is_reported) {
        report_.skipped.push_back({shown, failure});
      }
    }
    std::erase_if(loaded, [](const LoadedFile& one) { return one.unit == nullptr; });
    return loaded;
  }

  void mention(const Source& source, const Diagnostic& diagnostic) {
    FileInfo& file = report_.files.at(&source);
    file.is_understood = false;
    if (file.is_reported) {
      report_.diagnostics.push_back(
          {{&source, {diagnostic.offset, diagnostic.offset}}, Gap::NotUnderstood, diagnostic.message});
    }
  }

  void count_as_checked(const Unit& unit) {
    FileInfo& file = report_.files.at(&unit.source);
    file.is_understood = true;
    if (file.is_reported) checked_.push_back(&unit.source);
    for (const Diagnostic& diagnostic : unit.ir.diagnostics) mention(unit.source, diagnostic);
  }

  std::vector<Finding> check_python() {
    std::vector<std::unique_ptr<Unit>> units;
    for (LoadedFile& loaded : load_files(false))
      count_as_checked(*units.emplace_back(std::move(loaded.unit)));
    report_.programs.push_back(
        std::make_unique<Program>(std::move(units), project_.root.filename().string()));
    return find_leaks(*report_.programs.back(), models_, engine_);
  }

  std::vector<Finding> check_native() {
    std::vector<NativeFile> files;
    for (LoadedFile& loaded : load_files(true))
      files.push_back(
          {.file = loaded.file, .unit = report_.native_units.emplace_back(std::move(loaded.unit)).get()});
    if (files.empty()) return {};
    const native::Program program(
        lower_native_files(files, project_, options_.jobs, models_.native(), report_), models_.native());
    for (const auto& [file, unit, failure] : files) {
      if (failure.empty()) count_as_checked(*unit);
      if (!failure.empty() && file->is_reported)
        report_.skipped.push_back({shown_path(file->absolute), failure});
    }
    NativeLeaks leaks = find_native_leaks(program, models_, engine_);
    for (const Code* code : leaks.abandoned) {
      const ir::Function& function = *code->function;
      mention(code->unit->source, {function.name_range.begin,
                                   fmt::format("`{}` has too many paths to follow", function.name.text())});
    }
    return std::move(leaks.findings);
  }

  const ProjectFiles& project_;
  const CheckOptions& options_;
  Report& report_;
  Models models_;
  EngineOptions engine_;
  std::vector<const Source*> checked_;
};

void put_in_order(Report& report, const CheckOptions& options) {
  const auto identity = [&](const Finding& finding) {
    return std::tie(report.path_of(finding.location), finding.location.range, finding.rule);
  };
  std::ranges::stable_sort(report.findings, std::greater(), &Finding::severity);
  std::ranges::stable_sort(report.findings, {}, identity);
  // A project and one nested in it can both come upon a leak. A baseline needs the fingerprint of each.
  if (options.new_baseline.empty())
    report.findings.erase(std::ranges::unique(report.findings, {}, identity).begin(), report.findings.end());
  std::ranges::stable_sort(report.skipped, {}, &SkippedFile::path);
  std::ranges::stable_sort(report.diagnostics, {}, [&](const FileDiagnostic& gap) {
    return std::tie(report.path_of(gap.location), gap.location.range);
  });
}

}  // namespace

Report check_projects(CheckOptions options) {
  if (options.jobs == 0) options.jobs = std::max(1U, std::thread::hardware_concurrency());
  Report report;
  Filter filter(report);
  const std::vector<ProjectFiles> projects = discover(options, report.skipped);
  for (const ProjectFiles& project : projects) filter.prepare(project.settings);
  for (const ProjectFiles& project : projects) ProjectChecker(project, options, report).check(filter);
  filter.finish();
  put_in_order(report, options);
  return report;
}

}  // namespace torchleak
