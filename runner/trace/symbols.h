// Turns the native addresses in traces into source lines, with binutils' addr2line.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

// A frame keeps no lines if its library is gone or has no debug information, or addr2line is missing.
void resolve_native_frames(std::vector<Trace>& traces);
bool can_resolve_frames();
// The library was built from a file of that name, with debug information.
bool has_lines_for(const std::string& library, const std::string& source);
// A package is often built in a temporary folder, so a path that no longer exists matches by its name.
bool is_same_source(const std::string& built_from, const std::string& source);

}  // namespace torchleak::runner
