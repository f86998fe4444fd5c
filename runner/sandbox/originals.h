// Puts back what the undo log saved, in a folder that stands in for a real one.
#pragma once

#include <filesystem>
#include <set>

namespace torchleak::runner {

class Originals {
 public:
  explicit Originals(const std::filesystem::path& undo_log);

  // The first run changed it, or something under it.
  bool has_changed(const std::filesystem::path& path) const;
  // It has changed since the first run began, but its original was not saved.
  bool has_unseen_change(const std::filesystem::path& path) const;
  // Nothing of what now lies there is needed to show it as it was.
  bool replaces(const std::filesystem::path& path) const;
  // Makes `copy` what the path was, or leaves it out if it was nothing. For a path that it `replaces`.
  void restore(const std::filesystem::path& path, const std::filesystem::path& copy) const;
  // Fills the upper layer of an overlay on the folder, apart from the folders that are mounted beneath.
  void restore_over(const std::filesystem::path& folder, const std::filesystem::path& upper,
                    const std::set<std::filesystem::path>& mounted) const;
  // The entries of the folder that changed, by their real paths.
  std::set<std::filesystem::path> changed_in(const std::filesystem::path& folder) const;

 private:
  std::filesystem::path mirror_of(const std::filesystem::path& path) const;

  std::filesystem::path tree_;
  std::filesystem::path start_;
};

// Makes an overlay's mark for an entry that is hidden. Throws RunError.
void make_whiteout(const std::filesystem::path& path);

}  // namespace torchleak::runner
