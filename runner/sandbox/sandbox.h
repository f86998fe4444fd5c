// Lets a command run again as if its first run had not happened, and leave nothing behind.
//
// The first run is an ordinary one, in which the undo log saves each file before it changes. A later run has
// a private root, with those originals laid over the real files.
#pragma once

#include <memory>
#include <optional>

#include "runner/launch/recorder.h"
#include "runner/launch/scratch_folder.h"
#include "runner/sandbox/inherited_files.h"

namespace torchleak::runner {

class Sandbox {
 public:
  // Throws RunError, with the reason, if this machine allows none.
  Sandbox();

  Recording record_first(Setup setup, const Plan& plan) const;
  // These two throw RunError, with the reason, if a run cannot start from the files that the first one saw.
  void require_all_originals() const;
  Recording record_again(Setup setup, const Plan& plan) const;
  // "10.0.0.1:443", if the first run connected to a port on which it did not listen itself.
  std::optional<std::string> outside_service() const;

 private:
  void give_up_if_disk_is_needed() const;
  void require_no_unseen_change(const std::filesystem::path& file) const;

  std::unique_ptr<ScratchFolder> log_;
  InputPositions inputs_;
};

}  // namespace torchleak::runner
