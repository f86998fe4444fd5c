// Frames do not depend on how the bytes arrive, and no message harms the open documents.
#include "app/lsp/documents.h"
#include "app/lsp/transport.h"
#include "tests/fuzz/fuzz.h"

namespace {

using namespace torchleak::lsp;

std::vector<std::string> bodies_in(std::string_view rest, size_t chunk) {
  FrameReader reader([&](std::span<char> buffer) {
    const size_t count = rest.copy(buffer.data(), std::min(chunk, buffer.size()));
    rest.remove_prefix(count);
    return count;
  });
  std::vector<std::string> bodies;
  while (const std::optional<Frame> frame = reader.next()) bodies.push_back(frame->body);
  return bodies;
}

void apply(const std::string& body, Documents& documents) {
  const Json message = parse_message(body);
  const Json& method = member(message, "/method");
  const Json& params = member(message, "/params");
  const auto unit = static_cast<ColumnUnit>(body.size() % 3);
  if (method == "textDocument/didOpen") documents.open(params);
  if (method == "textDocument/didChange") documents.change(params, unit);
  if (method == "notebookDocument/didOpen") documents.open_notebook(params);
  if (method == "notebookDocument/didChange") documents.change_notebook(params, unit);
  if (method == "notebookDocument/didClose") documents.close_notebook(params);
}

}  // namespace

void try_input(const std::string& bytes) {
  const std::vector<std::string> bodies = bodies_in(bytes, SIZE_MAX);
  require(bodies == bodies_in(bytes, 61));
  Documents documents;
  for (const std::string& body : bodies) {
    try {
      apply(body, documents);
    } catch (const ProtocolError&) {
      continue;
    } catch (const Json::exception&) {
      continue;
    }
  }
  for (const auto& [path, source] : documents.buffers())
    require(
        to_json(*source, {0, static_cast<uint32_t>(source->text().size())}, ColumnUnit::Utf16).is_object());
}
