#include "app/lsp/analysis.h"

#include "app/project/roots.h"

namespace torchleak::lsp {
namespace {

namespace fs = std::filesystem;

// By root. A workspace folder stands in for a missing one; a loose file is checked alone, under its own path.
std::map<fs::path, CheckOptions> checks_for(const Job& job, const CheckOptions& options) {
  std::map<fs::path, CheckOptions> checks;
  for (const auto& [path, source] : job.buffers) {
    const std::optional<fs::path> root = root_above(path);
    fs::path folder;
    for (const fs::path& candidate : job.workspace_folders) {
      if (!root && is_under(path, candidate) && is_present(candidate)) folder = std::max(folder, candidate);
    }
    CheckOptions& check =
        checks.try_emplace(root.value_or(folder.empty() ? fs::path(path) : folder), options).first->second;
    check.root = folder;
    check.is_preview = job.is_preview;
    check.paths.push_back(path);
  }
  return checks;
}

}  // namespace

Analyser::Analyser(CheckOptions options) : options_(std::move(options)) {
  // To open a file is not to ask for it by name: what `check` leaves out stays out.
  options_.forces_exclusion = options_.forces_exclusion.value_or(true);
  options_.may_write_cache = false;
}

Outcome Analyser::run(const Job& job, const Progress& progress, const std::function<void()>& on_first_sight) {
  const auto start = std::chrono::steady_clock::now();
  Outcome outcome{job.revision, job.is_preview};
  std::set<fs::path> indexed;
  for (const auto& [root, options] : checks_for(job, options_)) {
    try {
      if (!indexed_.contains(root)) on_first_sight();
      indexed.insert(root);
      const auto report = std::make_shared<const Report>(checker_.check(options, progress, job.buffers));
      for (const std::string& path : options.paths) outcome.reports[path] = report;
    } catch (const Abandoned&) {
      return {job.revision};
    } catch (const std::exception& error) {
      outcome.errors.insert(error.what());
    }
  }
  // Closing one file and opening the next must not cost a project its index.
  if (!indexed.empty()) {
    indexed_ = std::move(indexed);
    checker_.forget_unused();
  }
  outcome.duration =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  return outcome;
}

}  // namespace torchleak::lsp
