#include "runner/trace/symbols.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>

#include "runner/launch/child.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

// Larger libraries are torch's and its vendors'.
constexpr uintmax_t kMaxSearchedBytes = uintmax_t{256} << 20U;
constexpr size_t kAddressesPerCall = 4096;

// addr2line prints each address, then a `path:line` for it and for every call that it was inlined into.
void resolve(const std::string& library, std::span<NativeFrame*> frames) {
  std::vector<std::string> command{"addr2line", "--addresses", "--inlines", "--exe=" + library};
  for (const NativeFrame* frame : frames) command.push_back(fmt::format("{:#x}", frame->offset));
  std::istringstream output(output_of(command));
  size_t count = 0;
  for (std::string line; std::getline(output, line);) {
    const size_t colon = line.rfind(':');
    if (colon == std::string::npos) {
      ++count;
      continue;
    }
    const auto number = static_cast<uint32_t>(std::strtoul(line.c_str() + colon + 1, nullptr, 10));
    if (number > 0 && count > 0 && count <= frames.size())
      frames[count - 1]->lines.push_back(
          {fs::path(line.substr(0, colon)).lexically_normal().string(), number});
  }
}

bool names_in_debug_lines(const std::string& library, const std::string& file_name) {
  std::error_code error;
  const uintmax_t size = fs::file_size(library, error);
  if (error || size > kMaxSearchedBytes) return false;
  std::string bytes(size, '\0');
  std::ifstream(library, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size));
  return bytes.rfind(".debug_line") != std::string::npos && bytes.find(file_name + '\0') != std::string::npos;
}

}  // namespace

void resolve_native_frames(std::vector<Trace>& traces) {
  std::map<std::string, std::vector<NativeFrame*>> by_library;
  const auto add = [&](AllocationSite& site) {
    for (NativeFrame& frame : site.native) by_library[frame.library].push_back(&frame);
  };
  for (Trace& trace : traces) {
    std::ranges::for_each(trace.sites, add);
    std::ranges::for_each(trace.gpu.sites, add);
  }
  for (auto& [library, frames] : by_library) {
    std::error_code ignored;
    if (!fs::is_regular_file(library, ignored)) continue;
    for (size_t first = 0; first < frames.size(); first += kAddressesPerCall)
      resolve(library, std::span(frames).subspan(first, std::min(kAddressesPerCall, frames.size() - first)));
  }
}

bool can_resolve_frames() {
  static const bool has_tool = !output_of({"addr2line", "--version"}).empty();
  return has_tool;
}

bool has_lines_for(const std::string& library, const std::string& source) {
  // Every rank asks the same, for every finding in the file.
  thread_local std::map<std::pair<std::string, std::string>, bool> answers;
  const auto [answer, is_new] = answers.try_emplace({library, source});
  if (is_new) answer->second = names_in_debug_lines(library, fs::path(source).filename().string());
  return answer->second;
}

bool is_same_source(const std::string& built_from, const std::string& source) {
  std::error_code ignored;
  if (fs::path(built_from).filename() != fs::path(source).filename()) return false;
  return !fs::exists(built_from, ignored) || fs::equivalent(built_from, source, ignored);
}

}  // namespace torchleak::runner
