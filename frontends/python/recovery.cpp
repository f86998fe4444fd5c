#include "frontends/python/recovery.h"

#include <algorithm>
#include <span>

#include "frontends/python/layout.h"
#include "frontends/python/simplify.h"

namespace torchleak::python {
namespace {

// A piece that does not parse alone may only have been cut inside a string or brackets.
constexpr size_t kMaxJoinedPieces = 64;
constexpr int kMaxClassNesting = 8;
constexpr size_t kMaxSuspects = 100;

bool continues_a_statement(std::string_view line) {
  return line.find_first_of(")]}") == 0 ||
         std::ranges::any_of(std::array{"else", "elif", "except", "finally"},
                             [&](const char* word) { return leading_word(line) == word; });
}

// As in `return a, *[b]`.
size_t length_of_doubtful_star(std::string_view line, size_t at) {
  if (!line.substr(at).starts_with("*[") && !line.substr(at).starts_with("*(")) return 0;
  const std::string_view lead = line.substr(0, line.find_last_not_of(' ', at - 1) + 1);
  const auto ends_lead = [&](const char* end) { return lead.ends_with(end); };
  return std::ranges::any_of(std::array{",", "=", "return", "yield"}, ends_lead) ? 1 : 0;
}

// As in `def f() -> G[T]: x[i] = 1`, where the grammar takes the body for a bound of the type.
size_t length_of_return_type(std::string_view line, size_t at) {
  constexpr size_t kLongest = 200;
  if (!line.substr(at).starts_with("->")) return 0;
  const size_t bracket = line.substr(at, kLongest).find("]:");
  return bracket == std::string_view::npos ? 0 : bracket + 1;
}

// The grammar rejects some valid lines that parse, and mean nearly the same, with one part left out.
bool blank_doubtful_parts(std::string& text, const std::vector<Range>& errors) {
  bool has_changed = false;
  size_t done = 0;
  for (const Range error : errors) {
    if (error.begin < done) continue;
    const size_t start = text.rfind('\n', error.begin) + 1;
    done = std::min(text.find('\n', error.begin), text.size());
    for (size_t at = start + 1; at < done; ++at) {
      const std::string_view line = std::string_view(text).substr(start, done - start);
      const size_t length =
          length_of_doubtful_star(line, at - start) + length_of_return_type(line, at - start);
      text.replace(at, length, length, ' ');
      has_changed |= length > 0;
    }
  }
  return has_changed;
}

class Repair {
 public:
  // With `suspects`, it looks only there, and the result needs checking.
  Repair(std::string& text, std::vector<Diagnostic>& diagnostics, std::span<const Range> suspects = {})
      : text_(text), diagnostics_(diagnostics), suspects_(suspects) {}

  // Blanks the broken ones among the statements of `range`, which are all indented alike.
  void suite(Range range, int depth) {
    const std::vector<uint32_t> cuts = statement_starts(range);
    for (size_t first = 0; first + 1 < cuts.size();) {
      const Range piece{cuts[first], cuts[first + 1]};
      const std::optional<uint32_t> error =
          is_worth_parsing(piece, depth) ? first_error(piece) : std::nullopt;
      size_t last = first + 1;
      if (error) {
        last = end_of_valid_run(cuts, first);
        if (last == first + 1) broken(piece, *error, depth);
      }
      first = last;
    }
  }

 private:
  std::string_view slice(Range range) const {
    return std::string_view(text_).substr(range.begin, range.size());
  }

  // To parse a whole class would only show again that it is broken, so its members are tried at once.
  bool is_worth_parsing(Range piece, int depth) {
    if (suspects_.empty()) return true;
    if (std::ranges::none_of(
            suspects_, [&](Range error) { return error.begin <= piece.end && piece.begin <= error.end; }))
      return false;
    const Range body = depth < kMaxClassNesting ? body_of(piece, "class") : Range();
    if (!body.empty()) suite(body, depth + 1);
    return body.empty();
  }

  template <typename Visit>
  void for_each_code_line(Range range, Visit visit) const {
    for (uint32_t begin = range.begin; begin < range.end;) {
      const auto end = static_cast<uint32_t>(std::min<size_t>(text_.find('\n', begin), range.end));
      const std::string_view line = slice({begin, end});
      const size_t indent = line.find_first_not_of(" \t\r\f");
      if (indent != std::string_view::npos && line[indent] != '#') visit(begin, indent, line.substr(indent));
      begin = end + 1;
    }
  }

  std::vector<uint32_t> statement_starts(Range range) const {
    std::vector<uint32_t> cuts;
    size_t level = 0;
    bool after_decorator = false;
    for_each_code_line(range, [&](uint32_t begin, size_t indent, std::string_view code) {
      if (cuts.empty()) level = indent;
      if (indent != level || (!cuts.empty() && continues_a_statement(code))) return;
      if (!after_decorator) cuts.push_back(begin);
      after_decorator = code.starts_with('@');
    });
    cuts.push_back(range.end);
    return cuts;
  }

