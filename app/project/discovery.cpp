#include "app/project/discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/native/spelling.h"
#include "app/project/environment.h"
#include "app/project/exclusions.h"
#include "app/project/roots.h"
#include "core/among.h"
#include "core/file_ending.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

// C++ projects have more names for these, and keep such programs beside the library too.
Role native_role_of(const fs::path& relative) {
  const std::string stem = relative.stem().string();
  const std::vector<std::string> words = native::words_of(stem);
  const auto means_tests = [](std::string_view word) {
    return is_among(word,
                    {"gtest", "gtests", "test", "tests", "unit_test", "unit_tests", "unittest", "unittests"});
  };
  const auto measures = [](std::string_view word) { return word.find("bench") != std::string_view::npos; };
  if (words.size() > 1 && (means_tests(words.front()) || means_tests(words.back()))) return Role::Test;
  Role role = std::ranges::any_of(words, measures) || stem.ends_with("_perf") ? Role::Example : Role::Library;
  for (const fs::path& folder : relative.parent_path()) {
    if (means_tests(folder.native())) return Role::Test;
    if (is_among(folder.native(), {"bench", "benchmark", "microbench", "microbenchmarks", "samples"}))
      role = Role::Example;
  }
  return role;
}

Role role_of(const fs::path& relative) {
  const std::string stem = relative.stem().string();
  Role role = is_notebook_path(relative.native()) ? Role::Example : Role::Library;
  if (is_native_path(relative.native())) role = native_role_of(relative);
  if (role == Role::Test || stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest")
    return Role::Test;
  for (const fs::path& folder : relative.parent_path()) {
    if (is_among(folder.native(), {"test", "tests", "testing"})) return Role::Test;
    if (is_among(folder.native(),
                 {"example", "examples", "benchmarks", "tutorials", "demo", "demos", "docs"}))
      role = Role::Example;
  }
  return role;
}

ProjectFile project_file(const fs::path& root, const fs::path& path) {
  const std::string_view relative = below(path, root);
  return {.absolute = path,
          .relative = std::string(relative),
          .role = role_of(relative),
          .is_native = is_native_path(relative)};
}

bool is_script(const fs::path& file) {
  if (file.has_extension()) return has_ending(file.native(), {".pyw"});
  const std::string text = read_if_present(file);
  return text.starts_with("#!") && text.find("python") < text.find('\n');
}

ProjectFiles with_top(ProjectFiles project) {
  project.top = project.has_context() ? repository_of(project.root).value_or(project.root) : project.root;
  return project;
}

// With no root, `check src` still heeds the `.gitignore` that `check .` does.
fs::path top_of_ignore_files(const ProjectFiles& project) {
  const bool is_below = project.origin == Origin::Rootless && is_under(project.top, working_directory());
  return is_below ? working_directory() : project.top;
}

class ProjectBuilder {
 public:
  // With `nested`, a folder that is a root itself is put there, and is only context here.
  ProjectBuilder(ProjectFiles project, const Buffers& buffers, std::vector<SkippedFile>& skipped,
                 std::vector<fs::path>* nested)
      : project_(with_top(std::move(project))),
        exclusions_(project_.settings, top_of_ignore_files(project_)),
        buffers_(buffers),
        skipped_(skipped),
        nested_(nested) {}

  ProjectFiles build(const std::vector<fs::path>& paths) {
    // The deepest first, or a named folder that git ignores could be taken for one that a walk came upon.
    for (const fs::path& path : std::set<fs::path, std::greater<>>(paths.begin(), paths.end()))
      add_named(path);
    if (project_.has_context()) {
      walk(project_.root, false);
    } else {
      for (const fs::path& path : paths) project_.subject += digest_of(path.native());
    }
    for (auto& [relative, file] : files_) project_.files.push_back(std::move(file));
    return std::move(project_);
  }

 private:
  void add_named(const fs::path& path) {
    const fs::path start =
        project_.has_context() || !is_under(path, working_directory()) ? project_.root : working_directory();
    if (project_.settings.forces_exclusion && exclusions_.hides(start, path)) return;
    if (fs::is_directory(path)) {
      walk(path, true);
    } else if (is_source_path(path.native()) || buffers_.contains(path.native()) || is_script(path)) {
      add(path, true).is_named = !project_.settings.forces_exclusion;
    } else {
      skipped_.push_back({shown_path(path), "not a Python, C++ or CUDA source file"});
    }
  }

  ProjectFile& add(const fs::path& path, bool is_reported) {
    const ProjectFile fresh = project_file(project_.root, path);
    ProjectFile& file = files_.try_emplace(fresh.relative, fresh).first->second;
    file.is_reported |= is_reported;
    return file;
  }

  void descend(const fs::path& folder, bool is_reported) {
    const bool is_nested = is_reported && nested_ != nullptr && is_root(folder);
    if (is_nested) nested_->push_back(folder);
    if (!is_nested || project_.has_context()) walk(folder, is_reported && !is_nested);
  }

  // Links to folders are not followed, so there can be no loop.
  void walk(const fs::path& folder, bool is_reported) {
    if (!walked_.insert(folder.native()).second) return;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      std::error_code ignored;
      const fs::path& path = entry->path();
      if (!entry->is_directory(ignored)) {
        if (is_source_path(path.native()) && !exclusions_.excludes(path, false)) add(path, is_reported);
      } else if (!entry->is_symlink(ignored) && !exclusions_.excludes(path, true)) {
        descend(path, is_reported);
      }
    }
    if (error && is_reported) skipped_.push_back({shown_path(folder), error.message()});
  }

  ProjectFiles project_;
  Exclusions exclusions_;
  const Buffers& buffers_;
  std::vector<SkippedFile>& skipped_;
  std::vector<fs::path>* nested_;
  std::map<std::string, ProjectFile> files_;
  std::set<std::string> walked_;
};

