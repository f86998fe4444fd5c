// Reads traces, whole or cut short, of every released format version.
#pragma once

#include <filesystem>
#include <istream>

#include "runner/trace/trace.h"

namespace torchleak::runner {

// Nothing if it is some other kind of file. Damage becomes one of the trace's problems.
std::optional<Trace> read_trace(std::istream& lines);

// The `.jsonl` files directly in the folder, by name. Throws RunError.
std::vector<std::filesystem::path> trace_files(const std::filesystem::path& folder);

struct TraceFolder {
  std::vector<Trace> traces;
  std::vector<std::string> other_files;
};

// With a `run`, only the traces that it wrote. Throws RunError.
TraceFolder read_traces(const std::filesystem::path& folder, const std::string& run = "");

}  // namespace torchleak::runner
