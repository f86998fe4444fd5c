// What the two sides tell each other at the start.
#pragma once

#include "app/lsp/protocol.h"

namespace torchleak::lsp {

inline constexpr const char* kFixAll = "source.fixAll.torchleak";
inline constexpr const char* kFixNotebook = "notebook.source.fixAll.torchleak";

// What the client said that it can do.
struct Client {
  ColumnUnit unit = ColumnUnit::Utf16;
  bool pulls_diagnostics = false;
  bool refreshes_diagnostics = false;
  bool shows_progress = false;
  bool watches_files = false;
  bool reads_markdown = false;
  bool takes_versioned_edits = false;
};

Client client_of(const Json& capabilities);
Json initialize_result(const Client& client);
// For `client/registerCapability`.
Json file_watchers();

}  // namespace torchleak::lsp
