// Linux's mount namespaces, as far as the sandbox needs them. Failures throw RunError.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace torchleak::runner {

// What this process mounts from now on is seen only by it and its children. It takes no privilege.
void enter_mount_namespace();

class MountTable {
 public:
  MountTable();

  // The mount points under the folder that lie under no other.
  std::set<std::filesystem::path> beneath(const std::filesystem::path& folder) const;
  // Looking into it would mount each of its entries.
  bool is_automounted(const std::filesystem::path& folder) const;

 private:
  std::map<std::filesystem::path, std::string> types_;
};

// `layers` gets the folders `upper` and `work`, unless it has them. False, with `errno`, if it is refused.
bool mount_overlay(const std::filesystem::path& lower, const std::filesystem::path& layers,
                   const std::filesystem::path& target);
void bind_with_submounts(const std::filesystem::path& source, const std::filesystem::path& target);
void bind_read_only(const std::filesystem::path& source, const std::filesystem::path& target);
// Without privilege, nobody may look at what a mount covers.
bool can_show_without_submounts(const std::filesystem::path& folder, const std::filesystem::path& target);
void mount_memory(const std::filesystem::path& target);
// Makes the folder a mount of its own, which binding the folders around it leaves out.
void begin_root(const std::filesystem::path& folder);
void switch_root(const std::filesystem::path& folder);

}  // namespace torchleak::runner
