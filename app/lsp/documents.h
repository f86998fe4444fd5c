// The texts and notebooks that are open in the editor.
#pragma once

#include "app/lsp/protocol.h"
#include "app/project/discovery.h"

namespace torchleak::lsp {

// A file, or a notebook's cell.
struct Document {
  std::string uri;
  int64_t version = 0;
  std::shared_ptr<const Source> source;
  bool is_python = false;
  // Under which it is checked; for a cell, its notebook's. Empty if it is of no language that can be.
  std::string path;
  // From 1, or 0 outside a notebook.
  uint32_t cell = 0;
};

// Each change takes a notification's parameters, and throws if they are malformed.
class Documents {
 public:
  void open(const Json& params) { add(params.at("textDocument")); }
  void change(const Json& params, ColumnUnit unit) {
    edit(params.at("textDocument"), params.at("contentChanges"), unit);
  }
  void close(const Json& params) { documents_.erase(params.at("textDocument").at("uri").get<std::string>()); }
  void open_notebook(const Json& params);
  void change_notebook(const Json& params, ColumnUnit unit);
  void close_notebook(const Json& params);

  const std::map<std::string, Document>& all() const { return documents_; }
  const Document* find(const std::string& uri) const;
  // Of two documents for one file, the one whose text is checked.
  const Document* find(const std::string& path, uint32_t cell) const;
  Buffers buffers() const;

 private:
  struct Notebook {
    std::string path;
    // As the protocol has them, with `kind` and `document`.
    Json::array_t cells;
  };

  void add(const Json& item);
  void edit(const Json& identifier, const Json& changes, ColumnUnit unit);
  void restructure(Notebook& notebook, const Json& structure);
  void number_cells(const Notebook& notebook);

  std::map<std::string, Document> documents_;
  std::map<std::string, Notebook> notebooks_;
};

}  // namespace torchleak::lsp
