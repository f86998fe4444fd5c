// Remembers what the client has been told of each document, and tells it what is new.
#pragma once

#include "app/lsp/answers.h"
#include "app/lsp/connection.h"

namespace torchleak::lsp {

class Publisher {
 public:
  Publisher(Connection& connection, const Client& client) : connection_(connection), client_(client) {}

  // Pushes them, or has the client pull again.
  void publish(const Documents& documents, const std::function<Json(const Document&)>& diagnostics_of);
  void forget_closed(const Documents& documents);
  // The result of `textDocument/diagnostic`.
  Json pull(const Document& document, Json diagnostics, const Json& previous_id);
  // Each is shown once for as long as it lasts.
  void show_errors(const std::set<std::string>& errors);

 private:
  struct Told {
    std::optional<int64_t> version;
    Json diagnostics;
    bool is_pulled = false;
  };

  void clear(const std::string& uri);

  Connection& connection_;
  const Client& client_;
  std::map<std::string, Told> told_;
  std::set<std::string> errors_;
};

}  // namespace torchleak::lsp
