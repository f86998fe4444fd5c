// The rules by name: their pages, and choosing among them.
#pragma once

#include "checks/check.h"
#include "core/embedded_file.h"

namespace torchleak {

std::span<const EmbeddedFile> rule_page_files();

// These throw UsageError for a name or pattern that matches no rule.
std::string_view rule_page(const std::string& rule);
std::vector<Check> select_checks(const std::vector<std::string>& select,
                                 const std::vector<std::string>& ignore);

// Each rule with the first paragraph of its page.
std::string rule_list();

}  // namespace torchleak
