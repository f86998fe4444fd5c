#include "app/rule_pages.h"

#include "app/rule_selection.h"
#include "checks/rules.h"

namespace torchleak {
namespace {

std::string paragraph_after(std::string_view page, std::string_view heading) {
  const size_t start = page.find("\n\n", page.find(heading)) + 2;
  std::string paragraph(page.substr(start, page.find("\n\n", start) - start));
  std::ranges::replace(paragraph, '\n', ' ');
  return paragraph;
}

}  // namespace

std::string_view rule_page(std::string_view rule) {
  const auto pages = rule_page_files();
  const auto page = std::ranges::find(pages, rule, &EmbeddedFile::stem);
  if (page == pages.end()) reject_rule(std::string(rule));
  return page->text;
}

std::string rule_summary(std::string_view rule) { return paragraph_after(rule_page(rule), "# "); }
std::string rule_cause(std::string_view rule) { return paragraph_after(rule_page(rule), "## Why"); }

std::string rule_list() {
  std::string list;
  for (const Check& check : kChecks) list += fmt::format("{:<31}{}\n", check.rule, rule_summary(check.rule));
  return list;
}

}  // namespace torchleak
