// Include paths and macros from a compilation database. Nothing that it names is ever run or loaded.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace torchleak {

class CompileCommands {
 public:
  CompileCommands() = default;
  // Throws FileError.
  explicit CompileCommands(const std::filesystem::path& database);

  // In the root or its build folder; empty if there is none.
  static std::filesystem::path find(const std::filesystem::path& root);

  // A file with no entry, such as a header, gets the flags of the nearest one that has.
  std::vector<std::string> flags_for(const std::filesystem::path& file) const;

 private:
  std::map<std::string, std::vector<std::string>> flags_;
};

}  // namespace torchleak
