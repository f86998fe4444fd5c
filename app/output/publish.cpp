#include "app/output/publish.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "app/output/formats.h"
#include "app/output/replaceable.h"

namespace torchleak {
namespace {

[[noreturn]] void fail_to_write(const std::string& file, int error) {
  throw UsageError(fmt::format("cannot write {}: {}", file, std::generic_category().message(error)));
}

[[noreturn]] void refuse_to_replace(const std::string& file, std::string_view reason) {
  throw UsageError(fmt::format("{} was left alone: {}; name another file for the report", file, reason));
}

}  // namespace

void publish(const std::string& text, const std::string& file) {
  // Opening `/dev/stdout` anew would empty the log that it is redirected to.
  if (file.empty() || is_open_as(file, STDOUT_FILENO)) {
    std::cout << text;
  } else if (is_open_as(file, STDERR_FILENO)) {
    std::cerr << text;
  } else if (const std::string_view reason = reason_to_keep(file); !reason.empty()) {
    // The job has put something there meanwhile. Neither that nor hours of measuring may be lost.
    std::cout << text;
    refuse_to_replace(file, reason);
  } else if (!(std::ofstream(file, std::ios::binary) << text).flush()) {
    fail_to_write(file, errno);
  }
}

void publish_findings(const Report& report, Format format, const std::string& file, size_t fixed) {
  if (format == Format::Json || format == Format::Github) {
    publish(format == Format::Json ? format_json(report) : format_github(report), file);
    return;
  }
  if (format == Format::Sarif) {
    publish(format_sarif(report), file);
    // GitHub does not show a log's notifications.
    mention_gaps(report);
    return;
  }
  const Palette palette(file.empty() && wants_colour());
  const std::string findings =
      format == Format::Text ? format_text(report, palette) : format_concise(report, palette);
  publish(findings + format_summary(report, fixed), file);
  mention_gaps(report);
}

void require_writable(const std::string& file) {
  if (file.empty()) return;
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored)) fail_to_write(file, EISDIR);
  if (const std::string_view reason = reason_to_keep(file); !reason.empty()) refuse_to_replace(file, reason);
  if (is_open_as(file, STDOUT_FILENO) || is_open_as(file, STDERR_FILENO) || access(file.c_str(), W_OK) == 0)
    return;
  if (errno != ENOENT || access(std::filesystem::absolute(file).parent_path().c_str(), W_OK) != 0)
    fail_to_write(file, errno);
}

void tell(const std::string& message) { std::cerr << "torchleak: " + printable(message) + "\n"; }
void warn(const std::string& message) { tell("warning: " + message); }

void mention_gaps(const Report& report) {
  for (const SkippedFile& file : report.skipped) warn(fmt::format("skipped {}: {}", file.path, file.reason));
  for (const FileDiagnostic& gap : report.diagnostics)
    warn(fmt::format("{}: {}", report.line_of(gap.location), gap.message));
}

}  // namespace torchleak
