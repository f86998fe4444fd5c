// An edit of a notebook's code, made in its JSON, gives a notebook with just that edit.
#include <optional>

#include "app/fix/patch.h"
#include "app/project/files.h"
#include "app/project/notebook_file.h"
#include "frontends/python/magics.h"
#include "tests/fuzz/fuzz.h"

void try_input(const std::string& bytes) {
  using namespace torchleak;
  std::optional<NotebookFile> notebook;
  try {
    notebook.emplace("a.ipynb", bytes);
  } catch (const FileError&) {
    return;
  }
  const Source& code = notebook->code();
  require(python::without_magics(code).size() == code.text().size());
  std::vector<Edit> edits;
  for (const NotebookCell& cell : code.cells()) {
    if (cell.range.empty()) continue;
    uint32_t middle = cell.range.begin + (cell.range.size() / 2);
    while (is_utf8_continuation(code.text()[middle])) ++middle;
    edits.push_back({{&code, {middle, cell.range.end}}, "\"\n\\"});
  }
  const NotebookFile edited("a.ipynb", edited_text(notebook->stored(), notebook->stored_edits(edits)));
  require(edited.code().text() == edited_text(code, edits));
}
