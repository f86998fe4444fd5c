#include "app/project/environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "app/options.h"
#include "app/project/files.h"
#include "app/project/roots.h"
#include "app/variables.h"
#include "runner/launch/new_process.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    if (part.ends_with('\r')) part.pop_back();
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

// A version manager's shim hides the real interpreter. These flags keep it from loading any installed code.
fs::path prefix_behind_shim() {
  const std::string prefix =
      runner::output_of({"python3", "-I", "-S", "-c", "import sys; print(sys.prefix)"});
  return prefix.substr(0, prefix.find('\n'));
}

// Running pyenv's shim would take a third of a warm check. Empty unless its choice is plain to see.
fs::path prefix_chosen_by_pyenv(const fs::path& pyenv) {
  const auto project = nearest_folder(
      working_directory(), [](const fs::path& folder) { return is_present(folder / ".python-version"); });
  std::string names = environment_variable("PYENV_VERSION");
  if (names.empty()) names = read_if_present(project ? *project / ".python-version" : pyenv / "version");
  const std::string first = names.substr(0, names.find_first_of(": \t\r\n"));
  const fs::path prefix = pyenv / "versions" / first;
  return first.find('/') == std::string::npos && is_present(prefix / "bin/python3") ? prefix : fs::path();
}

fs::path find_active_prefix() {
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (!environment_variable(name).empty()) return environment_variable(name);
  }
  for (const fs::path folder : split(environment_variable("PATH"), ':')) {
    if (!is_present(folder / "python3")) continue;
    if (folder.filename() != "shims") return folder.parent_path();
    const fs::path chosen = prefix_chosen_by_pyenv(folder.parent_path());
    return chosen.empty() ? prefix_behind_shim() : chosen;
  }
  return {};
}

// The server asks after every edit, and a shim is slow.
const fs::path& active_prefix() {
  static const fs::path prefix = find_active_prefix();
  return prefix;
}

void add_site_folders(const fs::path& prefix, std::vector<fs::path>& folders) {
  for (const fs::path& library : entries_of(prefix / "lib")) {
    if (!library.filename().string().starts_with("python3")) continue;
    for (const char* name : {"site-packages", "dist-packages"}) {
      if (!is_present(library / name)) continue;
      folders.push_back(library / name);
      // Editable installs list their source folders in these.
      for (const fs::path& file : entries_of(library / name)) {
        for (const std::string& line : split(file.extension() == ".pth" ? read_if_present(file) : "", '\n')) {
          if (!line.starts_with("import") && !line.starts_with('#')) folders.push_back(library / name / line);
        }
      }
    }
  }
}

std::vector<fs::path> search_paths(const fs::path& given) {
  const std::vector<std::string> listed = split(environment_variable("PYTHONPATH"), ':');
  std::vector<fs::path> folders(listed.begin(), listed.end());
  const fs::path& prefix = given.empty() ? active_prefix() : given;
  if (prefix.empty()) return folders;
  if (!is_present(prefix / "pyvenv.cfg"))
    add_site_folders(fs::path(environment_variable("HOME")) / ".local", folders);
  if (prefix == "/usr") add_site_folders("/usr/local", folders);
  add_site_folders(prefix, folders);
  return folders;
}

std::string normalized(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) {
    return letter == '-' || letter == '.' ? '_' : std::tolower(letter);
  });
  return name;
}

// `NAME-VERSION.dist-info`
std::optional<fs::path> metadata_folder(const fs::path& folder, const std::string& distribution) {
  for (const fs::path& entry : entries_of(folder)) {
    const std::string stem = entry.stem().string();
    const bool is_metadata = entry.extension() == ".dist-info" || entry.extension() == ".egg-info";
    if (is_metadata && normalized(stem.substr(0, stem.find('-'))) == normalized(distribution)) return entry;
  }
  return std::nullopt;
}

std::vector<fs::path> top_levels_of(const fs::path& metadata) {
  std::set<fs::path> found;
  for (const std::string& record : split(read_if_present(metadata / "RECORD"), '\n')) {
    const fs::path file = record.substr(0, record.find(','));
    if (file.extension() == ".py" && *file.begin() != ".." && !file.native().starts_with("__editable__")) {
      found.insert(metadata.parent_path() / *file.begin());
    }
  }
  return {found.begin(), found.end()};
}

// setuptools records an editable install as `MAPPING = {'name': '/its/folder'}` in a finder module.
std::optional<fs::path> editable_folder(const fs::path& folder, const std::string& name) {
  for (const fs::path& entry : entries_of(folder)) {
    if (!entry.filename().string().starts_with("__editable__") || entry.extension() != ".py") continue;
    const std::string text = read_if_present(entry);
    const std::string key = fmt::format("'{}': '", name);
    const size_t found = text.find(key);
    if (found == std::string::npos) continue;
    const size_t start = found + key.size();
    fs::path source = text.substr(start, text.find('\'', start) - start);
    if (is_present(source)) return source;
  }
  return std::nullopt;
}

}  // namespace

fs::path prefix_of_program(const std::string& program) {
  fs::path found = program.find('/') == std::string::npos ? fs::path() : fs::absolute(program);
  for (const fs::path folder : split(environment_variable("PATH"), ':')) {
    if (found.empty() && is_present(folder / program)) found = fs::absolute(folder / program);
  }
  const fs::path prefix = found.parent_path().parent_path();
  // /usr/bin also holds `env` and `bash`, which say nothing about the Python that they will start.
  return is_present(prefix / "pyvenv.cfg") || is_present(prefix / "conda-meta") ? prefix : fs::path();
}

InstalledPackage find_package(const std::string& name, const fs::path& prefix) {
  if (name.empty() || name.find('/') != std::string::npos || name.starts_with('.')) {
    throw UsageError(fmt::format("--package takes a package's name, not `{}`", name));
  }
  std::string relative = name;
  std::ranges::replace(relative, '.', '/');
  std::string searched;
  for (const fs::path& listed : search_paths(prefix)) {
    if (!is_present(listed)) continue;
    const fs::path folder = fs::canonical(listed);
    for (const fs::path& path : {folder / relative, folder / (relative + ".py")}) {
      if (is_present(path)) return {folder, {path}};
    }
    if (const auto source = editable_folder(folder, name)) return {source->parent_path(), {*source}};
    if (const auto metadata = metadata_folder(folder, name)) {
      std::vector<fs::path> paths = top_levels_of(*metadata);
      if (!paths.empty()) return {folder, std::move(paths)};
    }
    searched += (searched.empty() ? "" : ", ") + folder.string();
  }
  throw UsageError(fmt::format("no package `{}` in the active Python environment ({})", name,
                               searched.empty() ? "none was found; activate one" : "searched " + searched));
}

std::optional<TorchVersion> installed_torch_version(const fs::path& prefix) {
  for (const fs::path& folder : search_paths(prefix)) {
    if (const auto metadata = metadata_folder(folder, "torch")) {
      const std::string stem = metadata->stem().string();
      return TorchVersion::parse(stem.substr(stem.find('-') + 1));
    }
  }
  return std::nullopt;
}

}  // namespace torchleak
