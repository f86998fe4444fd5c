#include "app/native/compile_commands.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/project/files.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

constexpr size_t kMaxDatabaseBytes = size_t{512} << 20U;

// Quotes and backslashes, as in a shell, but with no expansion.
Arguments split_command(std::string_view command) {
  Arguments words(1);
  char quote = 0;
  for (size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (letter == '\\' && quote != '\'' && at + 1 < command.size()) {
      words.back() += command[++at];
    } else if (quote != 0 ? letter == quote : letter == '"' || letter == '\'') {
      quote = quote != 0 ? '\0' : letter;
    } else if (quote != 0 || std::isspace(static_cast<unsigned char>(letter)) == 0) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

Arguments split_list(std::string list) {
  std::ranges::replace(list, ',', ' ');
  return split_command(list);
}

// The value of the option at `index`, if it is one of these: joined, after `=`, or in the next word.
std::optional<std::string> value_of(const Arguments& words, size_t& index,
                                    std::initializer_list<std::string_view> spellings) {
  for (const std::string_view option : spellings) {
    if (!words[index].starts_with(option)) continue;
    const std::string rest = words[index].substr(option.size());
    if (!rest.empty()) return rest.starts_with('=') ? rest.substr(1) : rest;
    return index + 1 < words.size() ? words[++index] : "";
  }
  return std::nullopt;
}

void add_flags(const Arguments& words, const fs::path& folder, bool is_nested, Arguments& flags) {
  const bool is_nvcc = !is_nested && std::ranges::any_of(words, [](const std::string& word) {
    return fs::path(word).stem() == "nvcc";
  });
  // nvcc takes lists, separated by commas.
  const auto items_of = [&](const std::string& value) {
    return is_nvcc && value.find(',') != std::string::npos ? split_list(value) : Arguments{value};
  };
  const auto add_folders = [&](const std::string& option, const std::string& value) {
    for (const std::string& path : items_of(value))
      flags.push_back(option + (folder / path).lexically_normal().string());
  };
  const auto add_macros = [&](const std::string& option, const std::string& value) {
    for (const std::string& macro : items_of(value)) {
      if (!macro.empty()) flags.push_back(option + macro);
    }
  };
  for (size_t index = 0; index < words.size(); ++index) {
    if (const auto path = value_of(words, index, {"-I", "--include-path"})) {
      add_folders("-I", *path);
    } else if (const auto system = value_of(words, index, {"-isystem", "--system-include"})) {
      add_folders("-isystem", *system);
    } else if (const auto quoted = value_of(words, index, {"-iquote"})) {
      add_folders("-iquote", *quoted);
    } else if (const auto macro = value_of(words, index, {"-D", "--define-macro"})) {
      add_macros("-D", *macro);
    } else if (const auto removed = value_of(words, index, {"-U", "--undefine-macro"})) {
      add_macros("-U", *removed);
    } else if (const auto host = value_of(words, index, {"-Xcompiler", "--compiler-options"});
               host && !is_nested) {
      add_flags(split_list(*host), folder, true, flags);
    } else if (const auto file = value_of(words, index, {"@", "--options-file", "-optf"});
               file && !is_nested) {
      add_flags(split_command(read_if_present(folder / *file)), folder, true, flags);
    }
  }
}

}  // namespace

CompileCommands::CompileCommands(const fs::path& database) {
  try {
    const nlohmann::json entries = nlohmann::json::parse(read_file(database, kMaxDatabaseBytes));
    if (!entries.is_array()) throw FileError("not a compilation database: expected a list of commands");
    for (const nlohmann::json& entry : entries) {
      const fs::path folder = fs::absolute(database).parent_path() / entry.value("directory", "");
      const Arguments words = entry.contains("arguments")
                                  ? entry["arguments"].get<Arguments>()
                                  : split_command(entry.at("command").get<std::string>());
      std::error_code ignored;
      const auto [added, is_new] = flags_.try_emplace(
          fs::weakly_canonical(folder / entry.at("file").get<std::string>(), ignored).string());
      if (is_new) add_flags(words, folder, false, added->second);
    }
  } catch (const nlohmann::json::exception& error) {
    const std::string_view reason = error.what();
    throw FileError("not a compilation database: " + std::string(reason.substr(reason.find(' ') + 1)));
  }
}

fs::path CompileCommands::find(const fs::path& root) {
  for (const char* name : {"compile_commands.json", "build/compile_commands.json"}) {
    std::error_code ignored;
    if (fs::is_regular_file(root / name, ignored)) return root / name;
  }
  return {};
}

std::vector<std::string> CompileCommands::flags_for(const fs::path& file) const {
  if (flags_.empty()) return {};
  const std::string wanted = file.string();
  const auto shared = [&](auto entry) {
    return std::ranges::mismatch(wanted, entry->first).in1 - wanted.begin();
  };
  auto nearest = flags_.lower_bound(wanted);
  if (nearest == flags_.end() || (nearest != flags_.begin() && shared(std::prev(nearest)) > shared(nearest)))
    --nearest;
  return nearest->second;
}

}  // namespace torchleak
