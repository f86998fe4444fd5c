#include "app/project/stored_file.h"

namespace torchleak {

std::string read_source_bytes(const std::filesystem::path& path) {
  return read_file(path, is_notebook_path(path.native()) ? kMaxNotebookBytes : kMaxFileBytes);
}

std::pair<Source, Encoding> decode_source(const std::string& relative, std::string bytes) {
  if (is_notebook_path(relative)) {
    auto [json, encoding] = decode_utf8(std::move(bytes));
    return {NotebookFile(relative, std::move(json)).code(), encoding};
  }
  auto [text, encoding] = (is_native_path(relative) ? decode_native : decode_python)(std::move(bytes));
  return {Source(relative, std::move(text)), encoding};
}

StoredFile::StoredFile(const Source& checked, const std::filesystem::path& path) : checked_(checked) {
  if (!is_notebook_path(checked.path())) return;
  notebook_ = std::make_unique<NotebookFile>(checked.path(), decode_utf8(read_source_bytes(path)).first);
  if (notebook_->code().text() != checked.text() || notebook_->code().cells() != checked.cells())
    throw FileError("it changed after it was read");
}

}  // namespace torchleak
