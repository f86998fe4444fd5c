#include "core/source.h"

#include <algorithm>

#include "core/file_ending.h"

namespace torchleak {
namespace {

std::string joined(const std::vector<CellText>& cells) {
  std::string text;
  for (const CellText& cell : cells) text.append(cell.text).append("\n");
  return text;
}

}  // namespace

Source::Source(std::string path, std::string text)
    : path_(std::move(path)), text_(std::move(text)), line_starts_{0} {
  for (uint32_t offset = 0; offset < text_.size(); ++offset) {
    if (text_[offset] == '\n' || (text_[offset] == '\r' && text_[offset + 1] != '\n')) {
      line_starts_.push_back(offset + 1);
    }
  }
}

Source::Source(std::string path, const std::vector<CellText>& cells)
    : Source(std::move(path), joined(cells)) {
  uint32_t begin = 0;
  for (const auto& [number, text] : cells) {
    cells_.push_back({number, {begin, begin + static_cast<uint32_t>(text.size())}});
    begin = cells_.back().range.end + 1;
  }
}

Source Source::renamed(std::string path) const {
  Source copy = *this;
  copy.path_ = std::move(path);
  return copy;
}

std::string_view Source::slice(Range range) const {
  return std::string_view(text_).substr(std::min<size_t>(range.begin, text_.size()), range.size());
}

Position Source::position(uint32_t offset) const {
  const auto next = std::ranges::upper_bound(line_starts_, offset);
  return {.line = static_cast<uint32_t>(next - line_starts_.begin()),
          .column = static_cast<uint32_t>(count_code_points(slice({*(next - 1), offset})) + 1)};
}

const NotebookCell* Source::cell_at(uint32_t offset) const {
  const auto next =
      std::ranges::upper_bound(cells_, offset, {}, [](const NotebookCell& cell) { return cell.range.begin; });
  return next == cells_.begin() ? nullptr : &*(next - 1);
}

Place Source::place(uint32_t offset) const {
  const NotebookCell* cell = cell_at(offset);
  const auto [line, column] = position(cell == nullptr ? offset : std::min(offset, cell->range.end));
  if (cell == nullptr) return {0, line, column};
  return {cell->number, line - position(cell->range.begin).line + 1, column};
}

Range Source::line(uint32_t number) const {
  const uint32_t begin = line_starts_[number - 1];
  uint32_t end = number < line_starts_.size() ? line_starts_[number] : static_cast<uint32_t>(text_.size());
  while (end > begin && (text_[end - 1] == '\n' || text_[end - 1] == '\r')) --end;
  return {begin, end};
}

std::string_view Source::indentation(uint32_t offset) const {
  const std::string_view text = slice(line(position(offset).line));
  return text.substr(0, text.find_first_not_of(" \t"));
}

std::string_view Source::line_end() const {
  if (line_starts_.size() == 1) return "\n";
  return slice({line(1).end, line_starts_[1]});
}

bool is_notebook_path(std::string_view path) { return has_ending(path, {".ipynb"}); }

bool is_header_path(std::string_view path) {
  return has_ending(path, {".cuh", ".h", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tpp"});
}

bool is_native_path(std::string_view path) {
  return has_ending(path, {".c", ".cc", ".cpp", ".cxx", ".cu"}) || is_header_path(path);
}

size_t count_code_points(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, is_utf8_continuation));
}

}  // namespace torchleak
