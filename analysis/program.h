// The files of a project, their functions, and how imports find them.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "core/ir.h"

namespace torchleak {

// Tests and examples show how code can be used, not how often it is.
enum class Role : uint8_t { Library, Example, Test };

struct Unit {
  Source source;
  ir::File ir;
  Role role = Role::Library;
};

struct Code;

// A folder, a module, or both at once.
struct Package {
  // Its dotted name, from its chain of packages.
  Symbol name;
  const Package* parent = nullptr;
  std::map<std::string, Package*, std::less<>> children;
  // Null for a folder with no `__init__`.
  const Code* code = nullptr;
  bool is_folder = false;

  const Package* child(std::string_view wanted) const;
};

// A function, class body or top level, with its place in the project.
struct Code {
  uint32_t index = 0;
  const Unit* unit = nullptr;
  const ir::Function* function = nullptr;
  const Code* parent = nullptr;
  const Package* package = nullptr;
  // The `Closure` or `Class` instruction in the parent.
  const ir::Instruction* definition = nullptr;
  // For top levels and class bodies: the stores that bind each name, in order.
  std::unordered_map<Symbol, std::vector<const ir::Instruction*>> bindings;

  bool is_method() const {
    return parent != nullptr && parent->function->kind == ir::FunctionKind::ClassBody;
  }
  Symbol full_name() const { return qualify(package->name, function->qualified_name); }
};

// Immutable once built, so threads share it freely.
class Program {
 public:
  // `root_package` names the root folder if that is itself a package.
  explicit Program(std::vector<std::unique_ptr<Unit>> units, std::string_view root_package = {});

  const std::vector<std::unique_ptr<Unit>>& units() const { return units_; }
  // By path, then in source order.
  const std::deque<Code>& codes() const { return codes_; }
  const Code& nested(const Code& owner, uint32_t function_index) const;

  // Where a relative import with this many dots starts; null if that is outside the project.
  static const Package* relative_base(const Code& importer, uint32_t dots);
  // The project's package that an absolute import of `name` means; null for a library.
  const Package* top_level(const Code& importer, std::string_view name) const;

 private:
  Package& package_for(std::string_view path);
  void add_codes(const Unit& unit, Package& package);
  void name_packages(Package& package, std::string_view own_name);

  std::vector<std::unique_ptr<Unit>> units_;
  std::deque<Code> codes_;
  std::deque<Package> packages_;
  Package* root_ = nullptr;
  std::multimap<std::string, const Package*, std::less<>> top_levels_;
};

}  // namespace torchleak
