#include "app/advice/measured_sources.h"

#include <fmt/core.h>

#include "app/project/encoding.h"
#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

// A larger file is generated, and would take too long.
constexpr size_t kMaxBytes = size_t{1} << 20U;
constexpr size_t kFewFiles = 24;

// By path. The module of a file that the trace only mentions is empty.
using Listing = std::map<std::string, runner::LoadedFile>;

void list_files(const runner::Process& process, Listing& listing) {
  for (const runner::LoadedFile& file : process.trace->sources) {
    if (listing[file.path].module.empty()) listing[file.path] = file;
  }
  for (const runner::GrowingLine& line : process.causes.lines) {
    listing.try_emplace(line.place.path);
    listing.try_emplace(line.caller.path);
  }
  for (const runner::GrowingHolder& holder : process.causes.holders) {
    if (!holder.last_way) continue;
    for (const runner::Link& link : holder.last_way->links) {
      for (const runner::Definition& owner : link.owners) listing.try_emplace(owner.path);
    }
  }
}

// Imports then find a file as they did in the run. No import can name the others.
std::string place_in_project(const std::string& path, std::string module, size_t number) {
  if (module.empty()) return fmt::format("-{}.py", number);
  std::ranges::replace(module, '.', '/');
  return module + (path.ends_with("/__init__.py") ? "/__init__.py" : ".py");
}

uint32_t distance(uint32_t one, uint32_t other) { return std::max(one, other) - std::min(one, other); }

}  // namespace

std::string package_of(std::string_view path) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/", "/lib/python3."}) {
    if (const size_t found = path.rfind(folder); found != std::string_view::npos) {
      path.remove_prefix(path.find('/', found + folder.size() - 1) + 1);
      return std::string(path.substr(0, path.find_first_of("/.")));
    }
  }
  return "";
}

MeasuredSources::MeasuredSources(const runner::Job& job)
    : program_(read_files(job),
               {.outline = [this](uint32_t file) -> const Outline& { return lowered(file).outline.value(); },
                .unit = [this](uint32_t file) -> const Unit& { return lowered(file).unit; }}) {}

std::vector<ProgramFile> MeasuredSources::read_files(const runner::Job& job) {
  Listing listing;
  for (const runner::Process& process : job.processes) list_files(process, listing);
  std::map<std::string, std::unique_ptr<File>> by_place;
  for (const auto& [path, loaded] : listing) {
    std::error_code ignored;
    if (!path.ends_with(".py") || !std::filesystem::is_regular_file(path, ignored)) continue;
    try {
      std::string bytes = read_file(path, kMaxBytes);
      const bool has_changed = !loaded.module.empty() && bytes.size() != loaded.size;
      auto file = std::make_unique<File>(File{.unit = {Source(path, decode_python(std::move(bytes)).first)},
                                              .is_own = !loaded.module.empty() || package_of(path).empty(),
                                              .has_changed = has_changed});
      file->words = words_in(file->unit.source.text());
      std::string place = place_in_project(path, loaded.module, by_place.size());
      if (by_place.contains(place)) place = place_in_project(path, "", by_place.size());
      by_place[place] = std::move(file);
    } catch (const FileError&) {
      continue;
    }
  }
  std::vector<ProgramFile> files;
  for (auto& [place, file] : by_place) {
    by_path_[file->unit.source.path()] = static_cast<uint32_t>(files_.size());
    files.push_back({.path = Symbol(place), .words = &file->words});
    files_.push_back(std::move(file));
  }
  return files;
}

MeasuredSources::File& MeasuredSources::lowered(uint32_t file) {
  File& it = *files_[file];
  if (!it.outline) {
    it.unit.ir = python::lower(it.unit.source);
    it.outline = outline_of(it.unit.source, it.unit.ir);
  }
  return it;
}

const Code* MeasuredSources::top_level(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found != by_path_.end() ? &program_.open(found->second) : nullptr;
}

// Python's first line is that of the first decorator.
const Code* MeasuredSources::function(const runner::Definition& definition) const {
  const Code* top = top_level(definition.path);
  if (top == nullptr) return nullptr;
  const auto gap = [&](const Code& code) {
    return distance(top->unit->source.position(code.function->range.begin).line, definition.line);
  };
  const Code* nearest = nullptr;
  for (const Code& code : program_.codes_of(top->file)) {
    if (code.function->name.text() == definition.name && code.function->kind != ir::FunctionKind::ClassBody &&
        (nearest == nullptr || gap(code) < gap(*nearest)))
      nearest = &code;
  }
  return nearest;
}

const Code* MeasuredSources::class_body(const runner::Definition& definition) const {
  const Code* top = top_level(definition.path);
  if (top == nullptr) return nullptr;
  for (const Code& code : program_.codes_of(top->file)) {
    if (code.function->kind == ir::FunctionKind::ClassBody &&
        code.function->qualified_name.text() == definition.name)
      return &code;
  }
  return nullptr;
}

std::vector<const Code*> MeasuredSources::codes_with_growing_lines(const runner::Process& process) const {
  std::vector<const Code*> codes;
  for (const runner::GrowingLine& line : process.causes.lines) {
    const Code* top = top_level(line.own_line().path);
    if (top == nullptr || !is_own(*top) || std::ranges::count(codes, top) > 0) continue;
    for (const Code& code : program_.codes_of(top->file)) codes.push_back(&code);
  }
  return codes;
}

std::vector<const Code*> MeasuredSources::own_codes(std::span<const std::string> words) const {
  const bool are_few = std::ranges::count_if(files_, &File::is_own) <= static_cast<ptrdiff_t>(kFewFiles);
  std::vector<const Code*> codes;
  size_t opened = 0;
  for (uint32_t file = 0; file < files_.size() && opened < kFewFiles; ++file) {
    const auto is_in_file = [&](const std::string& word) { return files_[file]->words.has(word_of(word)); };
    if (!files_[file]->is_own || (!are_few && std::ranges::none_of(words, is_in_file))) continue;
    ++opened;
    for (const Code& code : program_.codes_of(program_.open(file).file)) codes.push_back(&code);
  }
  return codes;
}

}  // namespace torchleak
