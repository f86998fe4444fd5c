#include "app/native/scan.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <utility>

#include "core/among.h"
#include "core/scanner.h"

namespace torchleak {
namespace {

std::string_view included_name(std::string_view rest) {
  const size_t open = rest.find_first_not_of(" \t");
  if (open == std::string_view::npos || (rest[open] != '"' && rest[open] != '<')) return {};
  return rest.substr(open + 1, rest.find_first_of("\">\r\n", open + 1) - open - 1);
}

// Lines that end in a backslash belong to it.
size_t end_of_directive(std::string_view text, size_t at) {
  while ((at = text.find_first_of("\r\n", at)) != std::string_view::npos && text[at - 1] == '\\')
    at += text.substr(at).starts_with("\r\n") ? 2 : 1;
  return std::min(at, text.size());
}

void sort_words(Words& words) {
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
}

// These take parentheses in a declaration without being its name.
bool is_specifier(std::string_view word) {
  return is_among(word, {"__align__", "__attribute__", "__cluster_dims__", "__declspec", "__launch_bounds__",
                         "alignas", "decltype", "noexcept", "requires", "throw"});
}

// It may begin with the project's name.
bool is_cuda_switch(std::string_view word) {
  if (word.ends_with("_TOOLKIT")) word.remove_suffix(std::string_view("_TOOLKIT").size());
  const auto is_it = [&](std::string_view ending) {
    if (!word.ends_with(ending)) return false;
    const std::string_view project = word.substr(0, word.size() - ending.size());
    return project.empty() ||
           (project.find('_') == project.size() - 1 && !is_among(project, {"NO_", "NOT_", "DONT_"}));
  };
  static constexpr std::array kEndings{"CUDA_ENABLED", "ENABLE_CUDA", "ENABLE_GPU", "GOOGLE_CUDA",
                                       "HAS_CUDA",     "HAVE_CUDA",   "HAVE_GPU",   "USE_CUDA",
                                       "USE_GPU",      "WITH_CUDA",   "WITH_GPU"};
  return std::ranges::any_of(kEndings, is_it);
}

// What has been read of a declaration outside any function.
struct Declaration {
  size_t begin = 0;
  Words words;
  Words calls;
  Words released;
  // The last word before a parenthesis, and the one that qualifies it.
  std::string_view function;
  std::string_view qualifier;
  // The last word before any initializer.
  std::string_view variable;
  std::string_view class_name;
  int parentheses = 0;
  int template_brackets = 0;
  bool names_a_class = false;
  bool has_initializer = false;
  // Of a constructor's members, or of a class's bases.
  bool has_colon = false;

  bool has(std::string_view word) const { return std::ranges::count(words, word) > 0; }
};

class DefinitionFinder {
 public:
  DefinitionFinder(std::string_view text, const std::vector<std::string>& destroying_words)
      : text_(text), scanner_(text, Dialect::Cpp), destroying_words_(destroying_words) {
    scan_.definitions.emplace_back();
  }

  Scan scan() {
    for (Token token; (token = scanner_.take()).kind != TokenKind::End;) {
      const char letter = text_[token.range.begin];
      const bool is_in_directive = token.range.begin < directive_end_;
      if (token.kind == TokenKind::Word) {
        word(scanner_.text_of(token), is_in_directive);
      } else if (token.kind != TokenKind::Sign || is_in_directive || letter < ' ') {
        continue;
      } else if (letter == '#') {
        directive();
      } else {
        if (depth_ > 0) {
          sign_in_braces(letter);
        } else {
          sign(letter);
        }
        last_sign_ = letter;
      }
    }
    if (depth_ > 0) close_braces();
    end_declaration();
    for (Definition& definition : scan_.definitions) {
      sort_words(definition.words);
      sort_words(definition.calls);
      sort_words(definition.released);
    }
    sort_words(scan_.classes);
    return std::move(scan_);
  }

 private:
  std::string_view next_in_directive() {
    if (scanner_.next_kind() == TokenKind::Blank) scanner_.take();
    return scanner_.next_kind() == TokenKind::Word ? scanner_.text_of(scanner_.take()) : std::string_view();
  }

