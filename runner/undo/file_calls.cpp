// Stands in front of each function of libc that changes a file by its name.
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>
#include <utime.h>

#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "runner/undo/log.h"
#include "runner/undo/originals.h"

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
#define TORCHLEAK_WRAP_OPEN(name, parameters, folder, ...)            \
  TORCHLEAK_WRAPPER int name parameters {                             \
    va_list rest;                                                     \
    va_start(rest, flags);                                            \
    const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0; \
    va_end(rest);                                                     \
    before_opening(folder, path, flags);                              \
    return TORCHLEAK_NEXT(name)(__VA_ARGS__, flags, mode);            \
  }

#define TORCHLEAK_WRAP_TEMPORARY(name, parameters, ...) \
  TORCHLEAK_WRAPPER int name parameters {               \
    const int file = TORCHLEAK_NEXT(name)(__VA_ARGS__); \
    if (file >= 0) after_creating(path);                \
    return file;                                        \
  }

namespace torchleak::undo {
namespace {

constexpr int kHere = AT_FDCWD;
constexpr int kReplace = O_WRONLY | O_CREAT | O_TRUNC;

bool takes_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

int flags_of(const char* mode) {
  if (mode == nullptr) return O_RDONLY;
  if (*mode == 'w' || *mode == 'a') return O_WRONLY | O_CREAT;
  return std::strchr(mode, '+') == nullptr ? O_RDONLY : O_RDWR;
}

}  // namespace

// clang-format off
TORCHLEAK_WRAP_OPEN(open, (Name path, int flags, ...), kHere, path)
TORCHLEAK_WRAP_OPEN(open64, (Name path, int flags, ...), kHere, path)
TORCHLEAK_WRAP_OPEN(openat, (int at, Name path, int flags, ...), at, at, path)
TORCHLEAK_WRAP_OPEN(openat64, (int at, Name path, int flags, ...), at, at, path)
TORCHLEAK_WRAP(int, __open_2, (Name path, int flags), before_opening(kHere, path, flags), path, flags)
TORCHLEAK_WRAP(int, __open64_2, (Name path, int flags), before_opening(kHere, path, flags), path, flags)
TORCHLEAK_WRAP(int, __openat_2, (int at, Name path, int flags), before_opening(at, path, flags), at, path, flags)
TORCHLEAK_WRAP(int, __openat64_2, (int at, Name path, int flags), before_opening(at, path, flags), at, path, flags)
TORCHLEAK_WRAP(int, creat, (Name path, mode_t mode), before_opening(kHere, path, kReplace), path, mode)
TORCHLEAK_WRAP(int, creat64, (Name path, mode_t mode), before_opening(kHere, path, kReplace), path, mode)
TORCHLEAK_WRAP(FILE*, fopen, (Name path, Name mode), before_opening(kHere, path, flags_of(mode)), path, mode)
TORCHLEAK_WRAP(FILE*, fopen64, (Name path, Name mode), before_opening(kHere, path, flags_of(mode)), path, mode)
TORCHLEAK_WRAP(FILE*, freopen, (Name path, Name mode, FILE* file),
               before_opening(kHere, path, flags_of(mode)), path, mode, file)
TORCHLEAK_WRAP(FILE*, freopen64, (Name path, Name mode, FILE* file),
               before_opening(kHere, path, flags_of(mode)), path, mode, file)
TORCHLEAK_WRAP(int, posix_spawn_file_actions_addopen,
               (posix_spawn_file_actions_t* actions, int file, Name path, int flags, mode_t mode) noexcept,
               before_opening(kHere, path, flags), actions, file, path, flags, mode)
TORCHLEAK_WRAP(int, truncate, (Name path, off_t size) noexcept, before_opening(kHere, path, O_WRONLY), path, size)
TORCHLEAK_WRAP(int, truncate64, (Name path, off64_t size) noexcept, before_opening(kHere, path, O_WRONLY), path, size)

TORCHLEAK_WRAP(int, rename, (Name from, Name to) noexcept, before_renaming(kHere, from, kHere, to), from, to)
TORCHLEAK_WRAP(int, renameat, (int from_at, Name from, int at, Name to) noexcept,
               before_renaming(from_at, from, at, to), from_at, from, at, to)
TORCHLEAK_WRAP(int, renameat2, (int from_at, Name from, int at, Name to, unsigned flags) noexcept,
               (before_renaming(from_at, from, at, to), before_renaming(at, to, from_at, from)),
               from_at, from, at, to, flags)
TORCHLEAK_WRAP(int, unlink, (Name path) noexcept, before_removing(kHere, path), path)
TORCHLEAK_WRAP(int, unlinkat, (int at, Name path, int flags) noexcept, before_removing(at, path), at, path, flags)
TORCHLEAK_WRAP(int, remove, (Name path) noexcept, before_removing(kHere, path), path)
TORCHLEAK_WRAP(int, rmdir, (Name path) noexcept, before_removing(kHere, path), path)

TORCHLEAK_WRAP(int, mkdir, (Name path, mode_t mode) noexcept, before_creating(kHere, path), path, mode)
TORCHLEAK_WRAP(int, mkdirat, (int at, Name path, mode_t mode) noexcept, before_creating(at, path), at, path, mode)
TORCHLEAK_WRAP(int, mkfifo, (Name path, mode_t mode) noexcept, before_creating(kHere, path), path, mode)
TORCHLEAK_WRAP(int, link, (Name from, Name to) noexcept,
               (before_touching(kHere, from), before_creating(kHere, to)), from, to)
TORCHLEAK_WRAP(int, linkat, (int from_at, Name from, int at, Name to, int flags) noexcept,
               (before_touching(from_at, from), before_creating(at, to)), from_at, from, at, to, flags)
TORCHLEAK_WRAP(int, symlink, (Name from, Name to) noexcept, before_creating(kHere, to), from, to)
TORCHLEAK_WRAP(int, symlinkat, (Name from, int at, Name to) noexcept, before_creating(at, to), from, at, to)

TORCHLEAK_WRAP(int, chmod, (Name path, mode_t mode) noexcept, before_touching(kHere, path), path, mode)
TORCHLEAK_WRAP(int, fchmodat, (int at, Name path, mode_t mode, int flags) noexcept,
               before_touching(at, path), at, path, mode, flags)
TORCHLEAK_WRAP(int, utime, (Name path, const utimbuf* times) noexcept, before_touching(kHere, path), path, times)
TORCHLEAK_WRAP(int, utimes, (Name path, const timeval times[2]) noexcept, before_touching(kHere, path), path, times)
TORCHLEAK_WRAP(int, utimensat, (int at, Name path, const timespec times[2], int flags) noexcept,
               before_touching(at, path), at, path, times, flags)

TORCHLEAK_WRAP_TEMPORARY(mkstemp, (char* path), path)
TORCHLEAK_WRAP_TEMPORARY(mkstemp64, (char* path), path)
TORCHLEAK_WRAP_TEMPORARY(mkstemps, (char* path, int ending), path, ending)
TORCHLEAK_WRAP_TEMPORARY(mkostemp, (char* path, int flags), path, flags)
TORCHLEAK_WRAP_TEMPORARY(mkostemp64, (char* path, int flags), path, flags)
// clang-format on

TORCHLEAK_WRAPPER char* mkdtemp(char* path) noexcept {
  char* folder = TORCHLEAK_NEXT(mkdtemp)(path);
  if (folder != nullptr) after_creating(folder);
  return folder;
}

}  // namespace torchleak::undo
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
