// The functions that a check of some files has to consider: their own, and those that use them.
//
// Users are found by searching the text for a name, so only the files that have it are parsed.
#pragma once

#include <set>
#include <unordered_set>

#include "analysis/python/schedule/schedule.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

class Demand {
 public:
  // How many files away users are sought, through those that pass a value on to be collected, or a model's
  // output back.
  static constexpr int kDistance = 2;

  Demand(const Knowledge& knowledge, const ScheduleOptions& options);

  const std::vector<const Code*>& functions() const { return functions_; }
  bool is_everything() const { return is_everything_; }
  // Whatever the function does.
  void add_users_of(const Code& code);
  void add_everything();

 private:
  // A global of a file, or a method.
  struct Name {
    uint32_t file = 0;
    Symbol name;
    // For a method, its class.
    const Code* owner = nullptr;
    int distance_left = 0;
    // The file only imports it, so a use there is already one file further away.
    bool is_imported = false;

    bool is_method() const { return owner != nullptr; }
  };

  void add_function(const Code& code);
  void add_user(const Code& code, int distance_left);
  void seek_callers(const Code& function, int distance_left);
  void add_top_level_user(const Code& top, const ir::Instruction& use, const Name& name);
  static int distance_left_at(const Code& user, const Name& name);
  void seek(const Name& name);
  void find_users();
  std::vector<uint32_t> files_that_may_use(const Name& name) const;
  void find_uses_in(uint32_t file, const Name& name);
  bool is_use(const Code& code, const ir::Instruction& instruction, const Name& name) const;
  bool may_have_method(const Code& body, const Name& name) const;

  const Knowledge& knowledge_;
  const Program& program_;
  const ScheduleOptions& options_;
  bool is_everything_ = false;
  std::vector<const Code*> functions_;
  std::unordered_set<const Code*> added_;
  // The greatest distance that was left when each was met.
  std::unordered_map<const Code*, int> users_;
  std::map<std::tuple<uint32_t, size_t, const Code*>, int> names_;
  std::vector<Name> unsought_;
};

}  // namespace torchleak
