// The folder in which the first run of `verify` notes what it changes, for runner/sandbox/ to undo.
#pragma once

#include <sys/stat.h>

#include <string_view>

namespace torchleak::undo {

inline constexpr const char* kLibrary = "libtorchleak_undo.so";
// It names the folder.
inline constexpr const char* kVariable = "TORCHLEAK_UNDO_LOG";

// A tree that mirrors the root. It has a copy of each file and link from before its first change, and a
// FIFO where there was nothing.
inline constexpr const char* kOriginals = "originals";
// Put before the target of each link in that tree, so that no path leads through one to a real file.
inline constexpr std::string_view kDeadEnd = "/dev/null/";
// The mark of a folder in that tree which has all its entries, not only those that changed.
inline constexpr mode_t kWholeFolder = S_ISVTX;
// Held while an original is saved. It holds the size of all copies, as a uint64_t.
inline constexpr const char* kLock = "lock";
// Made just before the run.
inline constexpr const char* kStart = "start";
// If it exists, a program was started without the library.
inline constexpr const char* kUnfollowed = "unfollowed";
// If it exists, an original is missing. It is a link to "ERRNO PATH".
inline constexpr const char* kGap = "gap";
// Folders with an entry named "PORT ADDRESS" for each TCP connection that was made, and each listener.
inline constexpr const char* kConnections = "connections";
inline constexpr const char* kListeners = "listeners";

}  // namespace torchleak::undo
