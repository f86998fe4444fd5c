#include "app/rule_pages.h"

#include <fnmatch.h>

#include <numeric>

#include "app/options.h"
#include "checks/rules.h"

namespace torchleak {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

[[noreturn]] void reject(const std::string& name) {
  const auto distance = [&](const Check& check) { return edit_distance(name, check.rule); };
  const Check nearest = std::ranges::min(kChecks, {}, distance);
  std::string hint = "`torchleak explain` lists the rules";
  if (distance(nearest) <= name.size() / 2) hint = fmt::format("did you mean `{}`?", nearest.rule);
  if (std::ranges::any_of(kChecks, [&](const Check& check) { return check.rule.starts_with(name + "-"); })) {
    hint = fmt::format("did you mean `{}-*`?", name);
  }
  throw UsageError(fmt::format("unknown rule `{}`; {}", name, hint));
}

bool matches(const std::string& pattern, const Check& check) {
  return fnmatch(pattern.c_str(), std::string(check.rule).c_str(), 0) == 0;
}

}  // namespace

std::string_view rule_page(const std::string& rule) {
  const auto pages = rule_page_files();
  const auto page = std::ranges::find(pages, rule, &EmbeddedFile::stem);
  if (page == pages.end()) reject(rule);
  return page->text;
}

std::vector<Check> select_checks(const std::vector<std::string>& select,
                                 const std::vector<std::string>& ignore) {
  for (const auto* patterns : {&select, &ignore}) {
    for (const std::string& pattern : *patterns) {
      if (std::ranges::none_of(kChecks, [&](const Check& check) { return matches(pattern, check); }))
        reject(pattern);
    }
  }
  std::vector<Check> chosen;
  for (const Check& check : kChecks) {
    const auto names_it = [&](const std::string& pattern) { return matches(pattern, check); };
    if ((select.empty() || std::ranges::any_of(select, names_it)) && std::ranges::none_of(ignore, names_it))
      chosen.push_back(check);
  }
  return chosen;
}

std::string rule_list() {
  std::string list;
  for (const Check& check : kChecks) {
    const std::string_view page = rule_page(std::string(check.rule));
    const size_t start = page.find("\n\n") + 2;
    std::string summary(page.substr(start, page.find("\n\n", start) - start));
    std::ranges::replace(summary, '\n', ' ');
    list += fmt::format("{:<31}{}\n", check.rule, summary);
  }
  return list;
}

}  // namespace torchleak
