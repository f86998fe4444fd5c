// Adopts the processes that a command leaves behind, and ends them.
#pragma once

#include <sys/types.h>

#include <set>

namespace torchleak::runner {

// Make it before the command is started.
class Descendants {
 public:
  Descendants();

  // Gives them a moment to finish, then asks them to, then kills them. Returns how many did not finish.
  size_t end_all() const;

 private:
  // A shell can hand torchleak children, such as the `tee` of a process substitution.
  std::set<pid_t> inherited_;
};

}  // namespace torchleak::runner
