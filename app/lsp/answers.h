// What the findings in one document come to: diagnostics, code actions and hovers.
#pragma once

#include "app/lsp/capabilities.h"
#include "app/lsp/documents.h"

namespace torchleak::lsp {

class Answers {
 public:
  // The report must be about the documents as they are now.
  Answers(const Document& document, const Report& report, const Documents& documents, const Client& client)
      : document_(document), report_(report), documents_(documents), client_(client) {}

  Json diagnostics() const;
  Json code_actions(const Json& params) const;
  Json hover(const Json& params) const;

 private:
  const Document* document_at(const Location& location) const;
  std::string uri_at(const Location& location) const;
  // In the document's own offsets.
  Range own_range(const Location& location) const;
  Json range_json(const Location& location) const {
    return to_json(*location.source, location.range, client_.unit);
  }
  Json related(const TraceStep& step) const;
  Json diagnostic(const Finding& finding) const;
  Json workspace_edit(const std::vector<Edit>& edits) const;
  void add_quick_fixes(const Finding& finding, Json& actions) const;
  void add_fix_all(const std::string& kind, bool spans_cells, Json& actions) const;

  const Document& document_;
  const Report& report_;
  const Documents& documents_;
  const Client& client_;
};

}  // namespace torchleak::lsp
