#include "app/project/torch_requirement.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "app/project/encoding.h"
#include "app/project/environment.h"
#include "app/project/files.h"
#include "app/project/pyproject.h"
#include "core/among.h"

namespace torchleak {
namespace {

constexpr TorchVersion kLastOfTorch1{.major_number = 1, .minor_number = 13};

struct TorchRequirement {
  // The newest release that it allows.
  std::optional<TorchVersion> bound;
  bool compares_versions = false;
  // With an environment marker it holds for some users only.
  bool has_marker = false;
};

std::string_view take_any_of(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(taken.size());
  return taken;
}

// A package's name or a version, such as `1.9.0+cu111`.
std::string_view take_name_or_version(std::string_view& text) {
  return take_any_of(text, "abcdefghijklmnopqrstuvwxyz0123456789_-.*+");
}

// With the dot after it.
std::optional<int> take_release_number(std::string_view& version) {
  int number = 0;
  const std::string_view digits = take_any_of(version, "0123456789");
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc())
    return std::nullopt;
  if (version.starts_with('.')) version.remove_prefix(1);
  return number;
}

// The comparisons are those of PEP 440, conda's `=`, and Poetry's `~` and `^`.
std::optional<TorchVersion> bound_of(std::string_view comparison, std::string_view written) {
  const std::optional<int> major = take_release_number(written);
  const std::optional<int> minor = take_release_number(written);
  const std::optional<int> patch = take_release_number(written);
  if (!major || !is_among(comparison, {"=", "==", "===", "<=", "<", "~=", "~", "^"})) return std::nullopt;
  const TorchVersion version{*major, minor.value_or(0)};
  const bool leaves_minor_open = !minor && (written.starts_with('*') || is_among(comparison, {"=", "~"}));
  // `~=2.1`, `^2.1` and `==2.*` allow every 2.x.
  if ((comparison == "~=" && !patch) || comparison == "^" || leaves_minor_open) {
    return version.major_number == 1 ? std::optional(kLastOfTorch1) : std::nullopt;
  }
  if (comparison != "<" || patch.value_or(0) > 0) return version;
  if (version.minor_number > 0) return TorchVersion{version.major_number, version.minor_number - 1};
  return version.major_number == 2 ? std::optional(kLastOfTorch1) : std::nullopt;
}

// Reads `torch[extra] (>=1.8, <2); marker` from the start of a text in lower case.
std::optional<TorchRequirement> torch_requirement_at(std::string_view text) {
  take_any_of(text, " \t");
  if (!is_among(take_name_or_version(text), {"torch", "pytorch"})) return std::nullopt;
  take_any_of(text, " \t");
  if (text.starts_with('[')) text.remove_prefix(std::min(text.find_first_of("[]", 1), text.size() - 1) + 1);
  TorchRequirement requirement;
  for (take_any_of(text, " \t(");; take_any_of(text, " \t,")) {
    const std::string_view comparison = take_any_of(text, "<>=~!^");
    take_any_of(text, " \t");
    if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) == 0) break;
    const std::optional<TorchVersion> bound = bound_of(comparison, take_name_or_version(text));
    if (bound && (!requirement.bound || *bound < *requirement.bound)) requirement.bound = bound;
    requirement.compares_versions |= !comparison.empty();
  }
  take_any_of(text, " \t)*");
  requirement.has_marker = text.starts_with(';');
  return requirement;
}

std::optional<TorchVersion> newest_allowed_by(const std::vector<TorchRequirement>& requirements) {
  const bool is_open_somewhere =
      std::ranges::any_of(requirements, [](const TorchRequirement& one) { return !one.bound; });
  std::optional<TorchVersion> newest;
  for (const TorchRequirement& one : requirements) {
    if (!one.has_marker || !is_open_somewhere) newest = std::max(newest, one.bound);
  }
  return newest;
}

std::string requirement_in_lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lowered;
}

// It may stand in a list or a string of `setup.py`, or follow a conda channel.
void add_torch_requirements_in(std::string_view line, std::vector<TorchRequirement>& requirements) {
  for (size_t at = line.find("torch"); at != std::string_view::npos; at = line.find("torch", at + 1)) {
    std::string_view before = line.substr(0, at);
    if (before.ends_with("py")) before.remove_suffix(2);
    const bool starts_an_entry = before.empty() || before.ends_with("::") ||
                                 std::string_view("\"' \t[,").find(before.back()) != std::string_view::npos;
    if (!starts_an_entry) continue;
    const std::optional<TorchRequirement> found = torch_requirement_at(line.substr(before.size()));
    // Without a comparison it may be an import or prose.
    if (found && found->compares_versions) requirements.push_back(*found);
  }
}

std::string requirements_in(const std::filesystem::path& file) {
  try {
    return decode_by_mark(read_file(file));
  } catch (const FileError&) {
    return {};
  }
}

}  // namespace

std::optional<TorchVersion> required_torch_version(std::string_view text) {
  std::vector<TorchRequirement> requirements;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    add_torch_requirements_in(requirement_in_lower_case(line.substr(0, line.find('#'))), requirements);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return newest_allowed_by(requirements);
}

std::optional<TorchVersion> pyproject_torch_version(std::string_view text) {
  std::vector<TorchRequirement> requirements;
  for (const std::string& entry : pyproject_requirements(text)) {
    if (const auto found = torch_requirement_at(requirement_in_lower_case(entry)))
      requirements.push_back(*found);
  }
  return newest_allowed_by(requirements);
}

TorchVersion torch_version_of(const std::filesystem::path& root) {
  for (const std::string_view name : kRequirementFiles) {
    const std::string text = requirements_in(root / name);
    const auto version =
        name.ends_with(".toml") ? pyproject_torch_version(text) : required_torch_version(text);
    if (version) return *version;
  }
  return installed_torch_version().value_or(kNewestKnownTorch);
}

}  // namespace torchleak
