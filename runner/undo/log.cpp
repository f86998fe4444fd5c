#include "runner/undo/log.h"

#include <cerrno>
#include <cstdlib>

#include "runner/undo/layout.h"

namespace torchleak::undo {
namespace {

thread_local bool is_inside = false;

// The program may change its environment later.
__attribute__((constructor)) void find_folder() { log_folder(); }

}  // namespace

const char* log_folder() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is read as the library is loaded
  static const Path folder("%s", std::getenv(kVariable) == nullptr ? "" : std::getenv(kVariable));
  return folder.c_str();
}

Entry::Entry() : error_(errno), is_open_(!is_inside && *log_folder() != '\0') {
  if (is_open_) is_inside = true;
}

Entry::~Entry() {
  if (is_open_) is_inside = false;
  errno = error_;
}

}  // namespace torchleak::undo
