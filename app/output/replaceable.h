// Tells the files that a report may replace from those that hold someone's work.
#pragma once

#include <filesystem>
#include <string_view>

namespace torchleak {

// It is the file behind one of this process's descriptors, as `/dev/stdout` is.
bool is_open_as(const std::filesystem::path& file, int descriptor);
// Writing to it replaces nothing: a pipe, a terminal, `/dev/null`, or standard output or error.
bool is_stream(const std::filesystem::path& file);
// It starts as one of torchleak's reports does.
bool holds_report(const std::filesystem::path& file);
// Code or settings, whose existence counts even if it is empty, as that of `__init__.py` does.
bool is_named_as_source(const std::filesystem::path& file);
// Empty if a report may be written there.
std::string_view reason_to_keep(const std::filesystem::path& file);

}  // namespace torchleak
