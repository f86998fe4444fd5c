#include "app/checker.h"

#include <thread>
#include <unordered_set>

#include "app/output/progress_line.h"
#include "app/project/torch_requirement.h"
#include "app/project_check.h"
#include "app/variables.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxAttempts = 4;

TorchVersion torch_version_for(const ProjectFiles& project, const CheckOptions& options) {
  if (project.settings.torch_version) return *project.settings.torch_version;
  return options.running_torch ? *options.running_torch : torch_version_of(project.root);
}

// By name and text.
std::vector<std::pair<std::string, std::string>> user_models(const Settings& settings) {
  std::vector<std::pair<std::string, std::string>> files;
  for (const fs::path& path : settings.models) {
    const std::string shown = shown_path(fs::absolute(path));
    try {
      files.emplace_back(shown, decode_utf8(read_file(path)).first);
    } catch (const FileError& error) {
      throw UsageError(fmt::format("{}: {}", shown, error.what()));
    }
  }
  return files;
}

fs::path cache_folder_for(const ProjectFiles& project, const CheckOptions& options) {
  if (options.avoids_cache) return {};
  const std::string chosen =
      options.cache_folder.empty() ? environment_variable("TORCHLEAK_CACHE_DIR") : options.cache_folder;
  std::error_code ignored;
  if (!chosen.empty()) return fs::weakly_canonical(fs::absolute(chosen), ignored);
  return (project.has_context() ? project.root : working_directory()) / ".torchleak_cache";
}

// A file that is context to one project may be reported on by another, and then it may be fixed.
void mark_reported(Report& report, const std::vector<ProjectFiles>& projects) {
  std::unordered_set<std::string_view> reported;
  for (const ProjectFiles& project : projects) {
    for (const ProjectFile& file : project.files) {
      if (file.is_reported) reported.insert(file.absolute.native());
    }
  }
  for (auto& [source, file] : report.files) file.is_reported = reported.contains(file.absolute.native());
}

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

struct Checker::Memory {
  Memory(TorchVersion version, Digest key, const fs::path& folder, bool may_write)
      : models(version), cache(key, folder, may_write) {}

  Models models;
  ProjectCache cache;
  bool is_used = true;
};

Checker::Checker() = default;
Checker::~Checker() = default;

Checker::Memory& Checker::memory_for(const ProjectFiles& project, const CheckOptions& options) {
  const TorchVersion version = torch_version_for(project, options);
  const auto model_files = user_models(project.settings);
  Digest key = digest_of(project.root.native(), project.subject, version.text());
  for (const auto& [name, text] : model_files) key = digest_of(key, text);
  for (const std::string_view rule : project.settings.rules) key = digest_of(key, rule);
  const std::pair place(project.root, project.subject);
  auto known = projects_.find(place);
  if (known == projects_.end() || known->second->cache.key() != key) {
    auto fresh =
        std::make_unique<Memory>(version, key, cache_folder_for(project, options), options.may_write_cache);
    for (const auto& [name, text] : model_files) fresh->models.add(name, text);
    known = projects_.insert_or_assign(place, std::move(fresh)).first;
  }
  known->second->is_used = true;
  return *known->second;
}

void Checker::forget_unused() {
  std::erase_if(projects_, [](const auto& entry) { return !std::exchange(entry.second->is_used, false); });
  for (auto entry = listings_.begin(); entry != listings_.end();)
    entry = std::exchange(entry->second.is_used, false) ? std::next(entry) : listings_.erase(entry);
}

const Checker::Listing& Checker::listing_for(const CheckOptions& options, const Buffers& buffers) {
  if (const auto known = listings_.find(options.paths); options.is_preview && known != listings_.end()) {
    known->second.is_used = true;
    return known->second;
  }
  listings_.erase(options.paths);
  Listing fresh;
  fresh.projects = discover(options, buffers, fresh.skipped);
  return listings_[options.paths] = std::move(fresh);
}

Report Checker::attempt(const CheckOptions& options, const Progress& progress, const Buffers& buffers) {
  const ScheduleOptions schedule{
      .jobs = options.jobs > 0 ? options.jobs : std::max(1U, std::thread::hardware_concurrency()),
      .progress = progress};
  Report report{.lists_every_limit = options.format == Format::Json};
  Filter filter(report, options);
  const Listing& listing = listing_for(options, buffers);
  const std::vector<ProjectFiles>& projects = listing.projects;
  report.skipped = listing.skipped;
  for (const ProjectFiles& project : projects) filter.prepare(project.settings);
  for (const ProjectFiles& project : projects) {
    Memory& memory = memory_for(project, options);
    memory.cache.begin(project, buffers);
    ProjectCheck(project, memory.cache, memory.models, schedule, report).run(filter, options.is_preview);
    memory.cache.save();
  }
  filter.finish();
  if (projects.size() > 1) mark_reported(report, projects);
  put_in_order(report, options);
  return report;
}

Report Checker::check(const CheckOptions& options, const Progress& progress, const Buffers& buffers) {
  for (int attempts = 1;; ++attempts) {
    try {
      return attempt(options, progress, buffers);
    } catch (const FileChanged&) {
      if (attempts == kMaxAttempts) throw;
    }
  }
}

Report check_projects(const CheckOptions& options) {
  // Freeing a large project's IR would only delay the exit.
  static Checker& checker = *new Checker;
  ProgressLine line;
  return checker.check(options, std::bind_front(&ProgressLine::show, &line));
}

}  // namespace torchleak
