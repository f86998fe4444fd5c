#include "checks/fingerprint.h"

#include <fmt/core.h>

#include <cctype>

#include "core/scanner.h"

namespace torchleak {
namespace {

// 64-bit FNV-1a. Stored baselines depend on it, so it must never change.
uint64_t hash(std::string_view text) {
  uint64_t state = 0xcbf29ce484222325;
  for (const char byte : text) state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return state;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_ascii_word_letter(char letter) {
  return is_word_letter(letter) && static_cast<unsigned char>(letter) < 0x80;
}

void drop_string_prefix(std::string& code) {
  const size_t start = code.find_last_not_of("bfrtu") + 1;
  if (code.size() - start <= 2 && (start == 0 || !is_ascii_word_letter(code[start - 1]))) code.resize(start);
}

// In lower case, without comments, escapes, quotes and their prefixes.
std::string bare_code(std::string_view statement, Dialect dialect) {
  std::string code;
  Scanner scanner(statement, dialect, Quoting::Plain);
  bool follows_string = false;
  for (Token token; (token = scanner.take()).kind != TokenKind::End;) {
    const bool is_string = token.kind == TokenKind::String;
    if (is_string && !follows_string) drop_string_prefix(code);
    follows_string = is_string;
    const std::string_view text = scanner.text_of(token);
    if (token.kind == TokenKind::Comment) {
      // Stored fingerprints leave out the byte that ends a comment's line.
      if (!text.starts_with("/*")) scanner.take();
      continue;
    }
    for (size_t at = 0; at < text.size(); ++at) {
      if (is_string && text[at] == '\\') {
        ++at;
      } else if (text[at] != '"' && text[at] != '\'') {
        code += static_cast<char>(std::tolower(static_cast<unsigned char>(text[at])));
      }
    }
  }
  return code;
}

// Leaves out all else that formatters change: blanks, parentheses, commas, and the spelling of numbers.
std::string tokens_of(std::string_view statement, Dialect dialect) {
  const std::string code = bare_code(statement, dialect);
  std::string tokens;
  for (size_t at = 0; at < code.size();) {
    const bool is_in_word = at > 0 && is_ascii_word_letter(code[at - 1]);
    if (!is_in_word && (is_digit(code[at]) || (code[at] == '.' && is_digit(code[at + 1])))) {
      char* rest = nullptr;
      tokens += fmt::format("{:.17g}", std::strtod(&code[at], &rest));
      at = static_cast<size_t>(rest - code.data());
    } else {
      if (std::string_view(" \t\f\r\n\\(){},;").find(code[at]) == std::string_view::npos) tokens += code[at];
      ++at;
    }
  }
  return tokens;
}

}  // namespace

void add_fingerprints(std::span<const Unit* const> units, std::vector<Finding>& findings) {
  std::unordered_map<const Source*, const ir::File*> files;
  for (const Unit* unit : units) files[&unit->source] = &unit->ir;
  std::unordered_map<std::string, int> occurrences;
  for (Finding& finding : findings) {
    const auto& [source, range] = finding.location;
    const ir::Function& function = files[source]->function_at(range);
    const ir::Statement* statement = function.statement_at(range);
    const std::string key =
        fmt::format("{}\n{}\n{}\n{}", finding.rule, source->path(), function.qualified_name.text(),
                    tokens_of(source->slice(statement != nullptr ? statement->header : range),
                              is_native_path(source->path()) ? Dialect::Cpp : Dialect::Python));
    finding.fingerprint = fmt::format("{:016x}", hash(fmt::format("{}\n{}", key, occurrences[key]++)));
  }
}

}  // namespace torchleak
