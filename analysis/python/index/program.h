// The files of a project, their functions, and how imports find them.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "analysis/code.h"
#include "core/digest.h"
#include "core/symbol_map.h"

namespace torchleak {

struct Outline;

// What is known of a file before it is opened.
struct ProgramFile {
  Symbol path;
  Role role = Role::Library;
  const Outline* outline = nullptr;
};

// A folder, a module, or both at once.
struct Package {
  // Its dotted name, from its chain of packages.
  Symbol name;
  const Package* parent = nullptr;
  std::map<std::string, Package*, std::less<>> children;
  // Null for a folder with no `__init__`.
  const Code* code = nullptr;
  bool is_folder = false;
  // Of its name and file, and those of the packages above it.
  Digest place = 0;

  const Package* child(std::string_view wanted) const;
};

// Safe from any thread.
class Program {
 public:
  // Asked once for each file that is opened. The unit outlives the program.
  using Loader = std::function<const Unit&(uint32_t file)>;

  // `files` are ordered by path. `root_package` names the root folder if that is itself a package.
  Program(std::vector<ProgramFile> files, Loader load, std::string_view root_package = {});

  const std::vector<ProgramFile>& files() const { return files_; }
  std::optional<uint32_t> file_named(Symbol path) const;
  // By path, then in source order.
  const std::vector<Code>& codes() const { return codes_; }
  std::span<const Code> codes_of(uint32_t file) const;
  uint32_t index_in_file(const Code& code) const { return code.index - states_[code.file].first_code; }
  // Completes every code of its file. Whoever takes a code from a package or the name index must call it.
  const Code& open(const Code& code) const;
  // Not while other threads open files.
  std::vector<const Unit*> opened_units() const;
  const Code& nested(const Code& owner, uint32_t function_index) const;

  // Where a relative import with this many dots starts; null if that is outside the project.
  static const Package* relative_base(const Code& importer, uint32_t dots);
  // The project's package that an absolute import of `name` means; null for a library.
  const Package* top_level(const Code& importer, std::string_view name) const;

  // Of its skeleton, its place among the packages, and what its imports could mean.
  Digest digest_of_file(uint32_t file) const { return states_[file].digest; }
  // Of every package that a part of this dotted name could mean.
  Digest digest_of_import(Symbol name) const;

 private:
  struct FileState {
    uint32_t first_code = 0;
    Digest digest = 0;
    std::once_flag opened;
  };

  Package& package_for(std::string_view path);
  void add_codes(uint32_t file, Package& package);
  void complete_codes(uint32_t file) const;
  void name_packages(Package& package, std::string_view own_name, Digest above);

  std::vector<ProgramFile> files_;
  Loader load_;
  mutable std::vector<FileState> states_;
  mutable std::vector<Code> codes_;
  SymbolMap<uint32_t> by_path_;
  std::deque<Package> packages_;
  Package* root_ = nullptr;
  std::multimap<std::string, const Package*, std::less<>> top_levels_;
  std::unordered_map<std::string_view, Digest> digests_by_word_;
};

}  // namespace torchleak
