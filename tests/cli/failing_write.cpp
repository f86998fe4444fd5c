// Preloaded by tests. A write to a file that has several links stops halfway, in the way that FAULT names.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

extern "C" ssize_t write(int file, const void* bytes, size_t count) {
  static bool has_failed = false;
  const std::string_view fault = std::getenv("FAULT");
  struct stat status{};
  const bool is_linked = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1;
  if (!is_linked || (has_failed && fault == "once")) return syscall(SYS_write, file, bytes, count);
  // It ends after the fix and before the old end of the file, so what is there is neither text.
  if (!has_failed) syscall(SYS_write, file, bytes, count - count / 10);
  if (fault == "kill") raise(SIGKILL);
  has_failed = true;
  errno = ENOSPC;
  return -1;
}
