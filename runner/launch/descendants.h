// Adopts the processes that a command leaves behind.
#pragma once

#include <sys/types.h>

#include <set>

namespace torchleak::runner {

// Make it before the command is started.
class Descendants {
 public:
  // A command with a mount namespace of its own is told by that from what earlier commands left.
  explicit Descendants(bool is_isolated);

  // Gives them a moment to finish their traces. Returns how many did not finish.
  size_t wait_a_moment() const;
  // The same, but then asks them to finish, and then kills them.
  size_t end_all() const;

 private:
  std::set<pid_t> running() const;

  // A shell can hand torchleak children, such as the `tee` of a process substitution.
  std::set<pid_t> inherited_;
  bool is_isolated_;
};

}  // namespace torchleak::runner
