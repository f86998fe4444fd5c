#include "app/native/loader.h"

#include <algorithm>
#include <unordered_map>

#include "app/native/scan.h"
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
      has("Tensor") &&
      std::ranges::any_of(std::array{"push", "push_back", "push_front", "emplace_back", "emplace_front"},
                          has);
  const bool uses_pybind =
      has("inc_ref") || has("dec_ref") || (has("release") && (has("py") || has("pybind11")));
  return collects_tensors || uses_pybind || has("saved_data") || has("register_hook") ||
         std::ranges::any_of(scan.words, [&](std::string_view word) { return models.tracks(word); });
}

// A file has the words of the macros that it uses, whichever file defines them.
void expand_macros(std::vector<Scan>& scans) {
  std::unordered_map<std::string_view, Names> bodies;
  for (const Scan& scan : scans) {
    for (const std::vector<std::string_view>& words : scan.macros) {
      if (words.size() > 1) bodies[words.front()].insert(words.begin() + 1, words.end());
    }
  }
  for (Scan& scan : scans) {
    std::vector<std::string_view> waiting(scan.words.begin(), scan.words.end());
    while (!waiting.empty()) {
      const auto body = bodies.find(waiting.back());
      waiting.pop_back();
      if (body == bodies.end()) continue;
      for (const std::string_view word : body->second) {
        if (scan.words.insert(word).second) waiting.push_back(word);
      }
    }
  }
}

class Loader {
 public:
  Loader(const std::vector<NativeFile>& files, const ProjectFiles& project, ProjectCache& cache,
         const Models& models, const ScheduleOptions& schedule)
      : files_(files),
        project_(project),
        cache_(cache),
        models_(models),
        exploration_(schedule),
        scans_(files.size()),
        is_tried_(files.size()) {
    parallel_for(files.size(), schedule.jobs,
                 [&](size_t index) { scans_[index] = scan_native(text_of(index)); });
    expand_macros(scans_);
    for (size_t index = 0; index < files.size(); ++index)
      by_name_.emplace(path_of(index).filename().string(), index);
  }

  std::vector<size_t> load() {
    std::vector<size_t> wanted =
        files_where([&](const Scan& scan) { return can_leak_on_its_own(scan, models_.native()); });
    for (int round = 0; round < kMaxRounds && !wanted.empty(); ++round) {
      parallel_for(wanted.size(), exploration_.jobs, [&](size_t next) {
        const auto tell = [&] { exploration_.progress("parsing C++ and CUDA", next, wanted.size()); };
        tell();
        lower(wanted[next], tell);
      });
      for (const size_t index : wanted) is_tried_[index] = true;
      wanted = related_files();
    }
    std::vector<size_t> tried;
    for (size_t index = 0; index < files_.size(); ++index) {
      if (is_tried_[index]) tried.push_back(files_[index].index);
    }
    return tried;
  }

 private:
  const fs::path& path_of(size_t index) const { return project_.files[files_[index].index].absolute; }
  const std::string& text_of(size_t index) const { return cache_.unit(files_[index].index)->source.text(); }

  std::vector<size_t> files_where(const std::function<bool(const Scan&)>& is_wanted) const {
    std::vector<size_t> found;
    for (size_t index = 0; index < files_.size(); ++index) {
      if (!is_tried_[index] && is_wanted(scans_[index])) found.push_back(index);
    }
    return found;
  }

  std::vector<const Unit*> lowered() const {
    std::vector<const Unit*> units;
    for (size_t index = 0; index < files_.size(); ++index) {
      const Unit* unit = cache_.record(files_[index].index).lowered.get();
      if (is_tried_[index] && unit != nullptr && !unit->ir.functions.empty()) units.push_back(unit);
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
    const fs::path& from = path_of(includer);
    const std::string beside = (from.parent_path() / name).lexically_normal().string();
    std::optional<size_t> best;
    std::ptrdiff_t best_score = -1;
    const auto [first, last] = by_name_.equal_range(fs::path(name).filename().string());
    for (auto entry = first; entry != last; ++entry) {
      const std::string& path = path_of(entry->second).native();
      if (path == beside) return entry->second;
      const std::ptrdiff_t score = std::ranges::mismatch(path, from.native()).in1 - path.begin();
      if (!path.ends_with("/" + std::string(name)) || score <= best_score) continue;
      best = entry->second;
      best_score = score;
    }
    return best;
  }

  // Their folders come after the system's, so that a project's own `math.h` hides nothing. Returns a digest
  // of their texts.
  Digest add_own_headers(size_t index, cpp::Request& request) const {
    Digest texts = 0;
    std::vector<size_t> reached{index};
    for (size_t next = 0; next < reached.size(); ++next) {
      for (const std::string_view name : scans_[reached[next]].includes) {
        const std::optional<size_t> header = header_for(reached[next], name);
        if (!header) continue;
        const std::string& path = path_of(*header).native();
        if (std::ranges::count(reached, *header) == 0) {
          reached.push_back(*header);
          texts = digest_of(texts, cache_.record(files_[*header].index).content);
          if (cache_.buffers().contains(path)) request.unsaved.push_back({path, text_of(*header)});
        }
        const std::string flag =
            path.ends_with(name) ? "-idirafter" + path.substr(0, path.size() - name.size()) : "";
        if (!flag.empty() && std::ranges::count(request.flags, flag) == 0) request.flags.push_back(flag);
      }
    }
    return texts;
  }

  void lower(size_t index, const std::function<void()>& tell_progress) {
    cpp::Request request{.path = path_of(index).string(),
                         .text = text_of(index),
                         .flags = files_[index].flags,
                         .root = project_.root.string(),
                         .uses_real_headers = project_.settings.native.uses_real_headers};
    const Digest headers = add_own_headers(index, request);
    // The next edit may be the cure for an open file that Clang is stuck on. Any other file is seen through.
    const bool is_open = cache_.buffers().contains(request.path);
    cache_.lower_native(files_[index].index, request, headers, is_open ? tell_progress : [] {});
  }

  const std::vector<NativeFile>& files_;
  const ProjectFiles& project_;
  ProjectCache& cache_;
  const Models& models_;
  const ScheduleOptions& exploration_;
  std::vector<Scan> scans_;
  std::vector<bool> is_tried_;
  std::multimap<std::string, size_t> by_name_;
};

}  // namespace

std::vector<size_t> lower_native_files(const std::vector<NativeFile>& files, const ProjectFiles& project,
                                       ProjectCache& cache, const Models& models,
                                       const ScheduleOptions& schedule) {
  return Loader(files, project, cache, models, schedule).load();
}

}  // namespace torchleak
