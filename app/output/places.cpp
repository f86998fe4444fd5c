#include "app/output/places.h"

#include <fmt/core.h>

#include "app/project/encoding.h"
#include "app/project/files.h"
#include "core/source.h"

namespace torchleak {
namespace {

constexpr size_t kMaxCodeBytes = 120;

// An installed file is known by its place in its package.
std::string short_source(const std::string& path) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (const size_t found = path.rfind(folder); found != std::string::npos)
      return path.substr(found + folder.size());
  }
  return shown_source(path);
}

}  // namespace

std::string shown_source(const std::string& path) {
  if (!path.starts_with('/')) return path;
  const std::string relative = shown_path(path);
  return relative.starts_with("../") ? path : relative;
}

std::string shown_line(const runner::SourceLine& line) {
  if (line.path.empty()) return "outside Python code";
  return line.line == 0 ? short_source(line.path) : fmt::format("{}:{}", short_source(line.path), line.line);
}

std::string shown_line(const runner::SourceLine& line, const runner::SourceLine& caller) {
  return shown_line(line) + (caller.path.empty() ? "" : ", from " + shown_line(caller));
}

std::string code_at(const runner::SourceLine& place) {
  const bool is_native = is_native_path(place.path);
  if (place.line == 0 || (!is_native && !place.path.ends_with(".py"))) return "";
  try {
    const Source source("", (is_native ? decode_native : decode_python)(read_file(place.path)).first);
    if (place.line > source.position(static_cast<uint32_t>(source.text().size())).line) return "";
    std::string_view code = source.slice(source.line(place.line));
    code.remove_prefix(std::min(code.find_first_not_of(" \t"), code.size()));
    return cut_short(code, kMaxCodeBytes);
  } catch (const FileError&) {
    return "";
  }
}

std::string code_of(const Location& location) {
  const std::string_view text = location.source->slice(location.range);
  const std::string line = cut_short(text.substr(0, text.find_first_of("\r\n")), kMaxCodeBytes);
  return line.size() < text.size() ? line + " …" : line;
}

std::string cut_short(std::string_view text, size_t max_bytes) {
  size_t length = std::min(text.size(), max_bytes);
  while (length < text.size() && is_utf8_continuation(text[length])) ++length;
  return std::string(text.substr(0, length));
}

std::string origin_of(const runner::Chain& chain) {
  const std::string file = short_source(chain.path);
  if (chain.root == "cycle") return file.empty() ? "a reference cycle" : "a reference cycle from " + file;
  if (chain.root == "native")
    return "a temporary of the running expression, or kept by native code such as a hook";
  if (chain.root == "exception") return fmt::format("in {}, {}, kept by a traceback", chain.function, file);
  if (chain.root == "graph" || chain.root == "temporary") return "";
  if (!chain.function.empty()) return fmt::format("in {}, {}", chain.function, file);
  return file.empty() ? "a global" : "a global of " + file;
}

}  // namespace torchleak
