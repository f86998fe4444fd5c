#include "app/cache/project_cache.h"

#include <fmt/core.h>

#include "app/filter/suppressions.h"
#include "app/native/worker.h"
#include "app/project/stored_file.h"
#include "core/ir_bytes.h"
#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

constexpr size_t kMaxParsesOfAFile = 6;

Digest content_of(const Source& source) {
  Digest digest = digest_of(source.text());
  for (const NotebookCell& cell : source.cells()) digest = digest_of(digest, cell.number, cell.range.end);
  return digest;
}

// For the functions of a new outline. Each record is checked before it is used.
std::vector<StoredFunction> carried_over(FileRecord& old, const Outline& fresh) {
  std::vector<StoredFunction> functions(fresh.functions.size());
  const Parts& before = old.outline.parts;
  const Parts& after = fresh.parts;
  if (before.skeleton != after.skeleton) return functions;
  for (uint32_t function = 0; function < old.functions.size(); ++function) {
    const PlaceInPart place = before.place_of(function);
    if (before.list[place.part].digest == after.list[place.part].digest &&
        after.function_at(place) < functions.size())
      functions[after.function_at(place)] = std::move(old.functions[function]);
  }
  return functions;
}

}  // namespace

ProjectCache::ProjectCache(Digest key, const std::filesystem::path& folder, bool may_write)
    : key_(key), folder_(folder, may_write) {
  if (const std::optional<std::string> bytes = folder_.get(key)) index_ = decode_index(*bytes);
}

void ProjectCache::begin(const ProjectFiles& project, const Buffers& buffers) {
  project_ = &project;
  buffers_ = &buffers;
  stamps_ = std::make_unique<Stamps>();
  std::vector<FileRecord> records;
  records.reserve(project.files.size());
  auto known = index_.files.begin();
  for (const ProjectFile& file : project.files) {
    while (known != index_.files.end() && known->path.text() < file.relative) ++known;
    const bool is_known = known != index_.files.end() && known->path.text() == file.relative;
    records.push_back(is_known ? std::move(*known) : FileRecord{.path = Symbol(file.relative)});
  }
  index_.files = std::move(records);
}

void ProjectCache::save() {
  if (!folder_.takes_entries() || !has_changed_.exchange(false)) return;
  folder_.put(key_, encode(index_));
  std::vector<Digest> wanted{key_};
  for (const FileRecord& record : index_.files) {
    wanted.push_back(record.content);
    for (const NativeParse& parse : record.parses) wanted.push_back(parse.inputs.key());
  }
  folder_.trim(wanted);
}

std::pair<Source, Encoding> ProjectCache::read(const ProjectFile& file) const {
  const auto buffer = buffers_->find(file.absolute.native());
  if (buffer == buffers_->end()) return decode_source(file.relative, read_source_bytes(file.absolute));
  require_within_limit(buffer->second->text().size());
  return {buffer->second->renamed(file.relative), {}};
}

std::shared_ptr<const Unit> ProjectCache::make_unit(size_t index, Source source) {
  const ProjectFile& file = project_->files[index];
  FileRecord& record = index_.files[index];
  auto unit = std::make_shared<Unit>(Unit{.source = std::move(source), .role = file.role});
  if (file.is_native) return unit;
  if (const std::optional<std::string> bytes = folder_.get(record.content)) {
    unit->ir = ir::decode(*bytes);
  } else {
    const bool is_open = buffers_->contains(file.absolute.native());
    unit->ir = python::lower(unit->source, is_open ? &record.last_parse : nullptr);
    if (folder_.takes_entries()) folder_.put(record.content, ir::encode(unit->ir));
  }
  return unit;
}

