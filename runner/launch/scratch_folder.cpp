#include "runner/launch/scratch_folder.h"

#include <cstdlib>

#include "runner/error.h"

namespace torchleak::runner {

namespace fs = std::filesystem;

fs::path temporary_folder() {
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  return error ? "/tmp" : fs::absolute(folder);
}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::string name = (parent / "torchleak-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw_system_error("create " + name);
  path_ = fs::canonical(name);
}

ScratchFolder::~ScratchFolder() {
  std::error_code error;
  std::error_code ignored;
  // An overlay, and a program that ran on one, leave folders that their owner may not enter or empty.
  for (fs::recursive_directory_iterator entry(path_, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    if (fs::is_directory(entry->symlink_status(ignored)))
      fs::permissions(*entry, fs::perms::owner_all, ignored);
  }
  fs::remove_all(path_, ignored);
}

}  // namespace torchleak::runner
