#include "runner/trace/symbols.h"

#include <algorithm>
#include <filesystem>

#include "runner/trace/debug_info.h"

namespace torchleak::runner {

namespace fs = std::filesystem;

void resolve_native_frames(std::vector<Trace>& traces) {
  std::map<std::string, std::vector<NativeFrame*>> by_library;
  const auto add = [&](AllocationSite& site) {
    for (NativeFrame& frame : site.native) by_library[frame.library].push_back(&frame);
  };
  for (Trace& trace : traces) {
    std::ranges::for_each(trace.sites, add);
    std::ranges::for_each(trace.gpu.sites, add);
  }
  for (const auto& [library, frames] : by_library) {
    std::map<uint64_t, NativeFrame> resolved;
    for (const NativeFrame* frame : frames) resolved.try_emplace(frame->offset, *frame);
    read_frames(library, resolved);
    for (NativeFrame* frame : frames) *frame = resolved.at(frame->offset);
  }
}

bool can_resolve_frames() { return has_libdw(); }

bool has_lines_for(const std::string& library, const std::string& source) {
  // Every rank asks, for every finding.
  thread_local std::map<std::string, std::set<std::string>> sources;
  const auto [known, is_new] = sources.try_emplace(library);
  if (is_new) known->second = read_sources(library);
  return std::ranges::any_of(known->second,
                             [&](const std::string& path) { return is_same_source(path, source); });
}

bool is_same_source(const std::string& built_from, const std::string& source) {
  std::error_code ignored;
  if (fs::path(built_from).filename() != fs::path(source).filename()) return false;
  return !fs::exists(built_from, ignored) || fs::equivalent(built_from, source, ignored);
}

}  // namespace torchleak::runner
