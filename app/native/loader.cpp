#include "app/native/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/native/compile_commands.h"
#include "app/native/scan.h"
#include "app/native/worker.h"
#include "app/project/files.h"
#include "core/parallel.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;
using Names = std::unordered_set<std::string_view>;

// Each round follows calls one file further.
constexpr int kMaxRounds = 4;
// A name that more files define is most likely a method that cannot be resolved anyway.
constexpr size_t kMaxDefinitions = 4;

bool can_leak_on_its_own(const Scan& scan, const native::Models& models) {
  const auto has = [&](std::string_view word) { return scan.words.contains(word); };
  const bool collects_tensors =
      has("Tensor") && (has("push_back") || has("emplace_back") || has("push_front"));
  const bool uses_pybind =
      has("inc_ref") || has("dec_ref") || (has("release") && (has("py") || has("pybind11")));
  return collects_tensors || uses_pybind || has("saved_data") || has("register_hook") ||
         std::ranges::any_of(scan.words, [&](std::string_view word) { return models.tracks(word); });
}

CompileCommands read_database(const fs::path& root, const NativeSettings& settings, Report& report) {
  fs::path database =
      settings.compile_commands.empty() ? CompileCommands::find(root) : settings.compile_commands;
  std::error_code ignored;
  if (fs::is_directory(database, ignored)) database /= "compile_commands.json";
  try {
    return database.empty() ? CompileCommands() : CompileCommands(database);
  } catch (const FileError& error) {
    if (!settings.compile_commands.empty())
      throw UsageError(fmt::format("{}: {}", database.string(), error.what()));
    report.skipped.push_back({shown_path(database), error.what()});
    return {};
  }
}

class Loader {
 public:
  Loader(std::vector<NativeFile>& files, const ProjectFiles& project, unsigned jobs,
         const native::Models& models, CompileCommands commands)
      : files_(files),
        root_(project.root),
        settings_(project.settings.native),
        jobs_(jobs),
        models_(models),
        commands_(std::move(commands)),
        scans_(files.size()),
        is_tried_(files.size()) {
    parallel_for(files.size(), jobs,
                 [&](size_t index) { scans_[index] = scan_native(files[index].unit->source.text()); });
    for (size_t index = 0; index < files.size(); ++index)
      by_name_.emplace(files[index].file->absolute.filename().string(), index);
  }

  std::vector<const Unit*> load() {
    std::vector<size_t> wanted =
        files_where([&](const Scan& scan) { return can_leak_on_its_own(scan, models_); });
    for (int round = 0; round < kMaxRounds && !wanted.empty(); ++round) {
      parallel_for(wanted.size(), jobs_, [&](size_t next) { lower(wanted[next]); });
      for (const size_t index : wanted) is_tried_[index] = true;
      wanted = related_files();
    }
    return lowered();
  }

 private:
  std::vector<size_t> files_where(const std::function<bool(const Scan&)>& is_wanted) const {
    std::vector<size_t> found;
    for (size_t index = 0; index < files_.size(); ++index) {
      if (!is_tried_[index] && is_wanted(scans_[index])) found.push_back(index);
    }
    return found;
  }

  std::vector<const Unit*> lowered() const {
    std::vector<const Unit*> units;
    for (const NativeFile& file : files_) {
      if (!file.unit->ir.functions.empty()) units.push_back(file.unit);
    }
    return units;
  }

