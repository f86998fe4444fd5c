#include "app/project/notebook_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/project/files.h"
#include "app/project/python_json.h"
#include "core/among.h"

namespace torchleak {
namespace {

using Json = nlohmann::ordered_json;

// The library gives no offsets, so the input counts how far it has been read.
struct CountingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at = nullptr;
  const char** furthest = nullptr;

  reference operator*() const { return *at; }
  CountingIterator& operator++() {
    *furthest = ++at;
    return *this;
  }
  bool operator==(const CountingIterator& other) const { return at == other.at; }
};

struct StoredCell {
  std::string type;
  bool is_foreign = false;
  std::string text;
  std::vector<NotebookFile::Piece> pieces;
};

bool is_python(std::string_view language) {
  return language.empty() || language.find("ython") != std::string_view::npos;
}

// Keeps only the sources, since outputs can be huge.
class CellReader : public nlohmann::json_sax<Json> {
 public:
  explicit CellReader(std::string_view json) : json_(json), furthest_(json.data()) {}

  std::vector<StoredCell> read() {
    Json::sax_parse(CountingIterator{std::to_address(json_.begin()), &furthest_},
                    CountingIterator{std::to_address(json_.end()), &furthest_}, this);
    if (!is_python(language_)) throw ForeignFile(fmt::format("a notebook in {}, not Python", language_));
    if (!has_cells_) throw FileError("not a notebook of format 4: it has no list of `cells`");
    return std::move(cells_);
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override {
    if (is_at({"cells", kList})) cells_.emplace_back();
    return enter("{}");
  }
  bool start_array(size_t /*size*/) override {
    has_cells_ = has_cells_ || is_at({"cells"});
    return enter(kList);
  }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(string_t& name) override {
    path_.back() = name == kList ? "" : name;
    // Of a key that a merge has left twice, Jupyter takes the last.
    if (is_at({"cells"})) cells_.clear();
    if (is_at({"cells", kList, "source"})) {
      cells_.back().text.clear();
      cells_.back().pieces.clear();
    }
    return true;
  }
  bool string(string_t& text) override {
    const bool is_in_list = is_at({"cells", kList, "source", kList});
    if (is_in_list || is_at({"cells", kList, "source"})) add_piece(text, is_in_list);
    if (is_at({"cells", kList, "cell_type"})) cells_.back().type = text;
    if (is_at({"cells", kList, "metadata", "vscode", "languageId"}))
      cells_.back().is_foreign = !is_python(text);
    if (is_at({"metadata", "language_info", "name"}) ||
        (is_at({"metadata", "kernelspec", "language"}) && language_.empty()))
      language_ = text;
    return true;
  }
  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    throw FileError(fmt::format("line {} is not valid JSON",
                                std::ranges::count(json_.substr(0, position - 1), '\n') + 1));
  }

 private:
  static constexpr std::string_view kList = "[]";
  static constexpr size_t kMaxDepth = 10'000;

  bool is_at(std::initializer_list<std::string_view> place) const { return std::ranges::equal(path_, place); }

  bool enter(std::string_view step) {
    if (path_.size() == kMaxDepth) throw FileError(fmt::format("nested more than {} levels deep", kMaxDepth));
    path_.emplace_back(step);
    return true;
  }

  bool leave() {
    path_.pop_back();
    return true;
  }

  // The parser has just read the closing quote.
  void add_piece(const std::string& text, bool is_in_list) {
    const auto end = static_cast<size_t>(furthest_ - json_.data()) - 1;
    size_t quote = json_.rfind('"', end - 1);
    while (json_[quote - 1] == '\\') quote = json_.rfind('"', quote - 1);
    StoredCell& cell = cells_.back();
    const auto begin = static_cast<uint32_t>(cell.text.size());
    cell.text += text;
    cell.pieces.push_back({{begin, static_cast<uint32_t>(cell.text.size())},
                           {static_cast<uint32_t>(quote + 1), static_cast<uint32_t>(end)},
                           is_in_list});
  }

  std::string_view json_;
  const char* furthest_;
  std::vector<std::string> path_;
  std::vector<StoredCell> cells_;
  std::string language_;
  bool has_cells_ = false;
};

// Of the character that starts the JSON text: its length there, and in UTF-8.
std::pair<uint32_t, uint32_t> lengths_of_first(std::string_view json) {
  if (json.front() != '\\') return {1, 1};
  if (json[1] != 'u') return {2, 1};
  const unsigned long unit = std::stoul(std::string(json.substr(2, 4)), nullptr, 16);
  if (starts_with_surrogate_pair(json)) return {12, 4};
  return {6, unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3};
}

}  // namespace

NotebookFile::NotebookFile(const std::string& path, std::string json)
    : stored_(path, std::move(json)), code_(path, "") {
  const std::vector<StoredCell> cells = CellReader(as_standard_json(stored_.text())).read();
  std::vector<CellText> texts;
  for (size_t index = 0; index < cells.size(); ++index) {
    if (!is_among(cells[index].type, {"code", "markdown", "raw"}))
      throw FileError(fmt::format("the `cell_type` of cell {} is not code, markdown or raw", index + 1));
    if (cells[index].type == "code" && !cells[index].is_foreign)
      texts.push_back({static_cast<uint32_t>(index + 1), cells[index].text});
  }
  code_ = Source(path, texts);
  require_within_limit(code_.text().size());
  for (const NotebookCell& cell : code_.cells()) {
    for (Piece piece : cells[cell.number - 1].pieces) {
      piece.code = {cell.range.begin + piece.code.begin, cell.range.begin + piece.code.end};
      pieces_.push_back(piece);
    }
  }
}

const NotebookFile::Piece& NotebookFile::piece_at(uint32_t offset) const {
  const auto next =
      std::ranges::upper_bound(pieces_, offset, {}, [](const Piece& piece) { return piece.code.begin; });
  return next == pieces_.begin() ? *next : *(next - 1);
}

uint32_t NotebookFile::stored_offset(const Piece& piece, uint32_t offset) const {
  uint32_t stored = piece.stored.begin;
  for (uint32_t code = piece.code.begin; code < offset && stored < piece.stored.end;) {
    const auto [stored_length, code_length] = lengths_of_first(stored_.slice({stored, piece.stored.end}));
    stored += stored_length;
    code += code_length;
  }
  return stored;
}

Location NotebookFile::stored_location(Range in_code) const {
  if (pieces_.empty()) return {&stored_, {}};
  return {&stored_,
          {stored_offset(piece_at(in_code.begin), in_code.begin),
           stored_offset(piece_at(in_code.end), in_code.end)}};
}

std::vector<Edit> NotebookFile::stored_edits(std::span<const Edit> edits) const {
  std::vector<Edit> stored;
  for (const auto& [location, text] : edits) {
    const Piece& piece = piece_at(location.range.begin);
    const std::string_view indentation = stored_.indentation(piece.stored.begin);
    const bool has_own_line = stored_.position(piece.stored.begin).column == indentation.size() + 2;
    std::string escaped;
    for (const char letter : text) {
      if (letter != '"' && letter != '\\' && static_cast<unsigned char>(letter) >= ' ') {
        escaped += letter;
        continue;
      }
      const std::string quoted = Json(std::string(1, letter)).dump();
      escaped += quoted.substr(1, quoted.size() - 2);
      // Jupyter stores a string for each line, and would rewrite anything else.
      if (letter == '\n' && piece.is_in_list)
        escaped += has_own_line ? fmt::format("\",{}{}\"", stored_.line_end(), indentation) : "\", \"";
    }
    stored.push_back({stored_location(location.range), escaped});
  }
  return stored;
}

}  // namespace torchleak