  std::optional<uint32_t> first_error(Range piece) const {
    const bool is_indented = text_[piece.begin] == ' ' || text_[piece.begin] == '\t';
    const std::string header = is_indented ? "if 1:\n" : "";
    const SyntaxTree tree = parse(header + std::string(slice(piece)) + "\n");
    if (tree.errors.empty()) return std::nullopt;
    const Range narrowest = std::ranges::min(tree.errors, {}, &Range::size);
    const auto skipped = static_cast<uint32_t>(header.size());
    const uint32_t offset = piece.begin + std::max(narrowest.begin, skipped) - skipped;
    return std::min(offset, piece.end - 1);
  }

  size_t end_of_valid_run(const std::vector<uint32_t>& cuts, size_t first) const {
    const size_t furthest = std::min(first + kMaxJoinedPieces, cuts.size() - 1);
    LogicalLines lines(slice({0, cuts[furthest]}));
    lines.skip_to(cuts[first]);
    uint32_t line_end = 0;
    for (size_t last = first + 2; last <= furthest; ++last) {
      while (lines.seek() && lines.offset() < cuts[last - 1]) line_end = lines.take_statement().end;
      // A cut between logical lines has broken nothing, and each attempt is a parse.
      if (line_end <= cuts[last - 1]) break;
      const std::string_view added = slice({cuts[last - 1], cuts[last]});
      const bool can_close = added.find_first_of(")]}\"'") != std::string_view::npos;
      if (can_close && !first_error({cuts[first], cuts[last]})) return last;
    }
    return first + 1;
  }

  // The part after a definition's header line, or nothing if `piece` starts with another keyword.
  Range body_of(Range piece, std::string_view keyword) const {
    std::optional<size_t> level;
    Range body;
    bool is_other = false;
    for_each_code_line(piece, [&](uint32_t begin, size_t indent, std::string_view code) {
      if (is_other || !body.empty()) return;
      if (level) {
        if (indent > *level) body = {begin, piece.end};
      } else if (!code.starts_with('@')) {
        is_other = leading_word(code.substr(code.starts_with("async ") ? 6 : 0)) != keyword;
        level = indent;
      }
    });
    return body;
  }

  void replace_code(Range range, std::string_view stand_in) {
    const size_t code = std::min<size_t>(text_.find_first_not_of(" \t", range.begin), range.end);
    std::replace_if(
        text_.begin() + static_cast<ptrdiff_t>(code), text_.begin() + range.end,
        [](char letter) { return letter != '\n'; }, ' ');
    if (code + stand_in.size() <= range.end) text_.replace(code, stand_in.size(), stand_in);
  }

  void broken(Range piece, uint32_t error, int depth) {
    if (const Range body = body_of(piece, "class"); !body.empty() && depth < kMaxClassNesting) {
      suite(body, depth + 1);
      if (!first_error(piece)) return;
    }
    diagnostics_.push_back({.offset = error, .message = "syntax error; the code around it was not checked"});
    // A function that only raises counts as unknown code. It keeps its place, so the file's other runs still
    // hold.
    if (const Range body = body_of(piece, "def"); !body.empty()) {
      replace_code(body, "raise\n");
      if (!first_error(piece)) return;
    }
    // The enclosing class must keep a body.
    replace_code(piece, "0");
  }

  std::string& text_;
  std::vector<Diagnostic>& diagnostics_;
  std::span<const Range> suspects_;
};

}  // namespace

SyntaxTree parse_with_recovery(const Source& source, std::vector<Diagnostic>& diagnostics, LastParse* last) {
  std::string text = simplified(source, diagnostics);
  SyntaxTree tree = parse(text, last);
  if (blank_doubtful_parts(text, tree.errors)) tree = parse(text, last);
  if (!tree.errors.empty() && tree.errors.size() <= kMaxSuspects) {
    std::string repaired = text;
    std::vector<Diagnostic> found;
    Repair(repaired, found, tree.errors).suite({0, static_cast<uint32_t>(text.size())}, 0);
    if (SyntaxTree quick = parse(repaired, last); quick.errors.empty()) {
      diagnostics.insert(diagnostics.end(), found.begin(), found.end());
      tree = std::move(quick);
    }
  }
  if (!tree.errors.empty()) {
    const uint32_t first_error = tree.errors.front().begin;
    Repair(text, diagnostics).suite({0, static_cast<uint32_t>(text.size())}, 0);
    if (diagnostics.empty()) diagnostics.push_back({.offset = first_error, .message = "syntax error"});
    tree = parse(text, last);
  }
  if (tree.too_deep_at) {
    diagnostics.push_back(
        {.offset = *tree.too_deep_at,
         .message = "code nested more than " + std::to_string(kMaxNesting) + " levels deep was not checked"});
  }
  return tree;
}

}  // namespace torchleak::python