std::optional<fs::path> given_root(const CheckOptions& options) {
  if (options.root.empty()) return std::nullopt;
  fs::path root = resolved(options.root);
  if (!fs::is_directory(root)) throw UsageError(fmt::format("--root {}: not a folder", options.root));
  return root;
}

// A project that lies in an excluded folder of another is excluded with it.
bool is_hidden_from_above(const fs::path& root, const CheckOptions& options) {
  const std::optional<fs::path> outer =
      root == root.parent_path() ? std::nullopt : root_above(root.parent_path());
  if (!outer || is_present(root / ".git")) return false;
  const Settings settings = settings_for(*outer, options);
  return Exclusions(settings, repository_of(*outer).value_or(*outer)).hides(*outer, root) ||
         is_hidden_from_above(*outer, options);
}

}  // namespace

bool is_source_path(std::string_view path) {
  return has_ending(path, {".py"}) || is_notebook_path(path) || is_native_path(path);
}

fs::path resolved(const std::string& given) {
  std::error_code error;
  const fs::path target = fs::canonical(given, error);
  if (error) throw UsageError(fmt::format("{}: {}", given, error.message()));
  return fs::is_directory(target)
             ? target
             : fs::canonical(fs::absolute(given).parent_path()) / fs::path(given).filename();
}

std::vector<ProjectFiles> discover(const CheckOptions& options, const Buffers& buffers,
                                   std::vector<SkippedFile>& skipped) {
  const std::optional<fs::path> chosen = given_root(options);
  std::map<fs::path, std::vector<fs::path>> by_root;
  std::vector<fs::path> rootless;
  for (const std::string& given :
       options.paths.empty() && options.packages.empty() ? std::vector<std::string>{"."} : options.paths) {
    const fs::path path = buffers.contains(given) ? fs::path(given) : resolved(given);
    const std::optional<fs::path> root = chosen && is_under(path, *chosen) ? chosen : root_above(path);
    (root ? by_root[*root] : rootless).push_back(path);
  }

  std::vector<ProjectFiles> projects;
  const auto add_project = [&](ProjectFiles project, const std::vector<fs::path>& paths) {
    std::vector<fs::path> nested;
    const bool splits = project.origin != Origin::Chosen;
    projects.push_back(
        ProjectBuilder(std::move(project), buffers, skipped, splits ? &nested : nullptr).build(paths));
    for (const fs::path& folder : nested) by_root[folder].push_back(folder);
  };
  if (!rootless.empty())
    add_project({common_base(rootless), settings_for({}, options), Origin::Rootless}, rootless);
  // A nested root sorts after its parent, so the loop comes to those that it adds.
  for (const auto& [root, paths] : by_root) {
    Settings settings = settings_for(root, options);
    if (settings.forces_exclusion && root != chosen && is_hidden_from_above(root, options)) continue;
    add_project({root, std::move(settings), root == chosen ? Origin::Chosen : Origin::Marked}, paths);
  }
  for (const std::string& name : options.packages) {
    const InstalledPackage package = find_package(name, options.python_prefix);
    ProjectFiles project{package.search_path, settings_for({}, options), Origin::Installed};
    project.settings.respects_gitignore = false;
    projects.push_back(ProjectBuilder(std::move(project), buffers, skipped, nullptr).build(package.paths));
  }
  return projects;
}

}  // namespace torchleak
