#include "analysis/python/index/program.h"

#include <algorithm>

#include "analysis/python/index/outline.h"

namespace torchleak {

const Package* Package::child(std::string_view wanted) const {
  const auto found = children.find(wanted);
  return found != children.end() ? found->second : nullptr;
}

Program::Program(std::vector<ProgramFile> files, Loader load, std::string_view root_package)
    : files_(std::move(files)),
      load_(std::move(load)),
      states_(files_.size()),
      root_(&packages_.emplace_back()) {
  size_t code_count = 0;
  for (const ProgramFile& file : files_) code_count += file.outline->functions.size();
  codes_.reserve(code_count);
  root_->is_folder = true;
  for (uint32_t file = 0; file < files_.size(); ++file)
    add_codes(file, package_for(files_[file].path.text()));
  name_packages(*root_, Symbol(root_package).text(), 0);
  for (uint32_t file = 0; file < files_.size(); ++file) {
    Digest& digest = states_[file].digest;
    digest = digest_of(files_[file].outline->parts.skeleton, files_[file].path.text(),
                       codes_of(file).front().package->place);
    for (const Symbol name : files_[file].outline->imports)
      digest = digest_of(digest, digest_of_import(name));
  }
}

std::optional<uint32_t> Program::file_named(Symbol path) const {
  const uint32_t* found = by_path_.find(path);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

std::span<const Code> Program::codes_of(uint32_t file) const {
  return {&codes_[states_[file].first_code], files_[file].outline->functions.size()};
}

const Code& Program::open(const Code& code) const {
  std::call_once(states_[code.file].opened, [&] { complete_codes(code.file); });
  return codes()[code.index];
}

std::vector<const Unit*> Program::opened_units() const {
  std::vector<const Unit*> units;
  for (const FileState& state : states_) {
    if (const Unit* unit = codes_[state.first_code].unit) units.push_back(unit);
  }
  return units;
}

const Code& Program::nested(const Code& owner, uint32_t function_index) const {
  return codes_[states_[owner.file].first_code + function_index];
}

Digest Program::digest_of_import(Symbol name) const {
  Digest digest = 0;
  for (std::string_view rest = name.text(); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find('.'));
    if (const auto found = digests_by_word_.find(word); found != digests_by_word_.end())
      digest += found->second;
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
  }
  return digest;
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

void Program::add_codes(uint32_t file, Package& package) {
  const auto first = static_cast<uint32_t>(codes_.size());
  states_[file].first_code = first;
  by_path_.try_emplace(files_[file].path, file);
  for (const Outline::Function& function : files_[file].outline->functions) {
    codes_.push_back({.index = static_cast<uint32_t>(codes_.size()),
                      .file = file,
                      .parent = function.parent ? &codes_[first + function.parent.index()] : nullptr,
                      .package = &package});
  }
  package.code = &codes_[first];
}

void Program::complete_codes(uint32_t file) const {
  const Unit& unit = load_(file);
  const size_t first = states_[file].first_code;
  for (size_t index = 0; index < unit.ir.functions.size(); ++index) {
    Code& code = codes_[first + index];
    code.unit = &unit;
    code.function = &unit.ir.functions[index];
    const ir::Op binds = code.parent == nullptr ? ir::Op::StoreGlobal : ir::Op::StoreMember;
    for (const ir::Instruction& instruction : code.function->instructions) {
      if (instruction.op == binds) code.bindings[instruction.name].push_back(&instruction);
      if (instruction.op == ir::Op::Closure || instruction.op == ir::Op::Class) {
        codes_[first + instruction.index].definition = &instruction;
      }
    }
  }
}

void Program::name_packages(Package& package, std::string_view own_name, Digest above) {
  const std::string_view path = package.code != nullptr ? files_[package.code->file].path.text() : "";
  package.place = digest_of(above, own_name, path, package.is_folder);
  digests_by_word_[own_name] += package.place;
  const bool is_nested = package.parent != nullptr && !package.parent->name.empty();
  if (is_nested || package.code != nullptr) {
    package.name = qualify(is_nested ? package.parent->name : Symbol(), Symbol(own_name));
    if (!is_nested && package.is_folder) top_levels_.emplace(own_name, &package);
  }
  for (const auto& [name, child] : package.children) name_packages(*child, name, package.place);
}

}  // namespace torchleak
