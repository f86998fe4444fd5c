// The files of a project, their functions, and how imports find them. A file is parsed when it is first
// needed.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "analysis/python/index/outline.h"
#include "analysis/python/index/reads.h"
#include "core/symbol_map.h"

namespace torchleak {

// What is known of a file before it is parsed.
struct ProgramFile {
  Symbol path;
  Role role = Role::Library;
  Digest content = 0;
  const WordSet* words = nullptr;
};

// A folder, a module, or both at once.
struct Package {
  // Its dotted name, from its chain of packages.
  Symbol name;
  const Package* parent = nullptr;
  std::unordered_map<std::string_view, Package*> children;
  // Nothing for a folder with no `__init__`.
  std::optional<uint32_t> file;
  bool is_folder = false;
  // Of its name and file, and those of the packages above it.
  Digest place = 0;

  const Package* child(std::string_view wanted) const;
};

// Safe from any thread.
class Program {
 public:
  // Each is asked at most once for a file. What they return outlives the program.
  struct Loader {
    std::function<const Outline&(uint32_t file)> outline;
    std::function<const Unit&(uint32_t file)> unit;
  };

  // `files` are ordered by path. `root_package` names the root folder if that is itself a package.
  Program(std::vector<ProgramFile> files, Loader load, std::string_view root_package = {});

  const std::vector<ProgramFile>& files() const { return files_; }
  std::optional<uint32_t> file_named(Symbol path) const;
  const Package& package_of(uint32_t file) const { return *states_[file].package; }
  const Outline& outline(uint32_t file) const { return *outlined(file).outline; }
  // In source order. They have no IR until the file is opened.
  std::span<const Code> codes_of(uint32_t file) const { return outlined(file).codes; }
  const Code& nested(const Code& owner, uint32_t function) const {
    return states_[owner.file].codes[function];
  }

  // These go into the `ReadLog`. The first returns the file's top level.
  const Code& open(uint32_t file) const;
  const Code& open(const Code& code) const { return nested(open(code.file), code.index); }
  const std::vector<uint32_t>& files_with(Word word) const;
  // Not while other threads open files.
  std::vector<const Unit*> opened_units() const;

  // The project's package that an `Import` means. Null for a library, or a relative import that leads
  // nowhere.
  const Package* imported(const Code& importer, const ir::Instruction& import, bool is_library_name) const;

  // Of every file's path and text.
  Digest digest() const { return digest_; }
  // Of the project's paths, and the text of what was read.
  Digest digest_of_reads(const Reads& reads) const;
  // Of its skeleton, its place among the packages, and what its imports could mean.
  Digest digest_of_file(uint32_t file) const { return outlined(file).digest; }
  // Of every package that a part of this dotted name could mean.
  Digest digest_of_import(Symbol name) const;

 private:
  struct FileState {
    const Package* package = nullptr;
    const Outline* outline = nullptr;
    std::vector<Code> codes;
    Digest digest = 0;
    // Not `call_once`: loading may throw.
    std::mutex mutex;
    std::atomic<bool> is_outlined = false;
    std::atomic<bool> is_open = false;
  };
  struct Matches {
    std::vector<uint32_t> files;
    Digest contents = 0;
  };

  const FileState& outlined(uint32_t file) const;
  const Matches& matches(Word word) const;
  const Package* top_level(const Code& importer, std::string_view name) const;
  Package& package_for(std::string_view path);
  void name_packages(Package& package, std::string_view own_name, Digest above);

  std::vector<ProgramFile> files_;
  Loader load_;
  mutable std::vector<FileState> states_;
  SymbolMap<uint32_t> by_path_;
  std::deque<Package> packages_;
  Package* root_ = nullptr;
  // Null where several have the name.
  std::unordered_map<std::string_view, const Package*> top_levels_;
  std::unordered_map<std::string_view, Digest> digests_by_word_;
  Digest paths_ = 0;
  Digest digest_ = 0;
  mutable std::once_flag words_once_;
  mutable std::unique_ptr<WordIndex> words_;
  mutable std::shared_mutex matches_mutex_;
  mutable std::unordered_map<Word, Matches> matches_;
};

// One value for each function, made for a file when one of its functions is first asked about.
template <typename Value>
class PerFunction {
 public:
  explicit PerFunction(const Program& program) : program_(program), files_(program.files().size()) {}

  Value& operator[](const Code& code) {
    File& file = files_[code.file];
    std::call_once(file.once, [&] { file.values = std::vector<Value>(program_.codes_of(code.file).size()); });
    return file.values[code.index];
  }

 private:
  struct File {
    std::once_flag once;
    std::vector<Value> values;
  };
  const Program& program_;
  std::vector<File> files_;
};

}  // namespace torchleak
