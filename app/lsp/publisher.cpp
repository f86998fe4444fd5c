#include "app/lsp/publisher.h"

#include "app/output/terminal.h"
#include "core/digest.h"

namespace torchleak::lsp {

void Publisher::clear(const std::string& uri) {
  connection_.notify("textDocument/publishDiagnostics", {{"uri", uri}, {"diagnostics", Json::array()}});
}

void Publisher::forget_closed(const Documents& documents) {
  std::erase_if(told_, [&](const auto& entry) {
    if (documents.find(entry.first) != nullptr) return false;
    if (!entry.second.is_pulled) clear(entry.first);
    return true;
  });
}

void Publisher::publish(const Documents& documents,
                        const std::function<Json(const Document&)>& diagnostics_of) {
  bool needs_refresh = false;
  for (const auto& [uri, document] : documents.all()) {
    // Clients that pull do not all do so for cells.
    if (client_.pulls_diagnostics && document.cell == 0 && !told_.contains(uri)) continue;
    Told& told = told_[uri];
    Json diagnostics = diagnostics_of(document);
    const bool is_same_text = told.version == document.version;
    if (is_same_text && told.diagnostics == diagnostics) continue;
    if (told.is_pulled) {
      // After an edit the client asks by itself.
      needs_refresh |= is_same_text;
    } else {
      connection_.notify("textDocument/publishDiagnostics",
                         {{"uri", uri}, {"version", document.version}, {"diagnostics", diagnostics}});
    }
    told = {document.version, std::move(diagnostics), told.is_pulled};
  }
  if (needs_refresh && client_.refreshes_diagnostics)
    connection_.ask("workspace/diagnostic/refresh", nullptr);
}

Json Publisher::pull(const Document& document, Json diagnostics, const Json& previous_id) {
  const std::string id =
      std::to_string(digest_of(diagnostics.dump(-1, ' ', false, Json::error_handler_t::replace)));
  if (client_.pulls_diagnostics) {
    Told& told = told_[document.uri];
    if (!told.is_pulled && !told.diagnostics.empty()) clear(document.uri);
    told = {document.version, diagnostics, true};
  }
  if (previous_id == id) return {{"kind", "unchanged"}, {"resultId", id}};
  return {{"kind", "full"}, {"resultId", id}, {"items", std::move(diagnostics)}};
}

void Publisher::show_errors(const std::set<std::string>& errors) {
  constexpr int kError = 1;
  for (const std::string& error : errors) {
    if (!errors_.contains(error))
      connection_.notify("window/showMessage",
                         {{"type", kError}, {"message", "torchleak: " + printable(error)}});
  }
  errors_ = errors;
}

}  // namespace torchleak::lsp
