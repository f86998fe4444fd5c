#include "runner/undo/real_path.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

namespace torchleak::undo {
namespace {

// As in the kernel.
constexpr int kMaxLinks = 40;

Path target_of(const char* link) {
  Path target;
  const ssize_t length = readlink(link, target.data(), PATH_MAX - 1);
  target.data()[length > 0 ? length : 0] = '\0';
  return target;
}

}  // namespace

Path real_path_of_entry(int folder, const char* name) {
  if (name == nullptr || *name == '\0') return {};
  Path parent("%s%s", *name == '/' ? "/" : "./", name);
  char* end = parent.data() + std::strlen(parent.c_str());
  while (end > parent.data() + 1 && end[-1] == '/') *--end = '\0';
  char* slash = std::strrchr(parent.data(), '/');
  if (slash == nullptr) return {};
  *slash = '\0';
  const char* entry = slash + 1;
  if (*entry == '\0' || std::strcmp(entry, ".") == 0 || std::strcmp(entry, "..") == 0) return {};
  const int opened = openat(folder, parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (opened < 0) return {};
  std::array<char, 32> link{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", opened);
  const Path real = target_of(link.data());
  close(opened);
  if (*real.c_str() != '/') return {};
  return Path("%s/%s", std::strcmp(real.c_str(), "/") == 0 ? "" : real.c_str(), entry);
}

Path real_path_of_target(int folder, const char* name) {
  Path path = real_path_of_entry(folder, name);
  for (int count = 0; count < kMaxLinks; ++count) {
    Path target = target_of(path.c_str());
    if (target.empty()) break;
    if (*target.c_str() != '/') {
      *std::strrchr(path.data(), '/') = '\0';
      target = Path("%s/%s", path.c_str(), target.c_str());
    }
    path = real_path_of_entry(AT_FDCWD, target.c_str());
  }
  return path;
}

}  // namespace torchleak::undo
