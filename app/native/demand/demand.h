// Chooses the functions to parse: those that can leak in the named files, and what it takes to judge them.
//
// The text gives a start. Each round of parsing then shows what is called, who gets a resource, and which
// members stay open.
#pragma once

#include <set>

#include "analysis/native/survey.h"
#include "app/native/demand/definition_index.h"

namespace torchleak {

// How many calls below a named file an allocator is looked for.
inline constexpr int kMaxAllocatorDepth = 4;

struct DemandedFile {
  Role role = Role::Library;
  bool is_named = false;
};

class NativeDemand {
 public:
  using FileOf = std::function<size_t(const Code&)>;

  NativeDemand(std::span<const ScannedFile> scans, std::vector<DemandedFile> files, const Includes& includes,
               const Models& models);

  // It refers to this object.
  native::ProjectText project_text() const;
  void add_needs_of(const native::Program& program, const FileOf& file_of);
  void add_needs_of(const native::Survey& survey, const native::Program& program, const FileOf& file_of);
  // The files in which more is wanted than when this was last asked.
  std::vector<size_t> take_changed_files();
  std::vector<Range> unwanted_in(size_t file) const;

 private:
  using Codes = std::unordered_set<const Code*>;
  using Test = std::function<bool(DefinitionId)>;

  // starts.cpp
  DefinitionIds users_of(std::initializer_list<native::Effect> effects) const;
  void pair_names();
  DefinitionIds table_fillers(std::span<const ScannedFile> scans) const;
  DefinitionIds creators_by_name() const;
  void want_starts(std::span<const ScannedFile> scans);

  // demand.cpp
  void want(DefinitionId id);
  void want_all(const DefinitionIds& ids, const Test& test = {});
  void want_mentions(std::string_view word, const Test& test = {});
  void want_callee(const ir::Instruction& call, size_t caller, const Test& test);
  void want_teardown_of(std::string_view class_name);
  void want_callers_of(const ir::Function& method);
  bool is_at_stake(const Code& code, const FileOf& file_of) const;
  bool sees(size_t file, std::string_view class_name);
  bool is_open(const ir::Instruction& load) const;
  bool touches_an_open_field(const ir::Function& function) const;

  // calls.cpp
  void want_allocators(const native::Program& program, const FileOf& file_of);
  Codes want_receivers(const native::Program& program, const FileOf& file_of);
  void want_what_is_called(const native::Program& program, const FileOf& file_of, const Codes& receivers);

  // losses.cpp
  void want_to_judge(const native::Loss& loss);
  void want_users_of_field(const native::MemberKey& key, Symbol owner);
  void want_users_of_objects(const native::Survey& survey, const native::Program& program,
                             const FileOf& file_of);
  void want_what_python_can_call(const native::Survey& survey, const FileOf& file_of);
  void want_releases_of(std::string_view word);
  void want_functions_with(std::string_view word);

  std::vector<DemandedFile> files_;
  std::span<const ScannedFile> scans_;
  const Includes& includes_;
  const Models& models_;
  DefinitionIndex index_;
  std::unordered_map<std::string_view, std::string_view> destroyers_;
  // As far as the text tells. The first is only for what unnamed files acquire.
  Distances may_acquire_elsewhere_;
  Distances may_release_;
  Distances may_leave_;
  std::vector<bool> is_wanted_;
  // The classes that have a method in a named file.
  std::unordered_set<std::string_view> named_classes_;
  std::unordered_set<Symbol> open_fields_;
  std::unordered_map<size_t, std::vector<size_t>> reached_;
  std::unordered_set<size_t> parsed_;
  std::set<size_t> changed_;
};

}  // namespace torchleak
