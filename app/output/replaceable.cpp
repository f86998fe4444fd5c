// No list could name every language, so a file is kept unless it is known to be output.
#include "app/output/replaceable.h"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <regex>

#include "app/project/discovery.h"
#include "core/file_ending.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

constexpr size_t kStartBytes = 2048;

std::string opening_of(const fs::path& file) {
  std::string start(kStartBytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.read(start.data(), kStartBytes);
  start.resize(static_cast<size_t>(stream.gcount()));
  return start;
}

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

// A link is judged by its target, whose content would be lost.
fs::path target_of(const fs::path& file) {
  std::error_code error;
  const fs::path target = fs::canonical(file, error);
  return error ? file : target;
}

// Such a file is commonly written over, whichever tool wrote it last.
bool is_named_as_output(const fs::path& file, std::string_view start) {
  const std::string name = file.filename().string();
  if (start.starts_with("#!") || mentions(start, {"\0", 1}) || mentions(start, "torchleak-baseline"))
    return false;
  const bool says_report = mentions(name, "report");
  // Settings and web pages have these endings too.
  if (has_ending(name, {".json", ".html", ".htm"}))
    return says_report || start.find_first_of("{[<") == std::string_view::npos;
  if (has_ending(name, {".txt"})) {
    return name != "CMakeLists.txt" && !mentions(name, "requirements") && !mentions(name, "constraints") &&
           file.parent_path().filename() != "requirements";
  }
  return has_ending(name, {".log", ".out", ".sarif", ".patch", ".diff"}) || name == "report";
}

}  // namespace

bool is_open_as(const fs::path& file, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return stat(file.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

bool is_stream(const fs::path& file) {
  std::error_code ignored;
  return fs::is_fifo(file, ignored) || fs::is_character_file(file, ignored) ||
         is_open_as(file, STDOUT_FILENO) || is_open_as(file, STDERR_FILENO);
}

bool holds_report(const fs::path& file) {
  static const std::regex opening(
      // Findings, their summary, and a job's verdict.
      R"([^\n]*:\d+:\d+: (error|warning|note)\[[a-z-]+\] |Found no leaks in \d|Fixed \d+ finding)"
      R"(|[^\n]*: (growth\[[a-z-]+\]|no-growth|inconclusive): )"
      // Annotations, a patch, JSON, SARIF and HTML.
      R"re(|::\w+ title=torchleak|--- a/|\{\s*"version": \d+,\s*"(findings|processes|command)":)re"
      R"(|\{\s*"\$schema"[^]*"name": "torchleak"|<!DOCTYPE html>[^]*<title>torchleak: )");
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) &&
         std::regex_search(opening_of(file), opening, std::regex_constants::match_continuous);
}

bool is_named_as_source(const fs::path& file) {
  const std::string name = target_of(file).filename().string();
  return is_source_path(name) || has_ending(name, {".pyi", ".pyw", ".toml"});
}

std::string_view reason_to_keep(const fs::path& file) {
  std::error_code ignored;
  if (!is_present(file) || is_stream(file)) return "";
  if (is_named_as_source(file)) return "it is source code";
  if (holds_report(file)) return "";
  if (fs::hard_link_count(file, ignored) > 1) return "it is a hard link to another file";
  if (fs::file_size(file, ignored) == 0 || is_named_as_output(target_of(file), opening_of(file))) return "";
  return "it is not an earlier report, and may be source code or data";
}

}  // namespace torchleak
