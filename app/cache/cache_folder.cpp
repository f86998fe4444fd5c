#include "app/cache/cache_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_set>

#include "app/cache/stamps.h"
#include "app/project/files.h"
#include "app/version.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxEntryBytes = size_t{1} << 30U;
// For other branches, options and versions.
constexpr uintmax_t kSpareBytes = uintmax_t{128} << 20U;
constexpr std::chrono::days kSpareLife{30};
constexpr uintmax_t kBlockBytes = 4096;
constexpr size_t kHexLength = 16;

// Never through a link, and never over a file.
bool create(const fs::path& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return false;
  const bool is_whole = write(file, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
  close(file);
  if (!is_whole) unlink(path.c_str());
  return is_whole;
}

// A checkout may hold a link under this name, to anywhere.
bool make_real_folder(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_symlink(path, ignored) || fs::is_symlink(path.parent_path(), ignored)) return false;
  fs::create_directories(path, ignored);
  return fs::is_directory(path, ignored);
}

bool is_entry_name(const std::string& name) {
  return name.size() == kHexLength && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// Marking a folder of the user's as a cache would hide it from git and from backups.
bool holds_only_entries(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name != ".gitignore" && !is_entry_name(name)) return false;
  }
  return !error;
}

}  // namespace

CacheFolder::CacheFolder(const fs::path& path, bool may_write) : may_write_(may_write) {
  // What is written and removed stays in a folder of its own, even if the user names one that has other
  // files.
  const fs::path entries = path / "entries";
  const fs::path tag = entries / "CACHEDIR.TAG";
  if (path.empty() || (may_write && !make_real_folder(entries))) return;
  if (may_write && !is_present(tag) && holds_only_entries(entries))
    create(tag, "Signature: 8a477f597d28d172789f06886806bc55\n# torchleak's cache. It is safe to delete.\n");
  if (!is_present(tag)) return;
  if (may_write) create(entries / ".gitignore", "*\n");
  entries_ = entries;
  // Entries are trusted, so those that came with a checkout or from another build must not pass.
  seal_ = digest_of(version(), identity_of("/proc/self/exe"), history_of(tag.c_str()));
}

std::string CacheFolder::name_of(Digest key) const { return fmt::format("{:016x}", digest_of(seal_, key)); }

std::optional<std::string> CacheFolder::get(Digest key) const {
  const fs::path path = entries_ / name_of(key);
  if (entries_.empty() || !is_present(path)) return std::nullopt;
  try {
    std::string bytes = read_file(path, kMaxEntryBytes);
    const std::string_view body(bytes.data(), bytes.size() - std::min(bytes.size(), kHexLength));
    if (!bytes.ends_with(name_of(digest_of(key, body)))) return std::nullopt;
    bytes.resize(body.size());
    return bytes;
  } catch (const FileError&) {
    return std::nullopt;
  }
}

// The checksum at its end gives away an entry that is half written, so it needs no renaming and no lock.
void CacheFolder::put(Digest key, std::string bytes) {
  if (!takes_entries()) return;
  const fs::path path = entries_ / name_of(key);
  bytes += name_of(digest_of(key, bytes));
  if (create(path, bytes)) {
    has_grown_ = true;
  } else if (unlink(path.c_str()) == 0) {
    create(path, bytes);
  }
}

void CacheFolder::trim(const std::vector<Digest>& wanted) const {
  if (!has_grown_) return;
  std::unordered_set<std::string> kept;
  for (const Digest key : wanted) kept.insert(name_of(key));
  std::vector<std::pair<fs::file_time_type, fs::path>> spare;
  std::error_code error;
  std::error_code ignored;
  for (fs::directory_iterator entry(entries_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (!kept.contains(name) && is_entry_name(name))
      spare.emplace_back(entry->last_write_time(ignored), entry->path());
  }
  std::ranges::sort(spare, std::greater());
  const fs::file_time_type oldest = fs::file_time_type::clock::now() - kSpareLife;
  uintmax_t bytes = 0;
  for (const auto& [written, path] : spare) {
    const uintmax_t size = fs::file_size(path, error);
    bytes += error ? 0 : std::max(size, kBlockBytes);
    if (bytes > kSpareBytes || written < oldest) unlink(path.c_str());
  }
}

}  // namespace torchleak
