#include "checks/fingerprint.h"

#include <fmt/core.h>

#include <cctype>

namespace torchleak {
namespace {

// 64-bit FNV-1a. Stored baselines depend on it, so it must never change.
uint64_t hash(std::string_view text) {
  uint64_t state = 0xcbf29ce484222325;
  for (const char byte : text) state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return state;
}

// Leaves out what formatters change: blanks, comments, the kind of quote and trailing commas.
std::string tokens_of(std::string_view statement, bool is_native) {
  std::string tokens;
  char quote = 0;
  for (size_t at = 0; at < statement.size(); ++at) {
    const char letter = statement[at];
    if (quote != 0) {
      if (letter == quote) quote = 0;
      if (letter == '\\' && at + 1 < statement.size()) ++at;
      if (quote != 0 && statement[at] != '\r') tokens += statement[at];
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
      tokens += '"';
    } else if (is_native && statement.substr(at).starts_with("/*")) {
      at = std::min(statement.find("*/", at + 2), statement.size()) + 1;
    } else if (statement.substr(at).starts_with(is_native ? "//" : "#")) {
      at = std::min(statement.find_first_of("\r\n", at), statement.size());
    } else if (std::isspace(static_cast<unsigned char>(letter)) == 0 && letter != '\\') {
      if ((letter == ')' || letter == ']' || letter == '}') && tokens.ends_with(',')) tokens.pop_back();
      tokens += letter;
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
                              is_native_path(source->path())));
    finding.fingerprint = fmt::format("{:016x}", hash(fmt::format("{}\n{}", key, occurrences[key]++)));
  }
}

}  // namespace torchleak
