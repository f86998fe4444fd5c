// Source text, byte ranges in it, and their lines and columns.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace torchleak {

// Byte offsets; the end is exclusive.
struct Range {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool empty() const { return begin == end; }
  uint32_t size() const { return end - begin; }
  bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
  auto operator<=>(const Range&) const = default;
};

// Both start at 1; columns count Unicode code points.
struct Position {
  uint32_t line = 1;
  uint32_t column = 1;
};

// A notebook's code cell. Its number counts cells of every kind, from 1.
struct NotebookCell {
  uint32_t number = 0;
  Range range;

  bool operator==(const NotebookCell&) const = default;
};

struct CellText {
  uint32_t number = 0;
  std::string_view text;
};

// A position as users see it: in a notebook, lines count within the cell. Elsewhere the cell is 0.
struct Place {
  uint32_t cell = 0;
  uint32_t line = 1;
  uint32_t column = 1;
};

// One file's text as valid UTF-8, with its own line ends and no byte order mark.
class Source {
 public:
  // `path` is relative to the project's root, with forward slashes.
  Source(std::string path, std::string text);
  // A notebook's code as one program. The line end after each cell belongs to none.
  Source(std::string path, const std::vector<CellText>& cells);

  Source renamed(std::string path) const;

  const std::string& path() const { return path_; }
  const std::string& text() const { return text_; }
  std::string_view slice(Range range) const;
  Position position(uint32_t offset) const;
  Place place(uint32_t offset) const;
  const std::vector<NotebookCell>& cells() const { return cells_; }
  // Null outside a notebook.
  const NotebookCell* cell_at(uint32_t offset) const;
  uint32_t line_count() const { return static_cast<uint32_t>(line_starts_.size()); }
  // Without the line end.
  Range line(uint32_t number) const;
  // The blanks that start the line of `offset`.
  std::string_view indentation(uint32_t offset) const;
  // The line end that the file uses first.
  std::string_view line_end() const;

 private:
  std::string path_;
  std::string text_;
  std::vector<uint32_t> line_starts_;
  std::vector<NotebookCell> cells_;
};

inline bool is_utf8_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }
size_t count_code_points(std::string_view text);
bool is_notebook_path(std::string_view path);
// It names a C, C++ or CUDA file.
bool is_header_path(std::string_view path);
bool is_native_path(std::string_view path);

}  // namespace torchleak
