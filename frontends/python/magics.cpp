#include "frontends/python/magics.h"

#include <algorithm>

#include "core/among.h"
#include "frontends/python/layout.h"

namespace torchleak::python {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

// IPython runs `pip install x` as `%pip install x`. No Python statement has this form.
bool is_bare_magic(std::string_view line) {
  const std::string_view word = leading_word(line);
  if (!is_among(word, {"cat", "cd", "conda", "cp", "env", "load_ext", "ls", "mamba", "matplotlib", "mkdir",
                       "mv", "pip", "rm", "run", "uv"}))
    return false;
  const std::string_view rest = after_blanks(line.substr(word.size()));
  if (rest.empty() || rest.size() + word.size() == line.size() || rest.substr(1).starts_with('='))
    return false;
  return is_word_letter(rest.front()) || std::string_view("-./~\"'$").find(rest.front()) != kNowhere;
}

bool asks_for_help(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  return line.ends_with('?') && line.find_first_of("#\"'") == kNowhere;
}

// Where the magic starts in `files = !ls`.
size_t assigned_magic(std::string_view line) {
  const size_t sign = line.find('=');
  if (sign == kNowhere || line.find_first_of("#\"'({") < sign) return kNowhere;
  const std::string_view value = after_blanks(line.substr(sign + 1));
  return value.starts_with('!') || value.starts_with('%') ? line.size() - value.size() : kNowhere;
}

// The length of a `%time` that has a simple statement after it, else 0.
size_t timer_length(std::string_view magic) {
  const std::string_view name = leading_word(magic.substr(1));
  const std::string_view code = after_blanks(magic.substr(1 + name.size()));
  const bool is_simple =
      !leading_word(code).empty() &&
      !is_among(leading_word(code), {"async", "class", "def", "for", "if", "while", "with"});
  return magic.starts_with('%') && is_among(name, {"time", "timeit", "prun", "memit"}) && is_simple
             ? magic.size() - code.size()
             : 0;
}

class CellMasker {
 public:
  explicit CellMasker(std::string_view original) : original_(original), text_(original), lines_(original) {}

  std::string mask() {
    for (bool is_first = true; lines_.seek(); is_first = false) {
      const size_t begin = lines_.offset();
      const std::string_view line = original_.substr(begin, line_end(begin) - begin);
      if (is_first && line.starts_with("%%") &&
          !is_among(leading_word(line.substr(2)),
                    {"capture", "debug", "memit", "prun", "time", "timeit", "torchleak"})) {
        overwrite(0, original_.size(), "");
        break;
      }
      mask_line(begin, line);
    }
    return std::move(text_);
  }

 private:
  size_t line_end(size_t from) const {
    return std::min(original_.find_first_of("\r\n", from), original_.size());
  }

  size_t end_of_continued_line(size_t from) const {
    size_t end = line_end(from);
    while (end < original_.size() && original_[end - 1] == '\\')
      end = line_end(end + (original_.substr(end).starts_with("\r\n") ? 2 : 1));
    return end;
  }

  void overwrite(size_t begin, size_t end, std::string_view filler) {
    for (size_t at = begin; at < end; ++at) {
      if (text_[at] != '\n' && text_[at] != '\r')
        text_[at] = at - begin < filler.size() ? filler[at - begin] : ' ';
    }
    lines_.skip_to(static_cast<uint32_t>(end));
  }

  void mask_line(size_t begin, std::string_view line) {
    const bool is_whole = line.find_first_of("%!?") == 0 || asks_for_help(line) || is_bare_magic(line);
    const size_t start = is_whole ? 0 : assigned_magic(line);
    const size_t timer = start == kNowhere ? 0 : timer_length(line.substr(start));
    if (timer > 0) overwrite(begin + start, begin + start + timer, is_whole ? "0;" : "");
    if (start == kNowhere || timer > 0) {
      lines_.take_statement();
    } else {
      // A block must keep a statement.
      overwrite(begin + start, end_of_continued_line(begin), "0");
    }
  }

  std::string_view original_;
  std::string text_;
  LogicalLines lines_;
};

}  // namespace

std::string without_magics(const Source& source) {
  std::string text = source.text();
  for (const NotebookCell& cell : source.cells())
    text.replace(cell.range.begin, cell.range.size(), CellMasker(source.slice(cell.range)).mask());
  return text;
}

}  // namespace torchleak::python
