#include "analysis/program.h"

#include <algorithm>

namespace torchleak {

const Package* Package::child(std::string_view wanted) const {
  const auto found = children.find(wanted);
  return found != children.end() ? found->second : nullptr;
}

Program::Program(std::vector<std::unique_ptr<Unit>> units, std::string_view root_package)
    : units_(std::move(units)), root_(&packages_.emplace_back()) {
  std::ranges::sort(units_, {}, [](const auto& unit) { return unit->source.path(); });
  root_->is_folder = true;
  for (const auto& unit : units_) add_codes(*unit, package_for(unit->source.path()));
  name_packages(*root_, root_package);
}

const Code& Program::nested(const Code& owner, uint32_t function_index) const {
  const auto own_index = static_cast<size_t>(owner.function - owner.unit->ir.functions.data());
  return codes_[owner.index - own_index + function_index];
}

const Package* Program::relative_base(const Code& importer, uint32_t dots) {
  const Package* base = importer.package->is_folder ? importer.package : importer.package->parent;
  for (; dots > 1 && base != nullptr; --dots) base = base->parent;
  return base;
}

const Package* Program::top_level(const Code& importer, std::string_view name) const {
  const Package* plain_folder = nullptr;
  // Python puts a script's own folder on the path, and projects are run from some folder above it.
  for (const Package* folder = relative_base(importer, 1); folder != nullptr; folder = folder->parent) {
    const Package* found = folder->child(name);
    if (found == nullptr || (folder->code != nullptr && folder != root_)) continue;
    if (found->code != nullptr) return found;
    if (plain_folder == nullptr) plain_folder = found;
  }
  return top_levels_.count(name) == 1 ? top_levels_.find(name)->second : plain_folder;
}

Package& Program::package_for(std::string_view path) {
  Package* package = root_;
  while (true) {
    const size_t slash = path.find('/');
    const bool is_file = slash == std::string_view::npos;
    // No import can name a notebook, so it keeps its ending.
    const std::string_view name =
        path.substr(0, is_file && !is_notebook_path(path) ? path.rfind('.') : slash);
    if (is_file && name == "__init__") return *package;
    Package*& child = package->children[std::string(name)];
    if (child == nullptr) {
      child = &packages_.emplace_back();
      child->parent = package;
    }
    package = child;
    if (is_file) return *package;
    package->is_folder = true;
    path.remove_prefix(slash + 1);
  }
}

void Program::add_codes(const Unit& unit, Package& package) {
  const size_t first = codes_.size();
  for (const ir::Function& function : unit.ir.functions) {
    codes_.push_back({.index = static_cast<uint32_t>(codes_.size()),
                      .unit = &unit,
                      .function = &function,
                      .parent = function.parent ? &codes_[first + function.parent.index()] : nullptr,
                      .package = &package});
  }
  package.code = &codes_[first];
  for (size_t index = first; index < codes_.size(); ++index) {
    Code& code = codes_[index];
    const ir::Op binds = code.parent == nullptr ? ir::Op::StoreGlobal : ir::Op::StoreMember;
    for (const ir::Instruction& instruction : code.function->instructions) {
      if (instruction.op == binds) code.bindings[instruction.name].push_back(&instruction);
      if (instruction.op == ir::Op::Closure || instruction.op == ir::Op::Class) {
        codes_[first + instruction.index].definition = &instruction;
      }
    }
  }
}

void Program::name_packages(Package& package, std::string_view own_name) {
  const bool is_nested = package.parent != nullptr && !package.parent->name.empty();
  if (is_nested || package.code != nullptr) {
    package.name = qualify(is_nested ? package.parent->name : Symbol(), Symbol(own_name));
    if (!is_nested && package.is_folder) top_levels_.emplace(own_name, &package);
  }
  for (const auto& [name, child] : package.children) name_packages(*child, name);
}

}  // namespace torchleak
