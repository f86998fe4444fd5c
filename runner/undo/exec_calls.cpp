// Notes when the job starts a program without this library, whose changes are then not in the log.
#include <unistd.h>

#include <string_view>

#include "runner/undo/layout.h"
#include "runner/undo/log.h"

namespace torchleak::undo {
namespace {

using Words = char* const*;

void before_starting(std::string_view program, Words environment) {
  const Entry entry;
  // Python's ctypes asks that one where a library is, in almost every job.
  if (!entry || program.ends_with("/ldconfig")) return;
  bool has_library = false;
  bool has_log = false;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view variable = *environment;
    has_library |= variable.starts_with("LD_PRELOAD=") && variable.find(kLibrary) != std::string_view::npos;
    has_log |= variable.starts_with(kVariable);
  }
  if (!has_library || !has_log) mkfifo(Path("%s/%s", log_folder(), kUnfollowed).c_str(), S_IRUSR);
}

}  // namespace

// clang-format off
TORCHLEAK_WRAP(int, execve, (Name path, Words words, Words with) noexcept,
               before_starting(path, with), path, words, with)
TORCHLEAK_WRAP(int, execv, (Name path, Words words) noexcept, before_starting(path, environ), path, words)
TORCHLEAK_WRAP(int, execvp, (Name path, Words words) noexcept, before_starting(path, environ), path, words)
// clang-format on

// These are called after vfork(), where looking a function up could deadlock.
__attribute__((constructor)) static void look_up_early() {
  TORCHLEAK_NEXT(execve);
  TORCHLEAK_NEXT(execv);
  TORCHLEAK_NEXT(execvp);
}

}  // namespace torchleak::undo
