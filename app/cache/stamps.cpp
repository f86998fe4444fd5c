#include "app/cache/stamps.h"

#include <sys/stat.h>

#include <string>

#ifdef __APPLE__
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec
#endif

namespace torchleak {
namespace {

using namespace std::chrono_literals;

constexpr Digest kMissing = 1;
constexpr Digest kFolder = 2;

Digest digest_of_status(const struct stat& status) {
  return digest_of(status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                   status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

Digest identity_of(const char* path) {
  struct stat status{};
  if (stat(path, &status) != 0) return kMissing;
  return digest_of(status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

Digest history_of(const char* path) {
  struct stat status{};
  return stat(path, &status) == 0 ? digest_of_status(status) : kMissing;
}

Digest Stamps::of(const char* path) const {
  struct stat status{};
  if (stat(path, &status) != 0) return kMissing;
  if (S_ISDIR(status.st_mode)) return kFolder;
  // Some file systems keep only whole seconds, or even ones; the others use the kernel's coarse clock.
  const std::chrono::milliseconds tick = status.st_ctim.tv_nsec == 0 ? 2100ms : 25ms;
  const auto changed =
      std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return changed + tick < start_.time_since_epoch() ? digest_of_status(status) : kUnsettled;
}

Digest Stamps::of_all(std::span<const Symbol> paths) {
  const std::scoped_lock lock(mutex_);
  Digest digest = kMissing;
  for (const Symbol path : paths) {
    const auto [known, is_new] = known_.try_emplace(path);
    if (is_new) known->second = of(std::string(path.text()).c_str());
    if (known->second == kUnsettled) return kUnsettled;
    digest = digest_of(digest, known->second);
  }
  return digest;
}

}  // namespace torchleak
