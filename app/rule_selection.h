// Choosing rules by name or glob.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace torchleak {

// The names last as long as the program.
using RuleSet = std::set<std::string_view>;

RuleSet all_rules();
// `ALL` names every rule, as in Ruff. Throws UsageError, with the nearest name, if none matches.
RuleSet rules_matching(const std::string& pattern);
[[noreturn]] void reject_rule(const std::string& name);

}  // namespace torchleak
