// The wording of a measured program's lines and holders. Nothing here is escaped.
#pragma once

#include "core/finding.h"
#include "runner/trace/chain.h"
#include "runner/trace/source_line.h"

namespace torchleak {

// Relative if it lies under the working directory.
std::string shown_source(const std::string& path);
std::string shown_line(const runner::SourceLine& line);
// With the user's own line that led to it, if there is one.
std::string shown_line(const runner::SourceLine& line, const runner::SourceLine& caller);
// As the file is now; empty if it is not on this machine.
std::string code_at(const runner::SourceLine& place);
// On one line, and cut short if it is long.
std::string code_of(const Location& location);
// At a whole character.
std::string cut_short(std::string_view text, size_t max_bytes);
// "in main, train.py"
std::string origin_of(const runner::Chain& chain);

}  // namespace torchleak