  void directive() {
    directive_end_ = end_of_directive(text_, scanner_.offset());
    const std::string_view name = next_in_directive();
    is_in_macro_ = name == "define";
    is_in_condition_ = name.starts_with("if") || name.starts_with("elif");
    if (is_in_macro_)
      scan_.definitions.push_back({.kind = Definition::Kind::Macro, .name = next_in_directive()});
    if (name == "include" && !included_name(scanner_.rest()).empty())
      scan_.includes.push_back(included_name(scanner_.rest()));
    // Each arm may open a brace that only one closes.
    if (name.starts_with("if")) depths_at_conditions_.push_back(depth_);
    if (depths_at_conditions_.empty()) return;
    if (name.starts_with("el") && depth_ > 0) {
      depth_ = depths_at_conditions_.back();
      if (depth_ == 0) close_braces();
    }
    if (name == "endif") depths_at_conditions_.pop_back();
  }

  void word(std::string_view word, bool is_in_directive) {
    if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) return;
    const size_t next = text_.find_first_not_of(" \t\r\n", scanner_.offset());
    const bool is_called = next != std::string_view::npos && (text_[next] == '(' || text_[next] == '<');
    const auto add_to = [&](auto& holder) {
      holder.words.push_back(word);
      if (is_called) holder.calls.push_back(word);
    };
    if (is_in_directive) {
      if (is_in_macro_) add_to(scan_.definitions.back());
      if (is_in_condition_ && is_cuda_switch(word)) scan_.cuda_switches.push_back(word);
      return;
    }
    if (open_.words.empty()) open_.begin = scanner_.offset() - word.size();
    if (word != "delete" || last_sign_ != '=') add_to(open_);
    if (is_in_release_) open_.released.push_back(word);
    is_in_release_ |= is_in_body_ && (is_called || word == "delete") && may_say_any(word, destroying_words_);
    if (is_in_body_ && word == "static") local_static_ = open_.words.size();
    if (depth_ == 0) declared_word(word);
    qualifier_ = last_sign_ == ':' || last_sign_ == '~' ? qualifier_ : std::string_view();
    if (open_.template_brackets == 0) last_word_ = word;
    last_sign_ = 0;
  }

  void declared_word(std::string_view word) {
    if (open_.parentheses > 0 || open_.template_brackets > 0 || open_.has_initializer || open_.has_colon)
      return;
    open_.variable = word;
    if (is_among(word, {"class", "struct", "union"})) {
      open_.names_a_class = true;
      open_.function = {};
    } else if (open_.names_a_class && word != "final") {
      open_.class_name = word;
    }
  }

  void sign(char letter) {
    if (letter == '(' && open_.parentheses++ == 0) name_function();
    if (letter == ')' && open_.parentheses > 0) --open_.parentheses;
    if (letter == '{') return open_braces();
    if (open_.parentheses > 0) return;
    if (letter == ';' || letter == '}') end_declaration();
    if (letter == '}' && !classes_.empty()) classes_.pop_back();
    if (last_word_ == "operator" || open_.has_initializer) return;
    if (letter == '<') ++open_.template_brackets;
    if (letter == '>' && open_.template_brackets > 0) --open_.template_brackets;
    if (open_.template_brackets > 0) return;
    if (letter == '=') open_.has_initializer = true;
    if (letter == ':') colon();
  }

  void colon() {
    if (scanner_.rest().starts_with(':')) {
      scanner_.take();
      qualifier_ = last_word_;
    } else if (is_among(last_word_, {"private", "protected", "public"})) {
      end_declaration();
    } else {
      open_.has_colon = true;
    }
  }

  void name_function() {
    const bool follows_a_name = last_sign_ != ')' && !is_specifier(last_word_);
    if (!follows_a_name || open_.has_colon || open_.has_initializer || open_.template_brackets > 0) return;
    open_.function = last_word_;
    open_.qualifier = qualifier_;
  }

  void open_braces() {
    const bool sets_a_member =
        open_.has_colon && !open_.function.empty() && (last_sign_ == 0 || last_sign_ == '>');
    const bool holds_values = open_.parentheses > 0 || open_.has_initializer || sets_a_member;
    const bool is_class = open_.names_a_class && open_.function.empty();
    const bool is_namespace =
        open_.has("namespace") || (!open_.words.empty() && open_.words.back() == "extern");
    if (!holds_values && (is_class || is_namespace)) {
      classes_.push_back(is_class ? std::optional(open_.class_name) : std::nullopt);
      if (is_class) {
        std::erase(open_.words, open_.class_name);
        scan_.classes.push_back(open_.class_name);
      }
      open_.variable = {};
      return end_declaration();
    }
    depth_ = 1;
    is_in_body_ = !holds_values && !open_.function.empty();
    is_on_device_ = (open_.has("__global__") || open_.has("__device__")) && !open_.has("__host__");
    if (is_in_body_) forget_declared_name();
  }

