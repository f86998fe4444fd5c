#include "app/config/config_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "analysis/models/toml_text.h"
#include "app/project/encoding.h"
#include "app/suggestion.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kConfigVersion = 1;

class Reader {
 public:
  explicit Reader(fs::path file) : file_(std::move(file)), base_(fs::weakly_canonical(file_.parent_path())) {}

  Settings read() {
    const toml::table document = parse();
    const toml::node* own = document["tool"]["torchleak"].node();
    if (own == nullptr && file_.filename() == "pyproject.toml")
      throw UsageError(fmt::format("{}: it has no [tool.torchleak]", shown_path(file_)));
    if (own != nullptr && file_.filename() == "torchleak.toml")
      fail(own->source(), "here the settings stand at the top, with no [tool.torchleak]");
    read_top(table_of(own != nullptr ? *own : document));
    return std::move(settings_);
  }

 private:
  using Handlers = std::map<std::string_view, std::function<void(const toml::node&)>>;

  [[noreturn]] void fail(const toml::source_region& where, std::string_view message) const {
    throw UsageError(
        fmt::format("{}:{}:{}: {}", shown_path(file_), where.begin.line, where.begin.column, message));
  }

  // Adds the place to the errors of what knows nothing of files.
  template <typename Action>
  auto at(const toml::source_region& where, Action action) const {
    try {
      return action();
    } catch (const UsageError& error) {
      fail(where, error.what());
    }
  }

  toml::table parse() const {
    try {
      return parse_toml(decode_utf8(read_file(file_)).first);
    } catch (const FileError& error) {
      throw UsageError(fmt::format("{}: {}", shown_path(file_), error.what()));
    } catch (const toml::parse_error& error) {
      fail(error.source(), error.description());
    }
  }

  void read_top(const toml::table& table) {
    // A newer file is told by its version before its keys are.
    if (const toml::node* version = table.get("version");
        version && version->value_exact<int64_t>() != kConfigVersion)
      fail(version->source(),
           version->is_integer()
               ? fmt::format("this torchleak reads version {}; a newer one may help", kConfigVersion)
               : "expected a whole number");
    RuleSet ignored;
    const auto exclude = [&](const toml::node& node) {
      for (const toml::node& one : list_of(node))
        settings_.exclude.push_back(pattern_of(text_of(one), one.source()));
    };
    const auto add_models = [&](const toml::node& node) {
      for (const toml::node& one : list_of(node)) settings_.models.push_back(existing_path_of(one));
    };
    dispatch(
        table,
        {{"version", [](const toml::node&) {}},
         {"select", [&](const toml::node& node) { settings_.rules = rules_of(node); }},
         {"ignore", [&](const toml::node& node) { ignored = rules_of(node); }},
         {"per-file-ignores", [&](const toml::node& node) { read_per_file_ignores(table_of(node)); }},
         {"severity", [&](const toml::node& node) { settings_.least_severity = severity_of(node); }},
         {"severities", [&](const toml::node& node) { read_severities(table_of(node)); }},
         {"exclude", exclude},
         {"extend-exclude", exclude},
         {"force-exclude", [&](const toml::node& node) { settings_.forces_exclusion = flag_of(node); }},
         {"respect-gitignore", [&](const toml::node& node) { settings_.respects_gitignore = flag_of(node); }},
         {"torch-version", [&](const toml::node& node) { settings_.torch_version = version_of(node); }},
         {"models", add_models},
         {"baseline", [&](const toml::node& node) { settings_.baseline = path_of(node); }},
         {"native", [&](const toml::node& node) { read_native(table_of(node)); }}});
    for (const std::string_view rule : ignored) settings_.rules.erase(rule);
  }

  void read_native(const toml::table& table) {
    NativeSettings& native = settings_.native;
    const auto add_folders = [&](const toml::node& node) {
      for (const toml::node& one : list_of(node)) native.flags.push_back("-I" + path_of(one).string());
    };
    const auto add_macros = [&](const toml::node& node) {
      for (const toml::node& one : list_of(node)) native.flags.push_back("-D" + macro_of(one));
    };
    dispatch(table,
             {{"include-paths", add_folders},
              {"macros", add_macros},
              {"compile-commands", [&](const toml::node& node) { native.compile_commands = path_of(node); }},
              {"real-headers", [&](const toml::node& node) { native.uses_real_headers = flag_of(node); }}});
  }

  void read_per_file_ignores(const toml::table& table) {
    for (const auto& [key, rules] : table) {
      const bool is_negated = key.str().starts_with('!');
      settings_.per_file_ignores.push_back(
          {pattern_of(std::string(key.str().substr(is_negated ? 1 : 0)), key.source()), is_negated,
           rules_of(rules)});
    }
  }

