#include "app/rule_selection.h"

#include <fnmatch.h>

#include "app/options.h"
#include "app/suggestion.h"
#include "checks/rules.h"

namespace torchleak {

RuleSet all_rules() {
  RuleSet rules;
  for (const Check& check : kChecks) rules.insert(check.rule);
  return rules;
}

RuleSet rules_matching(const std::string& pattern) {
  RuleSet rules = all_rules();
  if (pattern == "ALL") return rules;
  std::erase_if(rules, [&](std::string_view rule) {
    return fnmatch(pattern.c_str(), std::string(rule).c_str(), 0) != 0;
  });
  if (rules.empty()) reject_rule(pattern);
  return rules;
}

void reject_rule(const std::string& name) {
  const RuleSet rules = all_rules();
  std::string hint = "`torchleak explain` lists the rules";
  if (const auto nearest = nearest_name(name, std::vector(rules.begin(), rules.end())))
    hint = fmt::format("did you mean `{}`?", *nearest);
  if (std::ranges::any_of(rules, [&](std::string_view rule) { return rule.starts_with(name + "-"); }))
    hint = fmt::format("did you mean `{}-*`?", name);
  throw UsageError(fmt::format("unknown rule `{}`; {}", name, hint));
}

}  // namespace torchleak
