// Turns the native addresses in traces into functions and source lines.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

// A frame keeps no lines if its library is gone or has no debug information.
void resolve_native_frames(std::vector<Trace>& traces);
// False in a build without libdw, which resolves nothing.
bool can_resolve_frames();
// The library was built from that file, with debug information.
bool has_lines_for(const std::string& library, const std::string& source);
// A package is often built in a temporary folder, so a path that no longer exists matches by its name.
bool is_same_source(const std::string& built_from, const std::string& source);

}  // namespace torchleak::runner
