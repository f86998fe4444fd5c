// Gives each file one name: absolute, and through no link.
#pragma once

#include "runner/undo/log.h"

namespace torchleak::undo {

// Both are empty if the file's folder does not exist. The file itself need not.
Path real_path_of_entry(int folder, const char* name);
// If the entry is a link, where that leads.
Path real_path_of_target(int folder, const char* name);

}  // namespace torchleak::undo