  // Those that may call a function that acquires or tears down, or define one that such a function calls.
  std::vector<size_t> related_files() const {
    const native::Program program(lowered(), models_);
    Names sought;
    Names called;
    for (const Code& code : program.codes()) {
      const Flags<native::Ability> abilities = program.abilities_of(code);
      if (!abilities.has_any({native::Ability::Acquires, native::Ability::Releases}) ||
          code.unit->role == Role::Test)
        continue;
      const ir::Function& function = *code.function;
      if (abilities.has(native::Ability::Acquires))
        sought.insert((native::has_this(function)
                           ? native::last_part(native::owner_part(function.qualified_name))
                           : function.name)
                          .text());
      // A teardown method counts only if something calls it.
      if (function.kind == ir::FunctionKind::Method && abilities.has(native::Ability::Releases) &&
          !program.is_mentioned(code))
        sought.insert(function.name.text());
      for (const ir::Instruction& call : function.instructions) {
        const native::Callee callee = program.callee_of(call);
        const bool is_call =
            call.op == ir::Op::Call || call.op == ir::Op::CallMethod || call.op == ir::Op::Construct;
        if (is_call && callee.code == nullptr && !call.name.text().starts_with("std::"))
          called.insert(native::last_part(call.name).text());
      }
    }
    std::erase_if(called, [&](std::string_view name) {
      return static_cast<size_t>(std::ranges::count_if(
                 scans_, [&](const Scan& scan) { return scan.defined.contains(name); })) > kMaxDefinitions;
    });
    sought.erase("main");
    return files_where([&](const Scan& scan) {
      return std::ranges::any_of(sought, [&](std::string_view name) { return scan.words.contains(name); }) ||
             std::ranges::any_of(scan.defined, [&](std::string_view name) { return called.contains(name); });
    });
  }

  // The project's file that an `#include` means: the nearest whose path ends that way.
  std::optional<size_t> header_for(size_t includer, std::string_view name) const {
    const fs::path& from = files_[includer].file->absolute;
    const std::string beside = (from.parent_path() / name).lexically_normal().string();
    std::optional<size_t> best;
    std::ptrdiff_t best_score = -1;
    const auto [first, last] = by_name_.equal_range(fs::path(name).filename().string());
    for (auto entry = first; entry != last; ++entry) {
      const std::string& path = files_[entry->second].file->absolute.native();
      if (path == beside) return entry->second;
      const std::ptrdiff_t score = std::ranges::mismatch(path, from.native()).in1 - path.begin();
      if (!path.ends_with("/" + std::string(name)) || score <= best_score) continue;
      best = entry->second;
      best_score = score;
    }
    return best;
  }

  // They come after the system's, so that a project's own `math.h` hides nothing.
  void add_header_folders(size_t index, std::vector<std::string>& flags) const {
    std::vector<size_t> reached{index};
    for (size_t next = 0; next < reached.size(); ++next) {
      for (const std::string_view name : scans_[reached[next]].includes) {
        const std::optional<size_t> header = header_for(reached[next], name);
        if (!header) continue;
        if (std::ranges::count(reached, *header) == 0) reached.push_back(*header);
        const std::string& path = files_[*header].file->absolute.native();
        const std::string flag =
            path.ends_with(name) ? "-idirafter" + path.substr(0, path.size() - name.size()) : "";
        if (!flag.empty() && std::ranges::count(flags, flag) == 0) flags.push_back(flag);
      }
    }
  }

  void lower(size_t index) {
    NativeFile& native = files_[index];
    cpp::Request request{.path = native.file->absolute.string(),
                         .text = native.unit->source.text(),
                         .flags = commands_.flags_for(native.file->absolute),
                         .root = root_.string(),
                         .uses_real_headers = settings_.uses_real_headers};
    request.flags.insert(request.flags.end(), settings_.flags.begin(), settings_.flags.end());
    add_header_folders(index, request.flags);
    try {
      native.unit->ir = lower_in_worker(request);
    } catch (const FileError& error) {
      native.failure = error.what();
      return;
    }
    ir::File& file = native.unit->ir;
    const auto dropped = std::ranges::find_if(
        file.lost_calls, [&](const ir::LostCall& call) { return models_.tracks(call.callee.text()); });
    if (dropped == file.lost_calls.end()) return;
    file.diagnostics.push_back(
        {dropped->offset,
         fmt::format("only partly understood: without its headers, Clang dropped this use of `{}`",
                     dropped->callee.text())});
  }

  std::vector<NativeFile>& files_;
  const fs::path& root_;
  const NativeSettings& settings_;
  unsigned jobs_;
  const native::Models& models_;
  CompileCommands commands_;
  std::vector<Scan> scans_;
  std::vector<bool> is_tried_;
  std::multimap<std::string, size_t> by_name_;
};

}  // namespace

std::vector<const Unit*> lower_native_files(std::vector<NativeFile>& files, const ProjectFiles& project,
                                            unsigned jobs, const native::Models& models, Report& report) {
  return Loader(files, project, jobs, models, read_database(project.root, project.settings.native, report))
      .load();
}

}  // namespace torchleak
