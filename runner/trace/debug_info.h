// Reads a library's symbols and debug information with elfutils' libdw, from this machine's files only.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

// Without it, the others find nothing.
bool has_libdw();
// Fills in what is known of each frame. The keys are their offsets.
void read_frames(const std::string& library, std::map<uint64_t, NativeFrame>& frames);
// The files that its line tables name.
std::set<std::string> read_sources(const std::string& library);

}  // namespace torchleak::runner
