// Delivers reports and warnings.
#pragma once

#include "app/options.h"
#include "app/report.h"

namespace torchleak {

// To standard output if there is no `file`. Throws UsageError.
void publish(const std::string& text, const std::string& file);
// With their verdicts, if they have any.
void publish_findings(const Report& report, Format format, const std::string& file, size_t fixed = 0);
// Fails as `publish` would, before hours are spent on what is to be written. It changes nothing.
void require_writable(const std::string& file);
void tell(const std::string& message);
void warn(const std::string& message);
void mention_gaps(const Report& report);

}  // namespace torchleak
