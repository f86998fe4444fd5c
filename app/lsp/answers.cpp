#include "app/lsp/answers.h"

#include <fmt/core.h>

#include "app/filter/suppressions.h"
#include "app/fix/fixer.h"
#include "app/output/repository_view.h"
#include "app/output/terminal.h"
#include "app/rule_pages.h"

namespace torchleak::lsp {
namespace {

enum class Level : uint8_t { Error = 1, Warning, Information, Hint };

constexpr int kUnnecessaryTag = 1;

Json plain_diagnostic(const Json& range, Level level, std::string_view code, const std::string& message) {
  return {{"range", range},
          {"severity", level},
          {"code", code},
          {"source", "torchleak"},
          {"message", printable(message)}};
}

// Kinds form a tree, and to ask for a branch is to ask for all under it.
bool is_wanted(const std::string& kind, const Json& only) {
  return !only.is_array() || std::ranges::any_of(only, [&](const Json& one) {
    const std::string branch = one;
    return branch.empty() || kind == branch || kind.starts_with(branch + ".");
  });
}

// As `--fix` does, it leaves broken code alone.
bool can_apply(const FileChange& change) {
  try {
    fixed_text(change);
    return true;
  } catch (const FileError&) {
    return false;
  }
}

}  // namespace

const Document* Answers::document_at(const Location& location) const {
  return documents_.find(report_.files.at(location.source).absolute,
                         location.source->place(location.range.begin).cell);
}

std::string Answers::uri_at(const Location& location) const {
  const Document* open = document_at(location);
  return open != nullptr ? open->uri : uri_of_path(report_.files.at(location.source).absolute.native());
}

Range Answers::own_range(const Location& location) const {
  const NotebookCell* cell = location.source->cell_at(location.range.begin);
  const uint32_t start = cell != nullptr ? cell->range.begin : 0;
  const auto size = static_cast<uint32_t>(document_.source->text().size());
  return {std::min(location.range.begin - start, size), std::min(location.range.end - start, size)};
}

Json Answers::related(const TraceStep& step) const {
  const Document* open = document_at(step.location);
  // The cells of a closed notebook have no URI.
  const bool has_place = open != nullptr || step.location.source->cells().empty();
  return {{"location",
           {{"uri", uri_at(step.location)},
            {"range", range_json(has_place ? step.location : Location{step.location.source})}}},
          {"message", printable(has_place ? step.message : with_cell(step.message, step.location))}};
}

Json Answers::diagnostic(const Finding& finding) const {
  const Level level = finding.severity == Severity::Error     ? Level::Error
                      : finding.severity == Severity::Warning ? Level::Warning
                                                              : Level::Information;
  Json json = plain_diagnostic(range_json(finding.location), level, finding.rule, finding.message);
  for (const TraceStep& step : finding.trace) json["relatedInformation"].push_back(related(step));
  return json;
}

Json Answers::diagnostics() const {
  Json all = Json::array();
  for (const Finding& finding : report_.findings) {
    if (document_at(finding.location) == &document_) all.push_back(diagnostic(finding));
  }
  for (const auto& [location, kind, message] : report_.diagnostics) {
    if (document_at(location) != &document_) continue;
    // Other tools shout about syntax already.
    const Level level = kind == Gap::MalformedSuppression ? Level::Warning : Level::Hint;
    Json& added = all.emplace_back(plain_diagnostic(range_json(location), level, name_of(kind), message));
    if (kind == Gap::UnusedSuppression) added["tags"] = Json::array({kUnnecessaryTag});
  }
  for (const auto& [path, reason] : report_.skipped) {
    if (path == shown_path(document_.path))
      all.push_back(plain_diagnostic(range_json({document_.source.get()}), Level::Information, "skipped",
                                     "not checked: " + reason));
  }
  return all;
}

Json Answers::workspace_edit(const std::vector<Edit>& edits) const {
  Json changes = Json::object();
  for (const auto& [location, text] : edits) {
    changes[uri_at(location)].push_back({{"range", range_json(location)}, {"newText", text}});
  }
  if (!client_.takes_versioned_edits) return {{"changes", changes}};
  Json versioned = Json::array();
  for (const auto& change : changes.items()) {
    const Document* open = documents_.find(change.key());
    const Json version = open != nullptr ? Json(open->version) : Json();
    versioned.push_back(
        {{"textDocument", {{"uri", change.key()}, {"version", version}}}, {"edits", change.value()}});
  }
  return {{"documentChanges", versioned}};
}

void Answers::add_quick_fixes(const Finding& finding, Json& actions) const {
  const auto add = [&](const std::string& title, const std::vector<Edit>& edits, bool is_preferred) {
    actions.push_back({{"title", printable(title)},
                       {"kind", "quickfix"},
                       {"diagnostics", Json::array({diagnostic(finding)})},
                       {"isPreferred", is_preferred},
                       {"edit", workspace_edit(edits)}});
  };
  const Fix& fix = finding.fix;
  const bool is_safe = fix.applicability == Applicability::Safe;
  if (!fix.edits.empty() && can_apply({fix.edits.front().location.source, fix.edits}))
    add(fmt::format("torchleak: {}{}", fix.description, is_safe ? "" : " (could change results)"), fix.edits,
        is_safe);
  add(fmt::format("torchleak: ignore `{}` here", finding.rule), {suppressing_edit(finding)}, false);
}

void Answers::add_fix_all(const std::string& kind, bool spans_cells, Json& actions) const {
  for (const FileChange& change : plan_changes(report_, Applicability::Safe)) {
    if (report_.files.at(change.source).absolute != document_.path) continue;
    std::vector<Edit> edits = change.edits;
    // The edits of one fix lie in one statement or function, and so in one cell.
    if (!spans_cells)
      std::erase_if(edits, [&](const Edit& edit) { return document_at(edit.location) != &document_; });
    if (!edits.empty() && can_apply(change))
      actions.push_back(
          {{"title", "torchleak: apply all safe fixes"}, {"kind", kind}, {"edit", workspace_edit(edits)}});
  }
}

Json Answers::code_actions(const Json& params) const {
  const Source& text = *document_.source;
  const Range asked = range_of(text, params.at("range"), client_.unit);
  // The cursor is seldom on the very characters, so their lines will do.
  const Range lines{text.line(text.position(asked.begin).line).begin,
                    text.line(text.position(asked.end).line).end};
  const Json& only = member(params, "/context/only");
  Json actions = Json::array();
  for (const Finding& finding : report_.findings) {
    if (document_at(finding.location) != &document_ || !is_wanted("quickfix", only)) continue;
    const Range own = own_range(finding.location);
    if (own.begin <= lines.end && lines.begin <= own.end) add_quick_fixes(finding, actions);
  }
  if (is_wanted(kFixAll, only)) add_fix_all(kFixAll, false, actions);
  if (only.is_array() && is_wanted(kFixNotebook, only)) add_fix_all(kFixNotebook, true, actions);
  return actions;
}

Json Answers::hover(const Json& params) const {
  const uint32_t offset = offset_of(*document_.source, params.at("position"), client_.unit);
  std::string pages;
  Json range;
  for (const Finding& finding : report_.findings) {
    if (document_at(finding.location) != &document_ ||
        !own_range(finding.location).contains({offset, offset}))
      continue;
    pages.append(pages.empty() ? "" : "\n").append(rule_page(finding.rule));
    range = range_json(finding.location);
  }
  if (pages.empty()) return nullptr;
  return {{"contents", {{"kind", client_.reads_markdown ? "markdown" : "plaintext"}, {"value", pages}}},
          {"range", range}};
}

}  // namespace torchleak::lsp
