#include "app/lsp/documents.h"

#include <fmt/core.h>

#include "core/digest.h"

namespace torchleak::lsp {
namespace {

namespace fs = std::filesystem;

constexpr int kCodeCell = 2;

// What has no file gets a path that lies in no project.
std::string path_for(const std::string& uri, std::string_view ending) {
  const std::optional<std::string> given = path_of_uri(uri);
  if (!given) return fmt::format("/untitled/{:x}{}", digest_of(uri), ending);
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(fs::path(*given).parent_path(), error);
  return error ? *given : (folder / fs::path(*given).filename()).string();
}

std::string checked_path(const std::string& uri, const Json& language) {
  std::string_view ending = language == "python" ? ".py" : "";
  if (language == "c" || language == "cpp") ending = ".cpp";
  if (language == "cuda" || language == "cuda-cpp") ending = ".cu";
  const std::string path = path_for(uri, ending);
  // As text, a notebook is JSON, or a script that a plug-in has made of it.
  return !is_notebook_path(path) && (is_source_path(path) || language == "python") ? path : "";
}

// A list that may be left out.
const Json::array_t& items_of(const Json& json, const std::string& path) {
  static const Json::array_t none;
  const Json& list = member(json, path);
  return list.is_null() ? none : list.get_ref<const Json::array_t&>();
}

}  // namespace

void Documents::add(const Json& item) {
  const std::string uri = item.at("uri");
  const Json& language = member(item, "/languageId");
  Document document{uri, item.at("version"), std::make_shared<Source>("", item.at("text").get<std::string>()),
                    language == "python", checked_path(uri, language)};
  documents_.insert_or_assign(uri, std::move(document));
}

void Documents::edit(const Json& identifier, const Json& changes, ColumnUnit unit) {
  const auto found = documents_.find(identifier.at("uri").get<std::string>());
  if (found == documents_.end()) throw ProtocolError(ErrorCode::InvalidParams, "the document is not open");
  std::shared_ptr<const Source> source = found->second.source;
  for (const Json& change : changes.get_ref<const Json::array_t&>()) {
    std::string text = change.at("text");
    if (const Json& given = member(change, "/range"); !given.is_null()) {
      const Range range = range_of(*source, given, unit);
      text = std::string(source->text()).replace(range.begin, range.size(), text);
    }
    source = std::make_shared<Source>("", std::move(text));
  }
  found->second.version = identifier.at("version");
  found->second.source = std::move(source);
}

void Documents::open_notebook(const Json& params) {
  const std::string uri = params.at("notebookDocument").at("uri");
  Notebook notebook{path_for(uri, ".ipynb"), items_of(params, "/notebookDocument/cells")};
  if (!is_notebook_path(notebook.path)) notebook.path += ".ipynb";
  for (const Json& item : items_of(params, "/cellTextDocuments")) {
    add(item);
    documents_[item.at("uri")].path.clear();
  }
  number_cells(notebooks_[uri] = std::move(notebook));
}

void Documents::restructure(Notebook& notebook, const Json& structure) {
  Json::array_t& cells = notebook.cells;
  const size_t start = std::min(structure.at("array").at("start").get<size_t>(), cells.size());
  const size_t count = std::min(structure.at("array").at("deleteCount").get<size_t>(), cells.size() - start);
  const Json::array_t& added = items_of(structure, "/array/cells");
  const auto first = cells.begin() + static_cast<ptrdiff_t>(start);
  cells.insert(cells.erase(first, first + static_cast<ptrdiff_t>(count)), added.begin(), added.end());
  for (const Json& identifier : items_of(structure, "/didClose"))
    documents_.erase(identifier.at("uri").get<std::string>());
  for (const Json& item : items_of(structure, "/didOpen")) {
    add(item);
    documents_[item.at("uri")].path.clear();
  }
}

void Documents::change_notebook(const Json& params, ColumnUnit unit) {
  const auto found = notebooks_.find(params.at("notebookDocument").at("uri").get<std::string>());
  if (found == notebooks_.end()) throw ProtocolError(ErrorCode::InvalidParams, "the notebook is not open");
  Notebook& notebook = found->second;
  if (const Json& structure = member(params, "/change/cells/structure"); !structure.is_null())
    restructure(notebook, structure);
  for (const Json& changed : items_of(params, "/change/cells/data")) {
    const auto is_it = [&](const Json& cell) {
      return member(cell, "/document") == member(changed, "/document");
    };
    std::ranges::replace_if(notebook.cells, is_it, changed);
  }
  number_cells(notebook);
  for (const Json& content : items_of(params, "/change/cells/textContent"))
    edit(content.at("document"), content.at("changes"), unit);
}

void Documents::close_notebook(const Json& params) {
  const auto found = notebooks_.find(params.at("notebookDocument").at("uri").get<std::string>());
  if (found == notebooks_.end()) return;
  std::erase_if(documents_, [&](const auto& entry) { return entry.second.path == found->second.path; });
  notebooks_.erase(found);
  for (const Json& identifier : items_of(params, "/cellTextDocuments"))
    documents_.erase(identifier.at("uri").get<std::string>());
}

void Documents::number_cells(const Notebook& notebook) {
  for (auto& [uri, document] : documents_) {
    if (document.path == notebook.path) document.path.clear();
  }
  uint32_t number = 0;
  for (const Json& cell : notebook.cells) {
    ++number;
    const Json& uri = member(cell, "/document");
    const auto found = uri.is_string() ? documents_.find(uri.get<std::string>()) : documents_.end();
    if (found == documents_.end()) continue;
    found->second.cell = number;
    if (member(cell, "/kind") == kCodeCell && found->second.is_python) found->second.path = notebook.path;
  }
}

const Document* Documents::find(const std::string& uri) const {
  const auto found = documents_.find(uri);
  return found == documents_.end() ? nullptr : &found->second;
}

const Document* Documents::find(const std::string& path, uint32_t cell) const {
  for (const auto& [uri, document] : documents_) {
    if (document.path == path && document.cell == cell) return &document;
  }
  return nullptr;
}

Buffers Documents::buffers() const {
  Buffers buffers;
  std::map<std::string, std::vector<CellText>> cells;
  for (const auto& [uri, document] : documents_) {
    if (document.path.empty()) continue;
    if (document.cell == 0) buffers.emplace(document.path, document.source);
    if (document.cell > 0) cells[document.path].push_back({document.cell, document.source->text()});
  }
  for (auto& [path, texts] : cells) {
    std::ranges::sort(texts, {}, &CellText::number);
    buffers.emplace(path, std::make_shared<Source>("", texts));
  }
  return buffers;
}

}  // namespace torchleak::lsp
