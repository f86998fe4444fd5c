// The rules' pages, whole and in parts.
#pragma once

#include <string>

#include "core/embedded_file.h"

namespace torchleak {

std::span<const EmbeddedFile> rule_page_files();

// These throw UsageError for a name that is no rule's.
std::string_view rule_page(std::string_view rule);
// On one line each: the page's opening sentence, and the first paragraph under "Why it leaks".
std::string rule_summary(std::string_view rule);
std::string rule_cause(std::string_view rule);

// Each rule with its summary.
std::string rule_list();

}  // namespace torchleak
