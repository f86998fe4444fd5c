#include "app/project/pyproject.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/models/toml_text.h"

namespace torchleak {
namespace {

// Lists such as `["torch==2.1"]`. A `*` stands for every key.
constexpr std::array kRequirementLists{"build-system.requires",
                                       "dependency-groups.*",
                                       "project.dependencies",
                                       "project.optional-dependencies.*",
                                       "tool.flit.metadata.requires",
                                       "tool.flit.metadata.requires-extra.*",
                                       "tool.hatch.envs.*.dependencies",
                                       "tool.hatch.envs.*.extra-dependencies",
                                       "tool.pdm.dev-dependencies.*",
                                       "tool.rye.dev-dependencies",
                                       "tool.uv.constraint-dependencies",
                                       "tool.uv.dev-dependencies",
                                       "tool.uv.override-dependencies"};

// Tables such as `{torch = "2.1"}`.
constexpr std::array kRequirementTables{
    "tool.pixi.dependencies",           "tool.pixi.pypi-dependencies",
    "tool.pixi.feature.*.dependencies", "tool.pixi.feature.*.pypi-dependencies",
    "tool.pixi.target.*.dependencies",  "tool.pixi.target.*.pypi-dependencies",
    "tool.poetry.dependencies",         "tool.poetry.dev-dependencies",
    "tool.poetry.group.*.dependencies"};

template <typename Visit>
void visit_toml_path(const toml::node& node, std::string_view path, const Visit& visit) {
  if (path.empty()) return visit(node);
  if (!node.is_table()) return;
  const std::string_view first = path.substr(0, path.find('.'));
  path.remove_prefix(std::min(first.size() + 1, path.size()));
  for (const auto& [key, value] : *node.as_table()) {
    if (first == "*" || first == key.str()) visit_toml_path(value, path, visit);
  }
}

// The value is `"2.1"`, `{version = "2.1", python = "<3.9"}`, or a list of such tables.
void add_keyed_requirement(std::string_view name, const toml::node& value, std::vector<std::string>& found) {
  if (const toml::array* list = value.as_array()) {
    for (const toml::node& one : *list) add_keyed_requirement(name, one, found);
    return;
  }
  const toml::node_view entry(value);
  std::string_view versions = (value.is_table() ? entry["version"] : entry).value_or(std::string_view());
  // Like a marker, one side of `1.9 || 2.1` does not bind every user.
  const bool is_conditional = entry["markers"] || entry["platform"] || entry["python"] ||
                              versions.find('|') != std::string_view::npos;
  for (size_t begin = 0; (begin = versions.find_first_not_of(" |")) != std::string_view::npos;) {
    const std::string_view side = versions.substr(begin, versions.find('|', begin) - begin);
    const bool is_pin = side.front() >= '0' && side.front() <= '9';
    found.push_back(fmt::format("{} {}{}{}", name, is_pin ? "==" : "", side, is_conditional ? ";" : ""));
    versions.remove_prefix(begin + side.size());
  }
}

}  // namespace

std::vector<std::string> pyproject_requirements(std::string_view text) {
  toml::table document;
  try {
    document = parse_toml(text);
  } catch (const toml::parse_error&) {
    // The file belongs to other tools, which report its faults.
    return {};
  }
  std::vector<std::string> found;
  const auto add_list = [&](const toml::node& list) {
    if (!list.is_array()) return;
    for (const toml::node& one : *list.as_array()) {
      if (one.is_string()) found.push_back(one.as_string()->get());
    }
  };
  const auto add_table = [&](const toml::node& table) {
    if (!table.is_table()) return;
    for (const auto& [name, value] : *table.as_table()) add_keyed_requirement(name.str(), value, found);
  };
  for (const char* path : kRequirementLists) visit_toml_path(document, path, add_list);
  for (const char* path : kRequirementTables) visit_toml_path(document, path, add_table);
  return found;
}

}  // namespace torchleak