void ProjectCache::refresh(size_t index) {
  const ProjectFile& file = project_->files[index];
  FileRecord& record = index_.files[index];
  const bool is_open = buffers_->contains(file.absolute.native());
  if (!is_open) record.last_parse = {};
  const Digest stamp = is_open ? kUnsettled : stamps_->of(file.absolute.c_str());
  if (stamp != kUnsettled && stamp == record.stamp) return;
  try {
    auto [source, encoding] = read(file);
    if (const Digest content = content_of(source); content != record.content) {
      if (file.is_native) record = {.path = record.path};
      record.content = content;
      record.failure.clear();
      record.names_torchleak = may_have_suppressions(source);
      if (!file.is_native) record.words = words_in(source.text());
      // Most of the context is never parsed.
      record.unit = file.is_reported || file.is_native ? make_unit(index, std::move(source)) : nullptr;
      note_change();
    }
    if (std::exchange(record.stamp, stamp) != stamp) note_change();
    record.encoding = std::move(encoding);
  } catch (const FileError& error) {
    record = {.path = record.path,
              .failure = error.what(),
              .is_foreign = dynamic_cast<const ForeignFile*>(&error) != nullptr};
  }
}

const std::shared_ptr<const Unit>& ProjectCache::unit(size_t index) {
  const ProjectFile& file = project_->files[index];
  FileRecord& record = index_.files[index];
  if (record.unit != nullptr) return record.unit;
  try {
    auto [source, encoding] = read(file);
    if (content_of(source) != record.content) throw FileError("it keeps changing");
    record.encoding = std::move(encoding);
    return record.unit = make_unit(index, std::move(source));
  } catch (const FileError& error) {
    record.stamp = kUnsettled;
    throw FileChanged(fmt::format("{}: {}", shown_path(file.absolute), error.what()));
  }
}

const Outline& ProjectCache::outline(size_t index) {
  FileRecord& record = index_.files[index];
  if (record.is_outlined()) return record.outline;
  const Unit& parsed = *unit(index);
  Outline fresh = outline_of(parsed.source, parsed.ir);
  record.functions = carried_over(record, fresh);
  record.outline = std::move(fresh);
  record.diagnostics = parsed.ir.diagnostics;
  record.outlined = record.content;
  note_change();
  return record.outline;
}

NativeParse ProjectCache::lower_native(size_t index, const cpp::Request& request, Digest headers,
                                       const std::function<void()>& while_waiting) {
  std::vector<NativeParse>& parses = index_.files[index].parses;
  const Digest asked = digest_of(cpp::encode(request), headers, worker_identity());
  const auto is_asked = [&](const NativeParse& parse) { return parse.inputs.request == asked; };
  const auto known = std::ranges::find_if(parses, is_asked);
  NativeParse parse = known != parses.end() ? *known : NativeParse();
  // An editor would otherwise wait for the same time-out after every key.
  if (!parse.failure.empty()) return parse;
  const bool is_fresh = stamps_->still_match(parse.inputs.consulted, parse.inputs.stamps);
  if (!is_fresh || parse.lowered == nullptr) {
    std::optional<std::string> bytes = is_fresh ? folder_.get(parse.inputs.key()) : std::nullopt;
    if (!bytes) {
      parse = {.inputs = {.request = asked}};
      bytes = ask_worker(request, parse, while_waiting);
    }
    if (bytes)
      parse.lowered =
          std::make_shared<Unit>(Unit{unit(index)->source, ir::decode(*bytes), unit(index)->role});
  }
  std::erase_if(parses, is_asked);
  if (parses.size() == kMaxParsesOfAFile) parses.erase(parses.begin());
  return parses.emplace_back(std::move(parse));
}

std::optional<std::string> ProjectCache::ask_worker(const cpp::Request& request, NativeParse& parse,
                                                    const std::function<void()>& while_waiting) {
  note_change();
  try {
    cpp::Answer answer = lower_in_worker(request, while_waiting);
    NativeInputs& inputs = parse.inputs;
    for (const std::string& path : answer.consulted) inputs.consulted.emplace_back(path);
    inputs.stamps = stamps_->of_all(inputs.consulted);
    if (inputs.stamps != kUnsettled) folder_.put(inputs.key(), answer.ir);
    return std::move(answer.ir);
  } catch (const FileError& error) {
    parse.failure = error.what();
    return std::nullopt;
  }
}

}  // namespace torchleak
