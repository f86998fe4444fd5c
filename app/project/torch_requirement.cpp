#include "app/project/torch_requirement.h"

#include <algorithm>
#include <regex>
#include <sstream>

#include "app/project/encoding.h"
#include "app/project/environment.h"
#include "app/project/files.h"

namespace torchleak {
namespace {

constexpr size_t kLongestRequirementLine = 1000;
constexpr TorchVersion kLastOfTorch1{.major_number = 1, .minor_number = 13};

std::optional<TorchVersion> bound_of(const std::smatch& clause) {
  const std::string comparison = clause[1];
  const TorchVersion version{std::stoi(clause[2]), clause[3].matched ? std::stoi(clause[3]) : 0};
  const bool has_patch = clause[4].matched;
  const bool leaves_minor_open =
      !clause[3].matched && (clause[5].matched || comparison == "=" || comparison == "~");
  // `~=2.1`, `^2.1` and `==2.*` allow every 2.x.
  if ((comparison == "~=" && !has_patch) || comparison == "^" || leaves_minor_open) {
    return version.major_number == 1 ? std::optional(kLastOfTorch1) : std::nullopt;
  }
  if (comparison != "<" || (has_patch && std::stoi(clause[4]) > 0)) return version;
  if (version.minor_number > 0) return TorchVersion{version.major_number, version.minor_number - 1};
  return version.major_number == 2 ? std::optional(kLastOfTorch1) : std::nullopt;
}

std::string requirements_in(const std::filesystem::path& file) {
  try {
    std::string text = decode_by_mark(read_file(file));
    std::ranges::replace(text, '\r', '\n');
    return text;
  } catch (const FileError&) {
    return {};
  }
}

}  // namespace

std::optional<TorchVersion> required_torch_version(std::string_view text) {
  // PEP 508, conda's `pytorch=1.9` and Poetry's `torch = "1.9.0"`.
  static const std::regex requirement(
      R"((?:^|["'\s\[,]|::)(?:py)?torch(?:\[\w*\])?\s*(=\s*(?:\{.*version\s*=\s*)?["'])?\(?((?:[\s,]*[<>=~!^]*\s*\d[\w.*+]*)+))",
      std::regex::icase);
  static const std::regex upper_bound(
      R"((?:^|[\s,])(={0,3}|<=|<|~=|~|\^)\s*(\d{1,3})(?:\.(\d{1,3}))?(?:\.(\d{1,3}))?(\.\*)?)");
  static const std::regex marker(R"(^[\s)]*;)");
  std::optional<TorchVersion> newest;
  // A bound that has an environment marker holds for some users only.
  std::optional<TorchVersion> newest_unmarked;
  bool is_open_somewhere = false;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    line.resize(std::min({line.size(), line.find('#'), kLongestRequirementLine}));
    std::smatch found;
    if (!std::regex_search(line, found, requirement)) continue;
    const std::string clauses = std::regex_replace(found[2].str(), std::regex(R"(([<>=~!^])\s+)"), "$1");
    std::optional<TorchVersion> tightest;
    for (std::sregex_iterator clause(clauses.begin(), clauses.end(), upper_bound), end; clause != end;
         ++clause) {
      // A bare number is a pin only in Poetry's form; elsewhere it is prose.
      const std::optional<TorchVersion> bound =
          clause->length(1) > 0 || found[1].matched ? bound_of(*clause) : std::nullopt;
      if (bound && (!tightest || *bound < *tightest)) tightest = bound;
    }
    newest = std::max(newest, tightest);
    if (!std::regex_search(found.suffix().str(), marker))
      newest_unmarked = std::max(newest_unmarked, tightest);
    is_open_somewhere |= !tightest && clauses.find_first_of("<>=~^") != std::string::npos;
  }
  return is_open_somewhere ? newest_unmarked : newest;
}

TorchVersion torch_version_of(const std::filesystem::path& root) {
  for (const char* name : kRequirementFiles) {
    if (const auto version = required_torch_version(requirements_in(root / name))) return *version;
  }
  return installed_torch_version().value_or(kNewestKnownTorch);
}

}  // namespace torchleak
