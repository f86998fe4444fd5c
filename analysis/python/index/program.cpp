#include "analysis/python/index/program.h"

#include <algorithm>

namespace torchleak {
namespace {

// Where a relative import with this many dots starts; null if that is outside the project.
const Package* relative_base(const Code& importer, uint32_t dots) {
  const Package* base = importer.package->is_folder ? importer.package : importer.package->parent;
  for (; dots > 1 && base != nullptr; --dots) base = base->parent;
  return base;
}

std::string_view take_part(std::string_view& dotted) {
  const std::string_view part = dotted.substr(0, dotted.find('.'));
  dotted.remove_prefix(std::min(dotted.size(), part.size() + 1));
  return part;
}

void attach_ir(std::vector<Code>& codes, const Unit& unit) {
  for (Code& code : codes) {
    code.unit = &unit;
    code.function = &unit.ir.functions[code.index];
    const ir::Op binds = code.parent == nullptr ? ir::Op::StoreGlobal : ir::Op::StoreMember;
    for (const ir::Instruction& instruction : code.function->instructions) {
      if (instruction.op == binds) code.bindings[instruction.name].push_back(&instruction);
      if (instruction.op == ir::Op::Closure || instruction.op == ir::Op::Class)
        codes[instruction.index].definition = &instruction;
    }
  }
}

}  // namespace

const Package* Package::child(std::string_view wanted) const {
  const auto found = children.find(wanted);
  return found != children.end() ? found->second : nullptr;
}

Program::Program(std::vector<ProgramFile> files, Loader load, std::string_view root_package)
    : files_(std::move(files)),
      load_(std::move(load)),
      states_(files_.size()),
      root_(&packages_.emplace_back()) {
  root_->is_folder = true;
  for (uint32_t file = 0; file < files_.size(); ++file) {
    Package& package = package_for(files_[file].path.text());
    package.file = file;
    states_[file].package = &package;
    by_path_.try_emplace(files_[file].path, file);
    paths_ = digest_of(paths_, files_[file].path.text());
    digest_ = digest_of(digest_, paths_, files_[file].content);
  }
  name_packages(*root_, Symbol(root_package).text(), 0);
}

std::optional<uint32_t> Program::file_named(Symbol path) const {
  const uint32_t* found = by_path_.find(path);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

const Program::FileState& Program::outlined(uint32_t file) const {
  FileState& state = states_[file];
  if (state.is_outlined) return state;
  const std::scoped_lock lock(state.mutex);
  if (state.is_outlined) return state;
  state.outline = &load_.outline(file);
  state.codes.reserve(state.outline->functions.size());
  for (const auto& [parent, round] : state.outline->functions) {
    state.codes.push_back({.index = static_cast<uint32_t>(state.codes.size()),
                           .file = file,
                           .parent = parent ? &state.codes[parent.index()] : nullptr,
                           .package = state.package});
  }
  state.digest = digest_of(state.outline->parts.skeleton, files_[file].path.text(), state.package->place);
  for (const Symbol name : state.outline->imports)
    state.digest = digest_of(state.digest, digest_of_import(name));
  state.is_outlined = true;
  return state;
}

const Code& Program::open(uint32_t file) const {
  ReadLog::note_file(file);
  FileState& state = states_[file];
  if (!state.is_open) {
    outlined(file);
    const std::scoped_lock lock(state.mutex);
    if (!state.is_open) attach_ir(state.codes, load_.unit(file));
    state.is_open = true;
  }
  return state.codes.front();
}

const Program::Matches& Program::matches(Word word) const {
  {
    const std::shared_lock lock(matches_mutex_);
    if (const auto known = matches_.find(word); known != matches_.end()) return known->second;
  }
  std::call_once(words_once_, [&] {
    std::vector<const WordSet*> sets(files_.size());
    std::ranges::transform(files_, sets.begin(), &ProgramFile::words);
    words_ = std::make_unique<WordIndex>(sets);
  });
  Matches found{words_->sets_with(word)};
  for (const uint32_t file : found.files)
    found.contents = digest_of(found.contents, file, files_[file].content);
  const std::scoped_lock lock(matches_mutex_);
  return matches_.try_emplace(word, std::move(found)).first->second;
}

const std::vector<uint32_t>& Program::files_with(Word word) const {
  ReadLog::note(word);
  return matches(word).files;
}

std::vector<const Unit*> Program::opened_units() const {
  std::vector<const Unit*> units;
  for (const FileState& state : states_) {
    if (state.is_open) units.push_back(state.codes.front().unit);
  }
  return units;
}

Digest Program::digest_of_reads(const Reads& reads) const {
  Digest digest = paths_;
  for (const uint32_t file : reads.files)
    digest = digest_of(digest, file < files_.size() ? files_[file].content : 0);
  for (const Word word : reads.words) digest = digest_of(digest, matches(word).contents);
  return digest;
}

Digest Program::digest_of_import(Symbol name) const {
  Digest digest = 0;
  for (std::string_view rest = name.text(); !rest.empty();) {
    if (const auto found = digests_by_word_.find(take_part(rest)); found != digests_by_word_.end())
      digest += found->second;
  }
  return digest;
}

const Package* Program::imported(const Code& importer, const ir::Instruction& import,
                                 bool is_library_name) const {
  std::string_view rest = import.name.text();
  const bool is_relative = import.index > 0;
  const Package* package =
      is_relative ? relative_base(importer, import.index) : top_level(importer, take_part(rest));
  // A mere folder that shares a modelled library's name does not hide the library.
  if (package != nullptr && !is_relative && !package->file && rest.empty() && is_library_name) return nullptr;
  while (package != nullptr && !rest.empty()) package = package->child(take_part(rest));
  return package;
}

const Package* Program::top_level(const Code& importer, std::string_view name) const {
  const Package* plain_folder = nullptr;
  // Python puts a script's own folder on the path, and projects are run from some folder above it.
  for (const Package* folder = relative_base(importer, 1); folder != nullptr; folder = folder->parent) {
    const Package* found = folder->file && folder != root_ ? nullptr : folder->child(name);
    if (found == nullptr) continue;
    if (found->file) return found;
    if (plain_folder == nullptr) plain_folder = found;
  }
  const auto found = top_levels_.find(name);
  return found != top_levels_.end() && found->second != nullptr ? found->second : plain_folder;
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
    Package*& child = package->children[name];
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

void Program::name_packages(Package& package, std::string_view own_name, Digest above) {
  const std::string_view path = package.file ? files_[*package.file].path.text() : "";
  package.place = digest_of(above, own_name, path, package.is_folder);
  digests_by_word_[own_name] += package.place;
  const bool is_nested = package.parent != nullptr && !package.parent->name.empty();
  if (is_nested || package.file) {
    package.name = qualify(is_nested ? package.parent->name : Symbol(), Symbol(own_name));
    if (!is_nested && package.is_folder && !top_levels_.emplace(own_name, &package).second)
      top_levels_[own_name] = nullptr;
  }
  for (const auto& [name, child] : package.children) name_packages(*child, name, package.place);
}

}  // namespace torchleak
