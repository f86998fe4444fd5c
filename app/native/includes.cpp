#include "app/native/includes.h"

#include <unordered_map>

#include "core/file_ending.h"

namespace torchleak {
namespace {

using FilesByName = std::unordered_multimap<std::string_view, size_t>;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The project's file that an `#include` means: the nearest whose path ends that way.
std::optional<size_t> header_for(const std::filesystem::path& from, std::string_view name,
                                 std::span<const ScannedFile> files, const FilesByName& by_name) {
  const auto [first, last] = by_name.equal_range(file_name(name));
  if (first == last) return std::nullopt;
  const std::string beside = (from.parent_path() / name).lexically_normal().string();
  std::optional<size_t> best;
  std::ptrdiff_t best_score = -1;
  for (auto entry = first; entry != last; ++entry) {
    const std::string& path = files[entry->second].path->native();
    if (path == beside) return entry->second;
    const std::ptrdiff_t score = std::ranges::mismatch(path, from.native()).in1 - path.begin();
    const bool is_nearer = score > best_score || (score == best_score && entry->second < best);
    if (!is_nearer || !path.ends_with("/" + std::string(name))) continue;
    best = entry->second;
    best_score = score;
  }
  return best;
}

}  // namespace

Includes::Includes(std::span<const ScannedFile> files) : files_(files), includes_(files.size()) {
  FilesByName by_name;
  for (size_t file = 0; file < files.size(); ++file)
    by_name.emplace(file_name(files[file].path->native()), file);
  for (size_t file = 0; file < files.size(); ++file) {
    for (const std::string_view name : files[file].scan->includes) {
      if (const std::optional<size_t> header = header_for(*files[file].path, name, files, by_name))
        includes_[file].push_back({*header, name});
    }
  }
}

std::vector<size_t> Includes::reached_from(size_t file) const {
  std::vector<size_t> reached{file};
  std::vector<bool> is_reached(files_.size());
  is_reached[file] = true;
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Include& include : includes_[reached[next]]) {
      if (!is_reached[include.header]) reached.push_back(include.header);
      is_reached[include.header] = true;
    }
  }
  return reached;
}

std::vector<std::string> Includes::folders_for(size_t file) const {
  std::vector<std::string> folders;
  for (const size_t reached : reached_from(file)) {
    for (const auto& [header, name] : includes_[reached]) {
      const std::string& path = files_[header].path->native();
      if (!path.ends_with(name)) continue;
      std::string folder = path.substr(0, path.size() - name.size());
      if (std::ranges::count(folders, folder) == 0) folders.push_back(std::move(folder));
    }
  }
  return folders;
}

std::optional<size_t> Includes::includer_of_fragment(size_t file) const {
  const auto is_fragment = [&](size_t index) {
    return has_ending(files_[index].path->native(), {".inl", ".ipp", ".tpp"});
  };
  std::vector<size_t> chain{file};
  for (size_t next = 0; next < chain.size() && is_fragment(file); ++next) {
    for (size_t includer = 0; includer < files_.size(); ++includer) {
      if (std::ranges::count(includes_[includer], chain[next], &Include::header) == 0) continue;
      if (!is_fragment(includer)) return includer;
      if (std::ranges::count(chain, includer) == 0) chain.push_back(includer);
    }
  }
  return std::nullopt;
}

}  // namespace torchleak
