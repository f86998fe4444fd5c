#include "app/project/discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/project/environment.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_under(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

// A link to a file stays where the user sees it; folders are resolved.
fs::path resolved(const std::string& given) {
  std::error_code error;
  const fs::path target = fs::canonical(given, error);
  if (error) throw UsageError(fmt::format("{}: {}", given, error.message()));
  return fs::is_directory(target)
             ? target
             : fs::canonical(fs::absolute(given).parent_path()) / fs::path(given).filename();
}

fs::path folder_of(const fs::path& path) { return fs::is_directory(path) ? path : path.parent_path(); }

bool holds_other_peoples_code(const fs::path& folder) {
  const std::string name = folder.filename().string();
  if (name.starts_with('.') ||
      is_among(name, {"__pycache__", "node_modules", "site-packages", "dist-packages"}))
    return true;
  if (is_among(name, {"build", "dist"})) return !is_present(folder / "__init__.py");
  return is_present(folder / "pyvenv.cfg") || is_present(folder / "conda-meta");
}

std::optional<fs::path> root_above(const fs::path& path) {
  for (fs::path folder = folder_of(path);; folder = folder.parent_path()) {
    if (is_present(folder / ".git") || is_present(folder / "torchleak.toml") ||
        read_if_present(folder / "pyproject.toml").find("[tool.torchleak") != std::string::npos) {
      return folder;
    }
    // An installed package is no part of the repository that its environment lies in.
    if (folder == folder.parent_path() || folder.filename() == "site-packages") return std::nullopt;
  }
}

// Where names start when there is no root: above all the paths, and outside their packages.
fs::path common_base(const std::vector<fs::path>& paths) {
  fs::path base = folder_of(paths.front());
  const auto is_inside = [&](const fs::path& path) { return is_under(path, base); };
  while (base != base.parent_path() &&
         (!std::ranges::all_of(paths, is_inside) || is_present(base / "__init__.py"))) {
    base = base.parent_path();
  }
  return base;
}

Role role_of(const fs::path& relative) {
  const std::string stem = relative.stem().string();
  if (stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest") return Role::Test;
  Role role = Role::Library;
  for (const fs::path& folder : relative.parent_path()) {
    if (is_among(folder.native(), {"test", "tests", "testing"})) return Role::Test;
    if (is_among(folder.native(),
                 {"example", "examples", "benchmarks", "tutorials", "demo", "demos", "docs"}))
      role = Role::Example;
  }
  return role;
}

bool is_python(const fs::path& file) {
  if (file.has_extension()) return file.extension() == ".py" || file.extension() == ".pyw";
  const std::string text = read_if_present(file);
  return text.starts_with("#!") && text.find("python") < text.find('\n');
}

class ProjectBuilder {
 public:
  ProjectBuilder(fs::path root, std::vector<SkippedFile>& skipped)
      : root_(std::move(root)), skipped_(skipped) {}

  void add_named(const fs::path& path) {
    if (fs::is_directory(path)) {
      walk(path, true);
    } else if (is_native_path(path.native()) || is_python(path)) {
      add(path, true).is_named = true;
    } else {
      skipped_.push_back({shown_path(path), "not a Python, C++ or CUDA source file"});
    }
  }

  void add_context() { walk(root_, false); }

  ProjectFiles finish() {
    ProjectFiles project{.root = root_};
    for (auto& [relative, file] : files_) project.files.push_back(std::move(file));
    return project;
  }

 private:
  ProjectFile& add(const fs::path& path, bool is_reported) {
    const fs::path relative = path.lexically_relative(root_);
    const ProjectFile fresh{.absolute = path,
                            .relative = relative.generic_string(),
                            .role = role_of(relative),
                            .is_native = is_native_path(path.native())};
    ProjectFile& file = files_.try_emplace(fresh.relative, fresh).first->second;
    file.is_reported |= is_reported;
    return file;
  }

  // Links to folders are not followed, so there can be no loop.
  void walk(const fs::path& folder, bool is_reported) {
    if (!walked_.insert(folder).second) return;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      std::error_code ignored;
      if (!entry->is_directory(ignored)) {
        if (entry->path().extension() == ".py" || is_native_path(entry->path().native()))
          add(entry->path(), is_reported);
      } else if (!entry->is_symlink(ignored) && !holds_other_peoples_code(entry->path())) {
        walk(entry->path(), is_reported);
      }
    }
    if (error && is_reported) skipped_.push_back({shown_path(folder), error.message()});
  }

  fs::path root_;
  std::vector<SkippedFile>& skipped_;
  std::map<std::string, ProjectFile> files_;
  std::set<fs::path> walked_;
};

}  // namespace

std::vector<ProjectFiles> discover(const CheckOptions& options, std::vector<SkippedFile>& skipped) {
  std::optional<fs::path> given_root;
  if (!options.root.empty()) {
    given_root = resolved(options.root);
    if (!fs::is_directory(*given_root))
      throw UsageError(fmt::format("--root {}: not a folder", options.root));
  }
  std::map<fs::path, std::vector<fs::path>> by_root;
  std::vector<fs::path> rootless;
  for (const std::string& given :
       options.paths.empty() && options.packages.empty() ? std::vector<std::string>{"."} : options.paths) {
    const fs::path path = resolved(given);
    const std::optional<fs::path> root =
        given_root && is_under(path, *given_root) ? given_root : root_above(path);
    (root ? by_root[*root] : rootless).push_back(path);
  }

  std::vector<ProjectFiles> projects;
  const auto add_project = [&](const fs::path& root, const std::vector<fs::path>& paths, bool has_context) {
    ProjectBuilder builder(root, skipped);
    for (const fs::path& path : paths) builder.add_named(path);
    if (has_context) builder.add_context();
    projects.push_back(builder.finish());
  };
  for (const auto& [root, paths] : by_root) add_project(root, paths, true);
  if (!rootless.empty()) add_project(common_base(rootless), rootless, false);
  for (const std::string& name : options.packages) {
    const InstalledPackage package = find_package(name, options.python_prefix);
    add_project(package.search_path, package.paths, false);
  }
  return projects;
}

}  // namespace torchleak
