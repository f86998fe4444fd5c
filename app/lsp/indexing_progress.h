// The editor's progress bar for a project's first check.
#pragma once

#include "app/lsp/connection.h"

namespace torchleak::lsp {

class IndexingProgress {
 public:
  explicit IndexingProgress(Connection& connection) : connection_(connection) {}

  // Does nothing while one is under way.
  void begin() {
    if (!token_.empty()) return;
    token_ = "torchleak-" + std::to_string(++count_);
    connection_.ask("window/workDoneProgress/create", {{"token", token_}},
                    [this, token = token_](bool is_created) {
                      if (!is_created) return;
                      send(token, {{"kind", "begin"}, {"title", "Indexing"}});
                      // The work may have ended before the client answered.
                      if (token != token_) send(token, {{"kind", "end"}});
                      if (token == token_) is_shown_ = true;
                    });
  }

  void report(const std::string& message) {
    if (is_shown_) send(token_, {{"kind", "report"}, {"message", message}});
  }

  void end() {
    if (std::exchange(is_shown_, false)) send(token_, {{"kind", "end"}});
    token_.clear();
  }

 private:
  void send(const std::string& token, const Json& value) {
    connection_.notify("$/progress", {{"token", token}, {"value", value}});
  }

  Connection& connection_;
  std::string token_;
  int count_ = 0;
  bool is_shown_ = false;
};

}  // namespace torchleak::lsp
