#include "app/native/native_check.h"

#include <unordered_set>

#include "app/native/compile_commands.h"
#include "app/native/loader.h"
#include "app/native/worker.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

CompileCommands read_database(const ProjectFiles& project, std::vector<SkippedFile>& skipped) {
  const fs::path& chosen = project.settings.native.compile_commands;
  fs::path database = chosen.empty() ? CompileCommands::find(project.root) : chosen;
  std::error_code ignored;
  if (fs::is_directory(database, ignored)) database /= "compile_commands.json";
  try {
    return database.empty() ? CompileCommands() : CompileCommands(database);
  } catch (const FileError& error) {
    if (!chosen.empty()) throw UsageError(fmt::format("{}: {}", database.string(), error.what()));
    skipped.push_back({shown_path(database), error.what()});
    return {};
  }
}

void add_gaps(const FileRecord& record, const NativeParse& parse, const native::Models& models,
              NativeOutcome& outcome) {
  if (parse.lowered == nullptr) {
    outcome.failures.push_back({record.path, {0, parse.failure}});
    return;
  }
  const ir::File& file = parse.lowered->ir;
  for (const Diagnostic& diagnostic : file.diagnostics)
    outcome.diagnostics.push_back({record.path, diagnostic});
  const auto dropped = std::ranges::find_if(
      file.lost_calls, [&](const ir::LostCall& call) { return models.tracks(call.callee.text()); });
  if (dropped == file.lost_calls.end()) return;
  outcome.diagnostics.push_back(
      {record.path,
       {dropped->offset,
        fmt::format("only partly understood: without its headers, Clang dropped this use of `{}`; "
                    "pass --compile-commands",
                    dropped->callee.text())}});
}

NativeOutcome analyse(const LoadedCode& loaded, ProjectCache& cache, const EngineOptions& engine) {
  NativeOutcome outcome;
  std::unordered_set<Symbol> consulted;
  for (const auto& [index, parse] : loaded.parses) {
    add_gaps(cache.record(index), parse, loaded.program.models(), outcome);
    consulted.insert(parse.inputs.consulted.begin(), parse.inputs.consulted.end());
  }
  outcome.inputs.consulted.assign(consulted.begin(), consulted.end());
  outcome.inputs.stamps = cache.stamps().of_all(outcome.inputs.consulted);
  const Leaks leaks = find_native_leaks({loaded.program, loaded.survey}, engine);
  for (const Finding& finding : leaks.findings) outcome.findings.push_back(store(finding));
  for (const Code* code : leaks.abandoned) {
    const ir::Function& function = *code->function;
    outcome.diagnostics.push_back(
        {Symbol(code->unit->source.path()),
         {function.name_range.begin, fmt::format("`{}` is too complex to check", function.name.text())}});
  }
  return outcome;
}

}  // namespace

const NativeOutcome& check_native_files(const std::vector<size_t>& readable, const ProjectFiles& project,
                                        ProjectCache& cache, const Models& models,
                                        const EngineOptions& engine, std::vector<SkippedFile>& skipped) {
  const NativeSettings& settings = project.settings.native;
  const CompileCommands commands = read_database(project, skipped);
  std::vector<NativeFile> files;
  Digest request = digest_of(worker_identity(), settings.uses_real_headers);
  for (const size_t index : readable) {
    const ProjectFile& file = project.files[index];
    std::vector<std::string>& flags =
        files.emplace_back(NativeFile{index, commands.flags_for(file.absolute)}).flags;
    files.back().is_in_database = !flags.empty();
    flags.insert(flags.end(), settings.flags.begin(), settings.flags.end());
    request = digest_of(request, file.relative, file.is_reported, files.back().is_in_database,
                        cache.record(index).content);
    for (const std::string& flag : flags) request = digest_of(request, flag);
  }
  NativeOutcome& outcome = cache.native_outcome();
  if (outcome.inputs.request != request || !outcome.failures.empty() ||
      !cache.stamps().still_match(outcome.inputs.consulted, outcome.inputs.stamps)) {
    load_native_code(files, project, cache, models, engine.schedule,
                     [&](const LoadedCode& loaded) { outcome = analyse(loaded, cache, engine); });
    outcome.inputs.request = request;
    cache.note_change();
  }
  return outcome;
}

}  // namespace torchleak
