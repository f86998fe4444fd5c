// Saves what a path holds before its first change. As in openat(), a name is relative to a folder.
#pragma once

namespace torchleak::undo {

// It will be made, unless it exists.
void before_creating(int folder, const char* name);
// It has just been made, under a name that was not known before.
void after_creating(const char* name);
void before_opening(int folder, const char* name, int flags);
// Its mode, its times or its number of links will change.
void before_touching(int folder, const char* name);
void before_removing(int folder, const char* name);
void before_renaming(int old_folder, const char* old_name, int new_folder, const char* new_name);

}  // namespace torchleak::undo