  void sign_in_braces(char letter) {
    if (local_static_ != 0 && std::string_view(";={(").find(letter) != std::string_view::npos) {
      const auto first = open_.words.begin() + static_cast<std::ptrdiff_t>(std::exchange(local_static_, 0));
      add_static(open_.words.back(), {first, open_.words.end()});
    }
    is_in_release_ &= letter != ';';
    if (letter == '{') ++depth_;
    if (letter == '}' && --depth_ == 0) close_braces();
  }

  void close_braces() {
    if (!std::exchange(is_in_body_, false)) return;
    Declaration closed = std::exchange(open_, {});
    local_static_ = 0;
    last_word_ = qualifier_ = {};
    const Range range{static_cast<uint32_t>(closed.begin), scanner_.offset()};
    if (is_on_device_) return scan_.definitions.push_back({.kind = Definition::Kind::Kernel, .range = range});
    scan_.definitions.push_back({.kind = Definition::Kind::Function,
                                 .name = closed.function,
                                 .owner = closed.qualifier.empty() ? innermost_class() : closed.qualifier,
                                 .range = range,
                                 .words = std::move(closed.words),
                                 .calls = std::move(closed.calls),
                                 .released = std::move(closed.released)});
  }

  std::string_view innermost_class() const { return classes_.empty() ? "" : classes_.back().value_or(""); }

  void forget_declared_name() {
    for (const std::string_view word : {open_.function, open_.qualifier}) {
      std::erase(open_.words, word);
      std::erase(open_.calls, word);
    }
    // The macro that defines it may have words of its own.
    const bool is_macro =
        std::ranges::none_of(open_.function, [](char letter) { return letter >= 'a' && letter <= 'z'; });
    if (is_macro || open_.words.empty() ||
        open_.begin == static_cast<size_t>(open_.function.data() - text_.data())) {
      if (open_.function != innermost_class()) open_.words.push_back(open_.function);
    }
  }

  void add_static(std::string_view name, Words type) {
    sort_words(type);
    if (!has_word(type, "constexpr") && !has_word(type, "using") && !has_word(type, "typedef"))
      scan_.statics.push_back({name, std::move(type)});
  }

  void end_declaration() {
    const bool is_in_class = !classes_.empty() && classes_.back().has_value();
    if (!open_.function.empty()) {
      forget_declared_name();
    } else if (!open_.variable.empty() && (!is_in_class || open_.has("static"))) {
      add_static(open_.variable, open_.words);
    }
    Definition& file_scope = scan_.definitions.front();
    file_scope.words.insert(file_scope.words.end(), open_.words.begin(), open_.words.end());
    if (open_.has_initializer || open_.function.empty() || open_.has(open_.function))
      file_scope.calls.insert(file_scope.calls.end(), open_.calls.begin(), open_.calls.end());
    open_ = {};
    last_word_ = qualifier_ = {};
  }

  std::string_view text_;
  Scanner scanner_;
  const std::vector<std::string>& destroying_words_;
  Scan scan_;
  Declaration open_;
  // The open namespaces have no name here.
  std::vector<std::optional<std::string_view>> classes_;
  // Of braces in a body or an initializer.
  int depth_ = 0;
  std::vector<int> depths_at_conditions_;
  bool is_in_body_ = false;
  bool is_on_device_ = false;
  bool is_in_release_ = false;
  size_t directive_end_ = 0;
  bool is_in_macro_ = false;
  bool is_in_condition_ = false;
  // Where the words of a local static begin.
  size_t local_static_ = 0;
  std::string_view last_word_;
  std::string_view qualifier_;
  // 0 after a word.
  char last_sign_ = 0;
};

}  // namespace

Scan scan_native(std::string_view text, const std::vector<std::string>& destroying_words) {
  return DefinitionFinder(text, destroying_words).scan();
}

bool may_say_any(std::string_view word, const std::vector<std::string>& verbs) {
  return std::ranges::any_of(verbs, [&](const std::string& verb) {
    return !std::ranges::search(word, verb, {}, [](char letter) {
              return static_cast<char>(letter | ' ');
            }).empty();
  });
}

}  // namespace torchleak