  void read_severities(const toml::table& table) {
    std::vector<std::pair<RuleSet, Severity>> entries;
    for (const auto& entry : table) {
      const std::string pattern(entry.first.str());
      entries.emplace_back(at(entry.first.source(), [&] { return rules_matching(pattern); }),
                           severity_of(entry.second));
    }
    // A table has no order, so the narrower pattern wins.
    std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.first.size(); });
    for (const auto& [rules, severity] : entries) {
      for (const std::string_view rule : rules) settings_.severities[rule] = severity;
    }
  }

  void dispatch(const toml::table& table, const Handlers& handlers) const {
    std::vector<std::string_view> names;
    for (const auto& [name, handler] : handlers) names.push_back(name);
    for (const auto& [key, value] : table) {
      const auto handler = handlers.find(key.str());
      if (handler == handlers.end()) fail(key.source(), unknown("key", key.str(), names));
      handler->second(value);
    }
  }

  static std::string unknown(std::string_view kind, std::string_view name,
                             std::span<const std::string_view> names) {
    const std::optional<std::string_view> nearest = nearest_name(name, names);
    return fmt::format("unknown {} `{}`; {}", kind, name,
                       nearest ? fmt::format("did you mean `{}`?", *nearest)
                               : fmt::format("expected one of {}", fmt::join(names, ", ")));
  }

  const toml::table& table_of(const toml::node& node) const {
    if (!node.is_table()) fail(node.source(), "expected a table");
    return *node.as_table();
  }

  const toml::array& list_of(const toml::node& node) const {
    if (!node.is_array()) fail(node.source(), R"(expected a list, such as ["a", "b"])");
    return *node.as_array();
  }

  bool flag_of(const toml::node& node) const {
    if (!node.is_boolean()) fail(node.source(), "expected true or false");
    return node.as_boolean()->get();
  }

  std::string text_of(const toml::node& node) const {
    if (!node.is_string()) fail(node.source(), "expected text in quotes");
    const std::string& text = node.as_string()->get();
    if (text.empty() || text.find('\0') != std::string::npos) fail(node.source(), "expected a name");
    return text;
  }

  fs::path path_of(const toml::node& node) const { return (base_ / text_of(node)).lexically_normal(); }

  fs::path existing_path_of(const toml::node& node) const {
    fs::path path = path_of(node);
    if (!is_present(path)) fail(node.source(), fmt::format("{} does not exist", shown_path(path)));
    return path;
  }

  std::string macro_of(const toml::node& node) const {
    std::string text = text_of(node);
    if (std::isalpha(static_cast<unsigned char>(text.front())) == 0 && text.front() != '_')
      fail(node.source(), "expected NAME or NAME=VALUE");
    return text;
  }

  PlacedPatterns pattern_of(const std::string& text, const toml::source_region& where) const {
    return at(where, [&] { return PlacedPatterns::read(text, base_); });
  }

  TorchVersion version_of(const toml::node& node) const {
    const std::string text = text_of(node);
    return at(node.source(), [&] { return torch_version_named(text); });
  }

  RuleSet rules_of(const toml::node& node) const {
    RuleSet rules;
    for (const toml::node& one : list_of(node)) {
      const std::string pattern = text_of(one);
      rules.merge(at(one.source(), [&] { return rules_matching(pattern); }));
    }
    return rules;
  }

  Severity severity_of(const toml::node& node) const {
    const std::string name = text_of(node);
    const std::optional<Severity> severity = severity_named(name);
    if (!severity) fail(node.source(), unknown("severity", name, kSeverityNames));
    return *severity;
  }

  fs::path file_;
  fs::path base_;
  Settings settings_;
};

bool configures_torchleak(const fs::path& pyproject) {
  std::string text = is_present(pyproject) ? read_if_present(pyproject) : "";
  // In UTF-16 the name is not found as text, and the settings must not be passed over in silence.
  std::erase(text, '\0');
  if (text.find("torchleak") == std::string::npos) return false;
  try {
    return static_cast<bool>(parse_toml(text)["tool"]["torchleak"]);
  } catch (const toml::parse_error&) {
    // The fault is for its reader to report, if the file is meant for torchleak at all.
    return text.find("tool.torchleak") != std::string::npos;
  }
}

}  // namespace

fs::path config_in(const fs::path& folder) {
  if (is_present(folder / "torchleak.toml")) return folder / "torchleak.toml";
  return configures_torchleak(folder / "pyproject.toml") ? folder / "pyproject.toml" : fs::path();
}

Settings read_config(const fs::path& file) { return Reader(file).read(); }

}  // namespace torchleak
